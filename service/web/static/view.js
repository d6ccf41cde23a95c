/** A screen while it is open: its address, its element, and the data that it keeps fresh. */

import { get, query, Refusal } from "./api.js";
import { fill, h } from "./dom.js";
import { empty, failure, linkButton } from "./widgets.js";

export const EVERY_PROJECT = "*";

/** What all screens share. */
export const vault = {
  /** @type {Project[]} */ projects: [],
  /** @type {string[]} */ types: [],
  project: EVERY_PROJECT,
  /** What models wrote, by the address that asked. It took time or money, so it stays. @type {Map<string, any>} */
  written: new Map(),
};

/** @param {string} path @param {Values} [values] */
export function address(path, values = {}) {
  return `#/${path}${query({ project: vault.project, ...values })}`;
}

/** @param {string} id of a session, or of an event in one @param {Values} [values] */
export const sessionAddress = (id, values) => address(`sessions/${encodeURIComponent(id)}`, values);

export class View {
  root = h("div", "screen");
  /** Names its step in the browser's history. @type {string} */
  step = history.state ?? crypto.randomUUID();
  /** Where the reader left that step, if they have been here. @type {import("./places.js").Place | undefined} */
  place;
  /** A screen with a transcript tells the reader's place in it. @type {(() => import("./transcript.js").Reading) | undefined} */
  reading;
  #closed = new AbortController();
  /** @type {(() => Promise<void>)[]} */ #feeds = [];
  /** @type {(() => unknown)[]} */ #listeners = [];
  /** @type {Set<Promise<unknown>>} */ #loading = new Set();

  /** @param {string} path @param {Record<string, string>} values */
  constructor(path, values) {
    this.path = path;
    this.values = values;
    this.part = new URLSearchParams(`part=${path.split("/")[1] ?? ""}`).get("part") ?? "";
    this.signal = this.#closed.signal;
  }

  /** The address's values with the project, as the server takes them. @returns {Values} */
  get asked() {
    return { ...this.values, project: vault.project };
  }

  get address() {
    return address(this.path, this.asked);
  }

  /** Notes values in the address, without a step in the browser's history. @param {Record<string, string>} values */
  note(values) {
    Object.assign(this.values, values);
    history.replaceState(this.step, "", this.address);
  }

  /** @param {Record<string, string>} values */
  set(values) {
    this.note(values);
    for (const run of this.#feeds) run();
  }

  /**
   * An element that shows an answer of the server, and again whenever that differs.
   * @template Data
   * @param {() => [string, Values] | null} request null where there is nothing to ask
   * @param {(data: Data) => Child | void} draw what it returns fills the element
   */
  live(request, draw, { followsVault = true } = {}) {
    const element = h("div", "feed");
    let pending = new AbortController();
    let [lastAsked, shown, isLoading, isStale] = ["", "", false, false];
    const run = async (isRefresh = false) => {
      const asked = request();
      if (JSON.stringify(asked) === lastAsked && (isLoading || !isRefresh)) {
        isStale ||= isRefresh; // starting over at each change would starve a busy screen
        return;
      }
      pending.abort();
      const own = (pending = new AbortController());
      [lastAsked, isLoading] = [JSON.stringify(asked), true];
      await this.whileLoading(async () => {
        const signal = AbortSignal.any([own.signal, this.signal]);
        try {
          const data = asked && (await get(...asked, signal));
          const told = lastAsked + JSON.stringify(data);
          if (signal.aborted || told === shown) return;
          shown = told;
          const content = draw(data);
          if (content !== undefined) fill(element, content);
        } catch (error) {
          // What is shown can still be read once the server has stopped, which the frame tells.
          if (signal.aborted || (isRefresh && error instanceof Refusal && !error.status)) return;
          shown = "";
          fill(element, failure(error));
        }
      });
      if (own !== pending) return;
      isLoading = false;
      if (isStale && !this.signal.aborted) {
        isStale = false;
        run(true);
      }
    };
    this.#feeds.push(run);
    if (followsVault) this.onChange(() => run(true));
    run();
    return element;
  }

  /** @param {() => Promise<unknown>} work */
  async whileLoading(work) {
    const working = work();
    this.#loading.add(working);
    this.root.ariaBusy = "true";
    try {
      await working;
    } finally {
      this.#loading.delete(working);
      this.root.ariaBusy = String(this.#loading.size > 0);
    }
  }

  /** Waits for what is loading now. */
  loaded() {
    return Promise.allSettled(this.#loading);
  }

  /** @param {() => unknown} listener called when the vault has changed */
  onChange(listener) {
    this.#listeners.push(listener);
  }

  refresh() {
    if (!this.signal.aborted) for (const listener of this.#listeners) listener();
  }

  /** Asks for one where all are chosen. Returns whether the screen can go on. @param {string} why */
  hasProject(why) {
    if (vault.project !== EVERY_PROJECT) return true;
    const choices = vault.projects.map(({ id, name }) =>
      linkButton(name, address(this.path, { ...this.values, project: id })),
    );
    this.root.append(empty("move", "Choose a project", why, choices));
    return false;
  }

  close() {
    this.#closed.abort();
  }
}

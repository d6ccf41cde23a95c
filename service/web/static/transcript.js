/** A session's events. Only the pages near the window are fetched and drawn, so its length does not matter. */

import { get } from "./api.js";
import { fill, h, styled } from "./dom.js";
import { turn } from "./turns.js";
import { failure } from "./widgets.js";

/** @import { OpenedSession, VaultEvent } from "./types.js" */
/** @import { View } from "./view.js" */

const GUESSED_HEIGHT = 90;
const NEAR_END = 80;

/** @typedef {{element: HTMLElement, drawn: Map<string, HTMLElement>, isNear: boolean, fresh?: Promise<void>}} Page */

export class Transcript {
  element = h("div", "transcript");
  /** @type {Page[]} */ #pages = [];
  #view;
  #id;
  #pageSize;
  #scroller = /** @type {HTMLElement} */ (document.querySelector("main"));
  #observer = new IntersectionObserver((entries) => this.#onSight(entries), {
    root: this.#scroller,
    rootMargin: "600px",
  });

  /** @param {View} view @param {OpenedSession} opened */
  constructor(view, opened) {
    this.#view = view;
    this.#id = opened.session.id;
    this.#pageSize = opened.page_size;
    this.resize(opened.session.event_count);
    view.signal.addEventListener("abort", () => this.#observer.disconnect());
    view.onChange(() => {
      for (const page of this.#pages) page.fresh = undefined;
      for (const [number, page] of this.#pages.entries()) if (page.isNear) this.#load(number);
    });
  }

  /** @param {number} events */
  resize(events) {
    const follows = this.#isAtEnd();
    const pages = Math.ceil(events / this.#pageSize);
    for (const page of this.#pages.splice(pages)) page.element.remove();
    while (this.#pages.length < pages) {
      const held = Math.min(this.#pageSize, events - this.#pages.length * this.#pageSize);
      const element = styled(h("div", "page"), { "--guess": `${held * GUESSED_HEIGHT}px` });
      this.#pages.push({ element, drawn: new Map(), isNear: false });
      this.element.append(element);
      this.#observer.observe(element);
    }
    if (follows) this.#toEnd();
  }

  /** @param {number} position */
  async reveal(position, marked = true) {
    const number = Math.floor(position / this.#pageSize);
    // With its neighbours in place, nothing shifts under the reader afterwards.
    await Promise.all([number, number - 1, number + 1].map((each) => this.#load(each)));
    const target = this.#pages[number]?.element.children[position % this.#pageSize];
    if (!(target instanceof HTMLElement) || this.#view.signal.aborted) return;
    this.element.querySelector(".target")?.classList.remove("target");
    target.classList.toggle("target", marked);
    if (marked) target.querySelector("details")?.setAttribute("open", "");
    target.scrollIntoView({ block: "start" });
    (target.querySelector("summary") ?? target).focus({ preventScroll: true });
  }

  /** So that the browser's own search sees all of it. */
  async loadAll() {
    for (const number of this.#pages.keys()) await this.#load(number);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #onSight(entries) {
    for (const { target, isIntersecting } of entries) {
      const number = this.#pages.findIndex((page) => page.element === target);
      const page = this.#pages[number];
      if (page && (page.isNear = isIntersecting)) this.#load(number);
    }
  }

  /** @param {number} number */
  #load(number) {
    const page = this.#pages[number];
    if (!page || this.#view.signal.aborted) return undefined;
    return (page.fresh ??= this.#view.whileLoading(async () => {
      try {
        this.#draw(page, await get("session/page", { id: this.#id, page: number }, this.#view.signal));
      } catch (error) {
        page.fresh = undefined;
        if (!page.drawn.size) fill(page.element, failure(error));
      }
    }));
  }

  /** Events that are unchanged keep their elements, and so their folds and the reader's selection.
   * @param {Page} page @param {VaultEvent[]} events */
  #draw(page, events) {
    const follows = this.#isAtEnd();
    const keyed = events.map((event) => /** @type {const} */ ([JSON.stringify(event), event]));
    page.drawn = new Map(keyed.map(([key, event]) => [key, page.drawn.get(key) ?? turn(event)]));
    const wanted = [...page.drawn.values()];
    for (const old of [...page.element.children]) if (!wanted.some((kept) => kept === old)) old.remove();
    for (const [at, element] of wanted.entries()) {
      if (page.element.children[at] !== element) page.element.insertBefore(element, page.element.children[at] ?? null);
    }
    if (follows) this.#toEnd();
  }

  #isAtEnd() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    return scrollTop > 0 && scrollHeight - scrollTop - clientHeight < NEAR_END;
  }

  #toEnd() {
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }
}

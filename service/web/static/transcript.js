/** A session's events. Only the pages near the window are fetched and drawn, so its length does not matter. */

import { get } from "./api.js";
import { fill, h, styled } from "./dom.js";
import { centre, light, rangesIn } from "./matches.js";
import { showStored, showWhole, turn, unfold } from "./turns.js";
import { failure } from "./widgets.js";

const GUESSED_HEIGHT = 90;
const NEAR_END = 80;
// The reader's eyes are below the find bar.
const READING_LINE = 72;

/** @typedef {{element: HTMLElement, drawn: Map<string, HTMLElement>, isNear: boolean, fresh?: Promise<void>}} Page */
/** @typedef {{position: number, offset: number, isOpen: boolean, isWhole: boolean}} Reading the turn at the window's top */

/** @param {Element} element */
const isDrawn = (element) => element.getClientRects().length > 0;

export class Transcript {
  element = h("div", "transcript");
  /** @type {Page[]} */ #pages = [];
  #view;
  id;
  #pageSize;
  #journeys = 0;
  /** @type {RegExp | null} */ #pattern = null;
  #changes = new MutationObserver(() => this.#lightAll());
  #scroller = /** @type {HTMLElement} */ (document.querySelector("main"));
  #observer = new IntersectionObserver((entries) => this.#onSight(entries), {
    root: this.#scroller,
    rootMargin: "600px",
  });

  /** @param {View} view @param {OpenedSession} opened */
  constructor(view, opened) {
    this.#view = view;
    this.id = opened.session.id;
    this.#pageSize = opened.page_size;
    this.resize(opened.session.event_count);
    view.signal.addEventListener("abort", () => {
      this.#observer.disconnect();
      this.look(null);
    });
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
    const target = await this.#reach(position);
    if (!target) return;
    this.#mark(marked ? target : null);
    if (marked) unfold(target);
    target.scrollIntoView({ block: "start" });
    (target.querySelector("summary") ?? target).focus({ preventScroll: true });
  }

  /** Goes to the last event that is not hidden. */
  async revealEnd() {
    this.#mark(null);
    for (const [number, page] of [...this.#pages.entries()].reverse()) {
      await this.#load(number);
      const last = [...page.element.children].findLastIndex(isDrawn);
      if (last >= 0) return this.reveal(number * this.#pageSize + last, false);
    }
  }

  /** Lights up all that matches, from now on. @param {RegExp | null} pattern */
  look(pattern) {
    if (String(pattern) === String(this.#pattern)) return;
    this.#pattern = pattern;
    this.#journeys++;
    light("current-match", []);
    this.#changes.disconnect();
    if (pattern) this.#changes.observe(this.element, { childList: true, subtree: true });
    this.#lightAll();
  }

  /** @param {number} position @param {(ranges: Range[]) => Range | undefined} choose
   * @param {number} [expected] how many matches the stored text has */
  async showMatch(position, choose, expected) {
    const [target, pattern] = [await this.#reach(position, true), this.#pattern];
    if (!target || !pattern) return undefined;
    this.#mark(target);
    const ranges = () => rangesIn(target.querySelector(".content") ?? target, pattern);
    if (ranges().length < (expected ?? 1)) showStored(target);
    const range = choose(ranges());
    light("current-match", range ? [range] : []);
    if (range) centre(range);
    else target.scrollIntoView({ block: "start" });
    return target;
  }

  /** Gives the position of the event that the reader has reached. */
  position() {
    const line = this.#scroller.getBoundingClientRect().top + READING_LINE;
    const isBelow = (/** @type {Element} */ element) =>
      isDrawn(element) && element.getBoundingClientRect().bottom > line;
    const firstBelow = (/** @type {Element[]} */ elements) => Math.max(elements.findIndex(isBelow), 0);
    const number = firstBelow([...this.element.children]);
    return number * this.#pageSize + firstBelow([...(this.#pages[number]?.element.children ?? [])]);
  }

  /** @returns {Reading} */
  reading() {
    const position = this.position();
    const element = this.#turnAt(position);
    return {
      position,
      offset: element?.getBoundingClientRect().top ?? 0,
      isOpen: !!element?.querySelector("details[open]"),
      isWhole: !!element?.querySelector(".content") && !element.querySelector(".rest"),
    };
  }

  /** @param {Reading} reading */
  async resume({ position, offset, isOpen, isWhole }) {
    const target = await this.#reach(position, isWhole);
    if (!target) return;
    if (isOpen) unfold(target);
    if (!isDrawn(target)) this.#mark(target);
    this.#scroller.scrollTop += target.getBoundingClientRect().top - offset;
  }

  /** Gives an event's turn once it is drawn, unless the reader has asked for another meanwhile.
   * @param {number} position */
  async #reach(position, whole = false) {
    const [number, journey] = [Math.floor(position / this.#pageSize), ++this.#journeys];
    // With its neighbours in place, nothing shifts under the reader afterwards.
    await Promise.all([number, number - 1, number + 1].map((each) => this.#load(each)));
    const target = this.#turnAt(position);
    if (whole && target && journey === this.#journeys) await showWhole(target).catch(() => {}); // its start still shows
    return journey === this.#journeys && !this.#view.signal.aborted ? target : undefined;
  }

  /** @param {number} position */
  #turnAt(position) {
    const element = this.#pages[Math.floor(position / this.#pageSize)]?.element.children[position % this.#pageSize];
    return element instanceof HTMLElement ? element : undefined;
  }

  /** @param {Element | null} target */
  #mark(target) {
    this.element.querySelector(".target")?.classList.remove("target");
    target?.classList.add("target");
  }

  /** Only near the window, so that it takes no longer once much has been read. */
  #lightAll() {
    const pattern = this.#pattern;
    const near = this.#pages.filter(({ isNear }) => isNear);
    const texts = near.flatMap(({ element }) => [...element.querySelectorAll(".content, summary .mono")]);
    light("match", pattern ? texts.flatMap((text) => rangesIn(text, pattern)) : []);
  }

  /** @param {IntersectionObserverEntry[]} entries */
  #onSight(entries) {
    for (const { target, isIntersecting } of entries) {
      const number = this.#pages.findIndex((page) => page.element === target);
      const page = this.#pages[number];
      if (page && (page.isNear = isIntersecting)) this.#load(number);
    }
    if (this.#pattern) this.#lightAll();
  }

  /** @param {number} number */
  #load(number) {
    const page = this.#pages[number];
    if (!page || this.#view.signal.aborted) return undefined;
    return (page.fresh ??= this.#view.whileLoading(async () => {
      try {
        this.#draw(page, await get("session/page", { id: this.id, page: number }, this.#view.signal));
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

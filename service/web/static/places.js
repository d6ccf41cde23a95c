/** Where the reader was at each step of the browser's history, kept so that Back and a reload return there. */

import { itemsIn, withKey } from "./dom.js";

/**
 * @typedef {object} Place
 * @property {number} top
 * @property {string | null} key of the first item in view
 * @property {number} offset of that item from the window's top
 * @property {[string, number] | null} focus a selector, and which of its matches
 * @property {import("./transcript.js").Reading | undefined} reading
 */

const STORED = "cv.places";
const MOST_PLACES = 100;
const CALM_FRAMES = 3;

/** @returns {Record<string, Place | undefined>} */
const stored = () => JSON.parse(sessionStorage.getItem(STORED) ?? "{}");

/** @param {View} view */
export const placeOf = (view) => stored()[view.step];

/** @param {View} view @param {HTMLElement} scroller */
export function keepPlace(view, scroller) {
  const edge = scroller.getBoundingClientRect().top;
  const first = itemsIn(view.root).find((item) => item.dataset.key && item.getBoundingClientRect().top >= edge);
  /** @type {Place} */
  const place = {
    top: scroller.scrollTop,
    key: first?.dataset.key ?? null,
    offset: first?.getBoundingClientRect().top ?? 0,
    focus: focusIn(view.root),
    reading: view.reading?.(),
  };
  const others = Object.entries(stored()).filter(([step]) => step !== view.step);
  const kept = [...others.slice(-MOST_PLACES), [view.step, place]];
  sessionStorage.setItem(STORED, JSON.stringify(Object.fromEntries(kept)));
}

/** @param {Element} root @returns {[string, number] | null} */
function focusIn(root) {
  const focused = document.activeElement;
  const name = ["data-key", "href"].find((each) => focused?.hasAttribute(each));
  if (!focused || !name || !root.contains(focused)) return null;
  const selector = `[${name}="${CSS.escape(focused.getAttribute(name) ?? "")}"]`;
  return [selector, [...root.querySelectorAll(selector)].indexOf(focused)];
}

/** A transcript finds its own way back, since its pages are not there yet.
 * @param {View} view @param {HTMLElement} scroller */
export async function returnToPlace(view, scroller) {
  const place = placeOf(view);
  if (!place) return;
  await view.loaded();
  if (view.signal.aborted) return;
  const focused = place.focus && view.root.querySelectorAll(place.focus[0])[place.focus[1]];
  if (focused instanceof HTMLElement || focused instanceof SVGElement) focused.focus({ preventScroll: true });
  if (place.reading || !place.top) return;
  scroller.scrollTop = place.top;
  // Rows that were never in view have only an estimated height, which changes as they are drawn.
  // Each correction can bring more of them into view, so this goes on until the list's height is steady.
  for (let calm = 0, height = 0; calm < CALM_FRAMES && !view.signal.aborted;) {
    [calm, height] = [height === scroller.scrollHeight ? calm + 1 : 0, scroller.scrollHeight];
    const first = withKey(view.root, place.key);
    if (first) scroller.scrollTop += first.getBoundingClientRect().top - place.offset;
    await new Promise(requestAnimationFrame);
  }
}

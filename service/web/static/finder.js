/** A session's own find. The server counts the matches, since most of the text is not drawn. */

import { h } from "./dom.js";
import { searchBox } from "./filters.js";
import { count } from "./format.js";
import { phrase } from "./matches.js";
import { iconButton } from "./widgets.js";

/** @import { Transcript } from "./transcript.js" */
/** @typedef {[position: number, matches: number]} Found */

/** @param {View} view @param {Transcript} transcript */
export function finder(view, transcript) {
  /** @type {Found[]} */
  let found = [];
  /** @type {{position: number, nth: number} | null} */
  let current = null;
  // A reload or a new turn counts again, but only typing moves the reader.
  let jumps = !!view.values.q && !view.place;
  const told = h("span", { class: "muted tally", role: "status" });
  const text = () => view.values.q?.trim() ?? "";
  const before = (/** @type {number} */ position) => found.reduce((sum, [at, n]) => sum + (at < position ? n : 0), 0);

  const tell = () => {
    const total = before(Infinity);
    const ordinal = current && before(current.position) + current.nth + 1;
    const tally = ordinal
      ? `${ordinal.toLocaleString()} of ${total.toLocaleString()}`
      : count(total, "match", "matches");
    told.textContent = !text() ? "" : total ? tally : "No matches";
    for (const each of steps) each.disabled = !total;
  };
  /** From the current match, or else from the reader's place. @param {1 | -1} direction */
  const step = (direction) => {
    const total = before(Infinity);
    if (!total) return;
    const from = current ? before(current.position) + current.nth : before(transcript.position()) - +(direction > 0);
    let nth = (from + direction + total) % total;
    for (const [position, matches] of found) {
      if (nth < matches) {
        current = { position, nth };
        view.whileLoading(() => transcript.showMatch(position, (ranges) => ranges[nth], matches));
        break;
      }
      nth -= matches;
    }
    tell();
  };
  const steps = [iconButton("Previous match", "up", () => step(-1)), iconButton("Next match", "down", () => step(1))];
  const draw = (/** @type {Found[] | null} */ counted) => {
    found = counted ?? [];
    if (text() || jumps) transcript.look(text() ? phrase(text()) : null);
    if (jumps || !found.some(([at, n]) => at === current?.position && current.nth < n)) current = null;
    if (jumps) step(1);
    jumps = false;
    tell();
    return [];
  };
  const box = searchBox(view, "Find in this session", (q) => {
    jumps ||= q.trim() !== text();
    view.set({ q, mark: "" });
  });
  const input = /** @type {HTMLInputElement} */ (box.querySelector("input"));
  input.maxLength = 500;
  const onKey = (/** @type {KeyboardEvent} */ event) => {
    if (document.querySelector("dialog[open]") || event.isComposing) return;
    const key = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
    if (key === "f") {
      input.focus({ preventScroll: true });
      input.select();
    } else if (key === "g" || event.key === "F3" || (event.key === "Enter" && event.target === input)) {
      if (!jumps) step(event.shiftKey ? -1 : 1);
    } else return;
    event.preventDefault();
  };
  addEventListener("keydown", onKey, { signal: view.signal });
  const failures = view.live(() => (text() ? ["session/find", { id: transcript.id, q: text() }] : null), draw);
  return h("div", { class: "finder", role: "search" }, box, told, steps, failures);
}

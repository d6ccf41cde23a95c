/** Finding text in what is drawn, and lighting it up without changing any element. */

/** @param {string} text */
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** @param {string} text */
const wordsOf = (text) => text.trim().split(/\s+/).map(escaped);

/** It matches what the server's find counts, in `vault/search/hits.py`. @param {string} text */
export const phrase = (text) => new RegExp(wordsOf(text).join("[*`]{0,3}\\s+[*`]{0,3}"), "giu");

/** @param {string} text the words of a search hit */
export function anyWord(text) {
  const longestFirst = wordsOf(text).sort((a, b) => b.length - a.length);
  const patterns = longestFirst.map((word) => (/^\w{1,3}$/.test(word) ? `(?<![a-z])${word}(?![a-z])` : word));
  return new RegExp(patterns.join("|"), "giu");
}

/** A match may run across elements, as in coloured code. @param {Element} root @param {RegExp} pattern */
export function rangesIn(root, pattern) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  /** @type {{node: Node, start: number}[]} */
  const pieces = [];
  let [text, at] = ["", 0];
  for (let node; (node = walker.nextNode());) {
    if (node.parentElement?.closest("button")) continue;
    pieces.push({ node, start: text.length });
    text += node.nodeValue;
  }
  /** @param {number} offset never less than the last one @returns {[Node, number]} */
  const point = (offset) => {
    while ((pieces[at + 1]?.start ?? Infinity) <= offset) at++;
    return [pieces[at]?.node ?? root, offset - (pieces[at]?.start ?? 0)];
  };
  return [...text.matchAll(pattern)].map(({ 0: match, index }) => {
    const range = new Range();
    range.setStart(...point(index));
    const [node, last] = point(index + match.length - 1);
    range.setEnd(node, last + 1);
    return range;
  });
}

/** The first match of the stretch that has the most different words close together. @param {Range[]} ranges */
export function densest(ranges) {
  const NEAR = 80;
  const placed = ranges.slice(0, 500).map((range) => ({
    range,
    word: String(range).toLowerCase(),
    top: range.getBoundingClientRect().top,
  }));
  const scores = placed.map(
    ({ top }) => new Set(placed.filter((other) => Math.abs(other.top - top) < NEAR).map(({ word }) => word)).size,
  );
  return placed[scores.indexOf(Math.max(...scores))]?.range;
}

/** @param {"match" | "current-match"} name @param {Range[]} ranges */
export function light(name, ranges) {
  if (!CSS.highlights) return;
  const highlight = new Highlight();
  for (const range of ranges) highlight.add(range);
  highlight.priority = name === "match" ? 0 : 1;
  CSS.highlights.set(name, highlight);
}

/** Brings it to the middle of the window, and of an output that scrolls by itself. @param {Range} range */
export function centre(range) {
  for (let box = range.startContainer.parentElement; box; box = box.parentElement) {
    if (!box.matches("pre, table, main")) continue;
    const [inner, outer] = [range.getBoundingClientRect(), box.getBoundingClientRect()];
    box.scrollTop += inner.top - outer.top - box.clientHeight / 2;
    if (inner.left < outer.left || inner.right > outer.right)
      box.scrollLeft += inner.left - outer.left - box.clientWidth / 3;
  }
}

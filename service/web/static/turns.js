/** One event of a transcript: a message, an entry, or a folded piece of the agent's work. */

import { get } from "./api.js";
import { copyButton, forget } from "./curating.js";
import { h, rendered } from "./dom.js";
import { capital, citation, clock, moment } from "./format.js";
import { icon } from "./icons.js";
import { marks, OUTPUT_TYPES, typeBadge } from "./rows.js";
import { sessionAddress } from "./view.js";
import { badge, button, iconButton, source, time } from "./widgets.js";

const FOLDED_TYPES = [...OUTPUT_TYPES, "compaction", "delegation"];
const OPEN_DIFF_LINES = 16;
/** The event that each turn shows. @type {WeakMap<Element, VaultEvent>} */
const shown = new WeakMap();

/** @param {VaultEvent} event */
export function turn(event) {
  const isFolded = FOLDED_TYPES.includes(event.type);
  const attributes = {
    class: `turn ${isFolded ? "work" : "said"} ${event.state ? "ended" : ""}`,
    "data-type": event.type,
    "data-answered": !!event.data.awaits && !!event.state,
    "data-id": event.id,
    "data-item": !isFolded,
    tabindex: -1,
  };
  const element = h("article", attributes, isFolded ? folded(event) : [top(event), content(event)]);
  shown.set(element, event);
  return element;
}

/** @param {Element} element a turn */
export function unfold(element) {
  const details = element.querySelector("details");
  details?.setAttribute("open", "");
  details?.dispatchEvent(new Event("toggle")); // the browser's own comes too late to measure what is inside
}

/** Unfolds a turn, with the text behind "Show all". @param {Element} element */
export async function showWhole(element) {
  unfold(element);
  if (!shown.get(element)?.clipped) return;
  const whole = await get("event", { id: shown.get(element)?.id });
  if (!shown.get(element)?.clipped) return;
  shown.set(element, whole);
  element.querySelector(".content")?.replaceWith(content(whole));
}

/** Shows a turn's text as it is stored, for a match that formatting hides, as in a link's address.
 * @param {Element} element */
export function showStored(element) {
  element.querySelector(".content")?.replaceChildren(h("pre", "output", shown.get(element)?.text));
}

/** @param {VaultEvent} event */
function top(event) {
  const speaker = event.type === "user" ? "You" : event.type === "agent" && source(event.source);
  const who = speaker ? h("strong", {}, speaker) : typeBadge(event.type);
  const place = event.place && h("span", "mono muted clipped", event.place);
  const stamp = time(event.time, (event.type === "user" ? moment : clock)(event.time));
  return h("header", {}, who, place, marks(event), stamp, tools(event));
}

/** @param {VaultEvent} event */
function tools(event) {
  const cited = h("a", { class: "citation", href: sessionAddress(event.id), title: "Its address" }, citation(event.id));
  const forgetting = iconButton("Forget this event", "forget", () => forget(event));
  return h("span", "actions", cited, copyButton(event), forgetting);
}

/** @param {VaultEvent} event @returns {HTMLElement} */
function content(event) {
  /** @returns {Promise<void>} */
  const showAll = () => showWhole(element.closest(".turn") ?? element);
  const command = event.type === "problem" && !!event.data.command && h("pre", "output", `$ ${event.data.command}`);
  const rest = event.clipped && button("Show all", showAll, { kind: "rest" });
  const element = h("div", "content", body(event), command, rest);
  return element;
}

/** @param {VaultEvent} event */
function body({ type, text, html, data }) {
  if (type === "edit")
    return h("pre", "output diff", h("div", {}, text.replace(`${data.path}\n`, "").split("\n").map(diffLine)));
  if (type === "plan" && Array.isArray(data.items)) {
    const items = data.items.map((item) => h("li", { "data-status": String(item?.status) }, String(item?.text)));
    return h("ul", "plan", items);
  }
  if (type === "limit" && typeof data.resets_at === "string" && Date.parse(data.resets_at))
    return h("p", {}, text.replace(data.resets_at, moment(data.resets_at)));
  return html ? rendered(html) : h("pre", "output", text);
}

/** @param {string} line */
function diffLine(line) {
  return h("div", { "+": "added", "-": "removed", "@": "muted" }[line.charAt(0)] ?? "", line || " ");
}

/** @param {VaultEvent} event */
function folded(event) {
  const { type, text, data } = event;
  const lines = text.split("\n");
  const changed = (/** @type {string} */ sign) => lines.filter((line) => line.startsWith(sign)).length;
  const label = type === "command" ? (data.command ?? lines[0]) : type === "edit" ? data.path : lines[0];
  const summary = h(
    "summary",
    { "data-item": true },
    icon(type === "command" || type === "edit" ? type : "tool"),
    !["command", "edit", "tool"].includes(type) && badge(capital(type)),
    h("span", "mono clipped", String(label)),
    type === "edit" &&
      !event.clipped && [h("span", "changed good", `+${changed("+")}`), h("span", "changed bad", `−${changed("-")}`)],
    marks(event),
    time(event.time, clock(event.time)),
  );
  const isOpen = type === "edit" && lines.length <= OPEN_DIFF_LINES;
  const details = h("details", { open: isOpen }, summary);
  const drawInside = () =>
    details.children.length === 1 && details.append(h("div", "inside", content(event), tools(event)));
  if (isOpen) drawInside();
  details.addEventListener("toggle", drawInside);
  return details;
}

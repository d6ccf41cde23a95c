/** Sessions, events and status as lines of a list. */

import { h } from "./dom.js";
import { capital, clock, count, dayName, duration, unmarked } from "./format.js";
import { EVERY_PROJECT, sessionAddress, vault } from "./view.js";
import { badge, source, time, words } from "./widgets.js";

export const OUTPUT_TYPES = ["command", "edit", "tool", "output", "unknown"];

/** @param {Session} session */
export const titleOf = (session) => session.title || "Untitled";

/** @param {string} project */
const projectIfAll = (project) => vault.project === EVERY_PROJECT && h("span", {}, project);

/** @param {Session} session @param {boolean} [underDay] */
export function sessionRow(session, underDay = false) {
  const href = sessionAddress(session.id);
  const title = h("a", { class: "title", href, "data-item": true, "data-key": session.id }, titleOf(session));
  const facts = [
    source(session.source),
    projectIfAll(session.project),
    h("span", {}, count(session.event_count, "event")),
    session.kind === "main" && h("span", {}, duration(session.started_at, session.ended_at)),
    session.git_branch && h("span", "mono", session.git_branch),
    !["main", "log"].includes(session.kind) && badge(session.kind),
  ];
  const stamp = time(session.ended_at, underDay ? clock(session.ended_at) : undefined);
  return h("li", "row", h("div", "body", title, h("div", "facts", facts)), stamp);
}

/** What sets an event apart from others of its type. @param {VaultEvent} event */
export function marks({ state, data, type }) {
  return [
    state && badge(state),
    !!data.exit_code && badge(`exit ${data.exit_code}`, "bad"),
    !!data.failed && badge("failed", "bad"),
    !!data.interrupted && badge("interrupted", "warn"),
    !!data.awaits && !state && !data.interrupted && badge("no result yet", "warn"),
    !!data.shared_by && badge(`shared by ${data.shared_by}`, "outline"),
    !!data.inferred && badge("inferred", "outline"),
    type !== "command" && data.by === "agent" && badge("by the agent", "outline"),
  ];
}

/** @param {string} type */
export const typeBadge = (type) => h("span", { class: "badge type", "data-type": type }, capital(type));

/** @param {VaultEvent} event @param {{typed?: boolean, underDay?: boolean, actions?: Child}} [look] */
export function eventRow(event, { typed = false, underDay = false, actions } = {}) {
  const tidy = (/** @type {string} */ text) => (event.type === "agent" ? unmarked(text) : text);
  const text =
    event.pieces?.map(([piece, matches]) => (matches ? h("mark", {}, piece) : tidy(piece))) ??
    tidy(event.text).replace(/\n\s*\n/g, "\n");
  const matched = new Set(event.pieces?.filter(([, matches]) => matches).map(([piece]) => piece));
  const link = h(
    "a",
    {
      class: `text ${OUTPUT_TYPES.includes(event.type) ? "mono" : ""} ${event.pieces ? "excerpt" : ""}`,
      href: sessionAddress(event.id, { mark: [...matched].join(" ") }),
      "data-item": true,
      "data-key": event.id,
    },
    text,
  );
  const { command, path } = event.data;
  const facts = [
    typed && typeBadge(event.type),
    source(event.source),
    projectIfAll(event.project),
    h("span", "clipped", event.place || event.session_title),
    event.type === "edit" && h("span", "mono clipped", String(path)),
    event.type === "problem" && !!command && h("span", "mono clipped", `$ ${command}`),
    marks(event),
  ];
  const stamp = time(event.time, underDay ? clock(event.time) : undefined);
  const body = h("div", "body", link, h("div", "facts", facts));
  return h("li", `row ${event.state ? "ended" : ""}`, body, actions && h("div", "actions", actions), stamp);
}

/**
 * @template Item
 * @param {Item[]} items the newest first
 * @param {(item: Item) => string} timeOf @param {(item: Item) => Node} draw
 */
export function byDay(items, timeOf, draw) {
  return [...Map.groupBy(items, (item) => dayName(timeOf(item)))].map(([day, members]) => [
    h("h2", "day", day),
    h("ul", "rows card", members.map(draw)),
  ]);
}

/** @param {StatusLine[]} lines */
export function statusLines(lines) {
  const text = (/** @type {StatusLine} */ line) =>
    ["Service", "Paused"].includes(line.label) ? `${line.label} ${line.text}` : capital(line.text);
  const isUrgent = (/** @type {StatusLine} */ line) => line.problem || line.label === "Paused";
  return h("ul", "lines", ...lines.map((line) => h("li", isUrgent(line) ? "urgent" : "", words(text(line)))));
}

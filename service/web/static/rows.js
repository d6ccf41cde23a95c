/** Sessions, events and status as lines of a list. */

import { h } from "./dom.js";
import { capital, clock, count, duration, unmarked } from "./format.js";
import { EVERY_PROJECT, sessionAddress, vault } from "./view.js";
import { badge, card, hint, source, time, words } from "./widgets.js";

export const OUTPUT_TYPES = ["command", "edit", "tool", "output", "unknown"];

/** @param {Session} session */
export const titleOf = (session) => session.title || "Untitled";

/** @param {string} project */
export const projectIfAll = (project) => vault.project === EVERY_PROJECT && h("span", {}, project);

/** @param {Child[]} parts */
export const facts = (...parts) => h("div", "facts", parts);

/** A link that `j` and `k` stop at.
 * @param {string} className @param {string} id @param {string} href @param {Child} text */
export const itemLink = (className, id, href, text) =>
  h("a", { class: className, href, "data-item": true, "data-key": id }, text);

/** @param {Child} body @param {{kind?: string, actions?: Child, stamp?: Child}} [parts] */
export const row = (body, { kind = "", actions, stamp } = {}) =>
  h("li", `row ${kind}`, h("div", "body", body), actions && h("div", "actions", actions), stamp);

/** A row that is no link as a whole. @param {Child} body @param {Child[]} actions */
export const plainRow = (body, ...actions) => row(body, { kind: "plain", actions });

/** @param {Child[]} rows @param {string} none is said where there are no rows */
export const rowsOr = (rows, none) => (rows.length ? h("ul", "rows", rows) : hint(none));

/** Without rows there is no card. @param {string} title @param {Child[]} rows */
export const cardOfRows = (title, rows) => rows.length > 0 && card(title, null, h("ul", "rows", rows));

/** @param {Session} session @param {boolean} [underDay] */
export function sessionRow(session, underDay = false) {
  const title = itemLink("title", session.id, sessionAddress(session.id), titleOf(session));
  const about = [
    source(session.source),
    projectIfAll(session.project),
    h("span", {}, count(session.event_count, "event")),
    session.kind === "main" && h("span", {}, duration(session.started_at, session.ended_at)),
    session.git_branch && h("span", "mono", session.git_branch),
    !["main", "log"].includes(session.kind) && badge(session.kind),
  ];
  const stamp = time(session.ended_at, underDay ? clock(session.ended_at) : undefined);
  return row([title, facts(about)], { stamp });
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
  const look = `text ${OUTPUT_TYPES.includes(event.type) ? "mono" : ""} ${event.pieces ? "excerpt" : ""}`;
  const link = itemLink(look, event.id, sessionAddress(event.id, { mark: [...matched].join(" ") }), text);
  const { command, path } = event.data;
  const about = [
    typed && typeBadge(event.type),
    source(event.source),
    projectIfAll(event.project),
    h("span", "clipped", event.place || event.session_title),
    event.type === "edit" && h("span", "mono clipped", String(path)),
    event.type === "problem" && !!command && h("span", "mono clipped", `$ ${command}`),
    marks(event),
  ];
  const stamp = time(event.time, underDay ? clock(event.time) : undefined);
  return row([link, facts(about)], { kind: event.state ? "ended" : "", actions, stamp });
}

/**
 * Rows under headings, which come in the order of their first items.
 * @template Item
 * @param {Item[]} items @param {(item: Item) => string} headingOf @param {(item: Item) => Node} draw
 */
export function sections(items, headingOf, draw) {
  return [...Map.groupBy(items, headingOf)].map(([title, members]) => [
    h("h2", "day", title),
    h("ul", "rows card", members.map(draw)),
  ]);
}

/** @param {StatusLine[]} lines */
export function statusLines(lines) {
  const text = (/** @type {StatusLine} */ line) =>
    ["Service", "Paused"].includes(line.label) ? `${line.label} ${line.text}` : capital(line.text);
  const isUrgent = (/** @type {StatusLine} */ line) => line.problem || line.label === "Paused";
  const listed = lines.map((line) => h("li", isUrgent(line) ? "warn" : "", words(text(line))));
  return h("ul", "lines", listed);
}

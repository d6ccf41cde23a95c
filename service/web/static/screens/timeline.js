/** A lane for each agent and a row for each session, the newest on top, with arrows for hand-offs and links. */

import { h, styled, svg } from "../dom.js";
import { isFiltered, more, sourceFilter, timeFilter } from "../filters.js";
import { clock, count, dayName, duration, sourceColour, sourceName } from "../format.js";
import { itemLink, titleOf } from "../rows.js";
import { sessionAddress } from "../view.js";
import { empty, heading, source } from "../widgets.js";

/** @typedef {{sessions: Session[], links: Link[], total: number, unlisted: Session[]}} Timeline */
/** @typedef {{x: number, y: number}} Corner */

const [ROW, CARD, DAY_GAP, GUTTER, MARGIN, NARROWEST_LANE] = [58, 48, 34, 72, 14, 170];
const HANDED_OFF = "handed off to";

/** @param {View} view */
export function showTimeline(view) {
  /** @type {Timeline | undefined} */
  let last;
  const frame = h("div", "card timeline");
  const redraw = () => last && frame.replaceChildren(...picture(last, view.root.firstElementChild?.clientWidth ?? 0));
  const draw = (/** @type {Timeline} */ timeline) => {
    last = timeline;
    if (!timeline.total) {
      const advice = "Sessions appear here by agent. `cv switch claude` draws an arrow from one to the next.";
      return empty("timeline", isFiltered(view) ? "No sessions match" : "No sessions yet", advice);
    }
    redraw();
    return [frame, timeline.total > timeline.sessions.length && more(view, timeline.sessions.length)];
  };
  const feed = view.live(() => ["timeline", view.asked], draw);
  const keys = [h("span", "key handed", "Hand-off"), h("span", "key", "Link, fork or sub-agent")];
  view.root.append(
    heading("Timeline", "Sessions by agent, and how the work passed between them"),
    h("div", "filters", h("div", "legend grow", keys), sourceFilter(view), timeFilter(view)),
    feed,
  );
  addEventListener("resize", redraw, { signal: view.signal });
}

/** @param {Timeline} timeline @param {number} room */
function picture(timeline, room) {
  const sessions = timeline.sessions.toSorted((a, b) => b.started_at.localeCompare(a.started_at));
  const lanes = [...new Set(sessions.map((session) => session.source.toLowerCase()))].sort();
  const [width, inner] = [room - 2, room - 2 - GUTTER];
  // Where the lanes do not fit side by side, they overlap, each a step further in.
  const overlaps = inner / lanes.length < NARROWEST_LANE;
  const lane = Math.floor(inner / lanes.length / (overlaps ? 3 : 1));
  const cardWidth = Math.min((overlaps ? inner - lane * (lanes.length - 1) : lane) - 2 * MARGIN, 420);
  /** @type {Map<string, Corner>} */
  const corners = new Map();
  const parts = [];
  let [y, day] = [0, ""];
  for (const session of sessions) {
    if (day !== (day = dayName(session.started_at))) {
      parts.push(styled(h("div", "band", h("span", {}, day)), { top: `${y}px` }));
      y += DAY_GAP;
    }
    const corner = { x: GUTTER + lanes.indexOf(session.source.toLowerCase()) * lane + MARGIN, y };
    corners.set(session.id, corner);
    parts.push(
      styled(h("time", {}, clock(session.started_at)), { top: `${y}px` }),
      block(session, corner, cardWidth, looseEnds(timeline, session)),
    );
    y += ROW;
  }
  const kin = sessions.map(({ parent, id, kind }) => ({ from: parent ?? "", to: id, relationship: kind }));
  const arrows = [...timeline.links, ...kin].map((link) => {
    const [from, to] = [corners.get(link.from), corners.get(link.to)];
    return from && to && arrow(link, from, to, overlaps ? 0 : cardWidth);
  });
  const rails = lanes.map((_, number) => svg("path", { class: "rail", d: `M${GUTTER + number * lane} 0V${y}` }));
  const sizes = { width: `${width}px`, "--lane": `${lane}px`, "--gutter": `${GUTTER}px` };
  return [
    styled(h("div", overlaps ? "legend padded" : "lanes", lanes.map(source)), sizes),
    styled(h("div", "canvas", svg("svg", { width, height: y }, rails, arrows), parts), { ...sizes, height: `${y}px` }),
  ];
}

/** A hand-off whose other end is not drawn has no arrow, so it is told in words.
 * @param {Timeline} timeline @param {Session} session */
function looseEnds({ links, unlisted }, { id }) {
  return links.flatMap(({ from, to, relationship }) => {
    if (relationship !== HANDED_OFF || (id !== from && id !== to)) return [];
    const other = unlisted.find((each) => each.id === (id === from ? to : from));
    return other ? [`${id === from ? "→ to" : "← from"} ${sourceName(other.source)}`] : [];
  });
}

/** @param {Session} session @param {Corner} corner @param {number} width @param {string[]} handOffs */
function block(session, { x, y }, width, handOffs) {
  const facts = `${count(session.event_count, "event")} · ${duration(session.started_at, session.ended_at)}`;
  const ends = handOffs.map((text) => [h("strong", "loose-end", text), " · "]);
  const lines = [h("span", "clipped", titleOf(session)), h("span", "muted clipped", ends, facts)];
  const element = itemLink("", session.id, sessionAddress(session.id), lines);
  element.title = titleOf(session);
  const box = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${CARD}px` };
  return styled(element, { ...box, "--source": sourceColour(session.source) });
}

/** It runs along the gap beside the target's lane, so it crosses no session.
 * @param {Link} link @param {Corner} from @param {Corner} to
 * @param {number} width of a session; 0 where lanes overlap, which leaves only the gap at the left */
function arrow(link, from, to, width) {
  const side = width && from.x > to.x ? 1 : -1; // of the target, where the arrow arrives
  const [startY, endY] = [from.y + CARD / 2, to.y + CARD / 2];
  const startX = from.x < to.x ? from.x + width : from.x;
  const endX = side > 0 ? to.x + width : to.x;
  const trunk = width ? endX + side * MARGIN : GUTTER;
  const [down, leaving] = [Math.sign(endY - startY) * 7, Math.sign(trunk - startX) * 7];
  const line = `M${startX} ${startY}H${trunk - leaving}q${leaving} 0 ${leaving} ${down}V${endY - down}q0 ${down} ${-side * 7} ${down}H${endX + side * 7}`;
  return svg(
    "g",
    link.relationship === HANDED_OFF ? "arrow handed" : "arrow",
    svg("title", {}, link.relationship),
    svg("path", { d: line }),
    svg("path", { class: "head", d: `M${endX} ${endY}l${side * 7} -4v8z` }),
  );
}

/** A thread as one conversation across its agents. */

import { get } from "../api.js";
import { fill, h, rendered } from "../dom.js";
import { more } from "../filters.js";
import { count, moment, sourceName } from "../format.js";
import { cardOfRows, sessionRow } from "../rows.js";
import { threadActions, threadFacts } from "../threads.js";
import { turn } from "../turns.js";
import { address } from "../view.js";
import { failure, heading, hint, linkButton } from "../widgets.js";

/** @typedef {VaultEvent & {change?: {from: string, handed: boolean}}} Step */
/** @typedef {{thread: Thread, events: Step[], earlier: number, sessions: Session[], side_sessions: Session[]}} Opened */

const REMADE =
  "cv keeps no copy of a hand-off, so these turns were fitted to its budget again. " +
  "The known facts that went with them, and any edits of yours, are not shown.";

/** @param {View} view @param {string} id */
export function showThread(view, id) {
  /** Unchanged events keep their elements, and so their folds. @type {Map<string, HTMLElement[]>} */
  let drawn = new Map();
  const draw = (/** @type {Opened} */ { thread, events, earlier, sessions, side_sessions }) => {
    document.title = `${thread.title} · ContextVault`;
    drawn = new Map(
      events.map((event) => {
        const key = JSON.stringify(event);
        return [key, drawn.get(key) ?? [...changeBefore(event, id), turn(event)]];
      }),
    );
    const prepare = linkButton("Prepare", address("prepare", { project: thread.project_id, session: thread.id }));
    const rows = (/** @type {Session[]} */ found) => found.map((session) => sessionRow(session));
    return [
      heading(thread.title, threadFacts(thread), threadActions(thread), prepare),
      earlier > 0 && more(view, events.length, `Show earlier (${count(earlier, "event")})`),
      h("div", "transcript", h("div", "page", [...drawn.values()])),
      cardOfRows("Its sessions", rows(sessions)),
      cardOfRows("Side branches, which are not shown above", rows(side_sessions)),
    ];
  };
  view.root.append(view.live(() => ["thread", { id, limit: view.values.limit }], draw));
}

/** @param {Step} event @param {string} id of the thread */
function changeBefore({ change, source, time, id: event }, id) {
  if (!change) return [];
  const told = `from ${sourceName(change.from)} to ${sourceName(source)}, ${moment(time)}`;
  if (!change.handed) return [h("p", "hand-off hint", `The work moved ${told}`)];
  const carried = h("div");
  const title = h("strong", {}, `Handed off ${told}`);
  const summary = h("summary", { "data-item": true }, title, " · What was carried over");
  const details = h("details", "hand-off", summary, carried);
  const load = () =>
    get("thread/carried", { id, event }).then(
      (html) => fill(carried, hint(REMADE), h("div", "brief", rendered(html))),
      (error) => fill(carried, failure(error)),
    );
  details.addEventListener("toggle", () => details.open && load());
  return [details];
}

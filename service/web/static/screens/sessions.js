import { exportButton } from "../curating.js";
import { h } from "../dom.js";
import { branchFilter, isFiltered, more, searchBox, sourceFilter, timeFilter } from "../filters.js";
import { count, dayName } from "../format.js";
import { sections, sessionRow } from "../rows.js";
import { address } from "../view.js";
import { empty, heading, linkButton } from "../widgets.js";

/** @param {View} view */
export function showSessions(view) {
  const told = h("span", {}, "\u00a0");
  const draw = (/** @type {{sessions: Session[], total: number}} */ { sessions, total }) => {
    told.textContent = count(total, "session");
    if (!total) return nothing(view);
    const row = (/** @type {Session} */ session) => sessionRow(session, true);
    const days = sections(sessions, (session) => dayName(session.ended_at), row);
    return [days, total > sessions.length && more(view, sessions.length)];
  };
  const list = view.live(() => ["sessions", view.asked], draw);
  const search = searchBox(view, "Filter by title or branch");
  const filters = h("div", "filters", search, branchFilter(view), sourceFilter(view), timeFilter(view));
  const exporting = exportButton(() => view.asked);
  view.root.append(heading("Sessions", told, exporting), filters, list);
}

/** @param {View} view */
function nothing(view) {
  if (isFiltered(view)) {
    const search = linkButton("Search inside them", address("search", view.asked));
    return empty("search", "No session matches", "This filter looks only at titles, branches and ids.", search);
  }
  const importing = linkButton("Import past sessions", address("vault/import"));
  return empty("sessions", "No sessions yet", "Start an agent with `cv run codex` or `cv run claude`.", importing);
}

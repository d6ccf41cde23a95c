import { exportButton } from "../curating.js";
import { h } from "../dom.js";
import { branchFilter, isFiltered, more, searchBox, sourceFilter, timeFilter } from "../filters.js";
import { count } from "../format.js";
import { byDay, sessionRow } from "../rows.js";
import { address } from "../view.js";
import { empty, heading, linkButton } from "../widgets.js";

/** @param {View} view */
export function showSessions(view) {
  const told = h("span", {}, "\u00a0");
  const draw = (/** @type {{sessions: Session[], total: number}} */ { sessions, total }) => {
    told.textContent = count(total, "session");
    if (!total) return nothing(view);
    const days = byDay(
      sessions,
      (session) => session.ended_at,
      (session) => sessionRow(session, true),
    );
    return [days, total > sessions.length && more(view, sessions.length)];
  };
  const list = view.live(() => ["sessions", view.asked], draw);
  const filters = h(
    "div",
    "filters",
    searchBox(view, "Filter by title or branch"),
    branchFilter(view),
    sourceFilter(view),
    timeFilter(view),
  );
  view.root.append(
    heading(
      "Sessions",
      told,
      exportButton(() => view.asked),
    ),
    filters,
    list,
  );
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

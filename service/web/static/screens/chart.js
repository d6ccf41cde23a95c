/** Events a day, stacked by source. */

import { h, styled } from "../dom.js";
import { count, dateOf, shortDay, sourceColour, sourceName } from "../format.js";
import { address } from "../view.js";
import { card, source } from "../widgets.js";

/** Its days are the browser's, as are those of the list that a bar opens. @param {Activity} activity */
export function activityChart({ quarters, days: length, end }) {
  const lastDay = dateOf(new Date(end * 1000));
  const byDay = Map.groupBy(quarters, ([start]) => dateOf(new Date(start * 1000)));
  const days = Array.from({ length }, (_, number) => {
    const date = new Date(`${lastDay}T12:00`);
    date.setDate(date.getDate() - (length - 1 - number));
    const name = dateOf(date);
    const bySource = Map.groupBy(byDay.get(name) ?? [], ([, from]) => from);
    const parts = [...bySource]
      .map(([from, its]) => ({ from, events: its.reduce((sum, [, , events]) => sum + events, 0) }))
      .sort((a, b) => a.from.localeCompare(b.from));
    return { date, name, parts, events: parts.reduce((sum, part) => sum + part.events, 0) };
  });
  const most = Math.max(...days.map((day) => day.events), 1);
  const bars = days.map(({ date, name, parts }) => {
    const told = [shortDay(date), ...parts.map(({ from, events }) => `${sourceName(from)}: ${count(events, "event")}`)];
    const pieces = parts.map(({ from, events }) =>
      styled(h("span"), { height: `${(events / most) * 100}%`, background: sourceColour(from) }),
    );
    const href = address("history", { since: name, until: name });
    return h("a", { href, title: told.join("\n"), "aria-label": told.join(", "), tabindex: -1 }, pieces);
  });
  const total = days.reduce((sum, day) => sum + day.events, 0);
  const month = address("history", { since: days[0]?.name, until: lastDay });
  const ticks = days.filter((_, number) => number % 6 === 0).map(({ date }) => h("span", {}, shortDay(date)));
  const isCurrent = lastDay >= dateOf(new Date());
  const until = new Date(`${lastDay}T12:00`).toLocaleDateString(undefined, { dateStyle: "medium" });
  const period = isCurrent ? `${length} days` : `the ${length} days to ${until}`;
  const sources = new Set(days.flatMap(({ parts }) => parts.map(({ from }) => from)));
  const legend = h("div", "legend", [...sources].sort().map(source));
  const chart = h("div", "chart", h("div", "bars", bars), h("div", "ticks", ticks), legend);
  return card("Activity", h("a", { href: month }, `${count(total, "event")} in ${period}`), chart);
}

import { post } from "../api.js";
import { h } from "../dom.js";
import { flagFilter, more } from "../filters.js";
import { moment } from "../format.js";
import { cardOfRows, eventRow, rowsOr, statusLines } from "../rows.js";
import { threadRow } from "../threads.js";
import { address, vault } from "../view.js";
import { badge, button, card, empty, heading, hint, linkButton, source, words } from "../widgets.js";
import { activityChart } from "./chart.js";
import { showThread } from "./thread.js";

/** @param {View} view */
export function showHome(view) {
  if (view.values.thread) return showThread(view, view.values.thread);
  const name = vault.projects.find(({ id }) => id === vault.project)?.name ?? "All projects";
  const prepare = linkButton("Prepare a brief", address("prepare"), "primary");
  const project = { project: vault.project };
  const threads = view.live(
    () => ["threads", view.asked],
    (/** @type {Overview} */ found) => drawThreads(view, found),
  );
  const entries = view.live(() => ["open-entries", project], drawEntries);
  // The chart counts a month's events, so it is made only on request.
  const chart = view.live(
    () => (view.values.activity ? ["activity", project] : null),
    (/** @type {Activity | null} */ found) => found && activityChart(found),
  );
  const charted = flagFilter(view, "activity", "Show the month's activity");
  const status = view.live(() => ["status", {}], drawStatus);
  const work = h("div", "stack", threads, entries, charted, chart);
  view.root.append(heading(name, "Where the work stands", prepare), h("div", "columns", work, status));
}

/** @param {View} view @param {Overview} overview */
function drawThreads(view, { running, held, recent, has_older }) {
  if (!running.length && !held.length && !recent.length) {
    const advice =
      "Start an agent with `cv run codex` or `cv run claude`, and its conversation appears here as it happens.";
    const importing = linkButton("Import past sessions", address("vault/import"));
    return h("div", "card", empty("sessions", "Nothing captured yet", advice, importing));
  }
  return [
    cardOfRows("Running", running.map(threadRow)),
    cardOfRows("Stopped on a limit", held.map(threadRow)),
    cardOfRows("Recent threads", recent.map(threadRow)),
    has_older && more(view, recent.length),
  ];
}

/** @param {Record<string, {count: number, first: VaultEvent[]}>} entries */
function drawEntries(entries) {
  const cards = Object.entries(entries).map(([type, { count, first }]) => {
    const all = h("a", { href: address(`${type}s`, { logged: 1 }), "data-key": type }, "View all");
    const rows = first.map((event) => eventRow(event));
    return card(`Open ${type}s`, [badge(String(count)), all], rowsOr(rows, `None. \`cv log ${type} TEXT\` logs one.`));
  });
  return h("div", "pair", cards);
}

/** @param {StatusLine[]} lines */
function drawStatus(lines) {
  const labelled = (/** @type {string[]} */ ...labels) => lines.filter(({ label }) => labels.includes(label));
  const isPaused = labelled("Paused").length > 0;
  const pause = button(isPaused ? "Resume" : "Pause", () => post("pause", { paused: !isPaused }), { key: "pause" });
  const agents = [...labelled("Running").map(running), ...labelled("Limits").map(limit)];
  const troubles = labelled("Problems", "Notices");
  const backups = h("a", { href: address("vault/backups"), "data-key": "backups" }, "Manage");
  return [
    troubles.length > 0 && card("Needs attention", null, statusLines(troubles)),
    card("Agents", null, agents.length ? h("ul", "lines", agents) : hint("None is running under `cv run`.")),
    card("Recording", pause, statusLines(labelled(isPaused ? "Paused" : "Recording", "Service"))),
    card("Backup", backups, statusLines(labelled("Backup"))),
  ];
}

/** @param {StatusLine} line */
function running({ data }) {
  const top = h("div", "spread", h("strong", {}, source(String(data.agent))), badge("running", "good"));
  return h("li", {}, top, h("div", "muted", `In ${data.folder}, since ${moment(String(data.started_at))}`));
}

/** @param {StatusLine} line */
function limit({ data, text }) {
  const used = data.reached ? 100 : Number(data.used_percent) || 0;
  const state = badge(data.reached ? "limit reached" : `${Math.round(used)}% used`, data.reached ? "bad" : "warn");
  const meter = h("progress", { max: 100, value: used, class: data.reached ? "bad" : "warn", "aria-label": "Usage" });
  const advice = words(text.replace(/^.*?\. /, "").replace(/cv (switch|continue) \S+$/, "`$&`"));
  const top = h("div", "spread", h("strong", {}, source(String(data.agent))), state);
  return h("li", {}, top, meter, h("div", "muted", advice));
}

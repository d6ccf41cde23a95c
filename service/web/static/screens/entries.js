/** History, Decisions, Problems and Tasks: one list, with or without a type of its own. */

import { download, post } from "../api.js";
import { copyButton, wholeText } from "../curating.js";
import { dialog, exportChooser } from "../dialogs.js";
import { h } from "../dom.js";
import {
  flagFilter,
  isFiltered,
  limitFilter,
  more,
  searchBox,
  sourceFilter,
  timeFilter,
  typeFilter,
} from "../filters.js";
import { capital, citation, dayName } from "../format.js";
import { eventRow, sections } from "../rows.js";
import { EVERY_PROJECT, vault } from "../view.js";
import { button, copy, empty, field, form, heading, remark, submit, toast } from "../widgets.js";

const PAGE = 100;
const LISTS = /** @type {const} */ ({
  history: { type: "", about: "Everything that was said, run and logged" },
  decisions: { type: "decision", about: "What you logged, answered or approved" },
  problems: { type: "problem", about: "What you logged, and commands that have not passed since they failed" },
  tasks: { type: "task", about: "What you logged, and what agents' plans have open" },
});

/** @param {View} view */
export function showEntries(view) {
  const name = /** @type {keyof typeof LISTS} */ (view.path.split("/")[0]);
  const { type, about } = LISTS[name];
  const asked = () => ({ ...view.asked, list: type });
  /** @type {VaultEvent[]} */
  let shown = [];
  const draw = (/** @type {{events: VaultEvent[]}} */ { events }) => {
    shown = events;
    const row = (/** @type {VaultEvent} */ event) =>
      eventRow(event, { typed: !type, underDay: true, actions: actions(event, !!type) });
    if (!events.length) return nothing(view, type);
    const isCut = events.length === Number(view.values.limit || PAGE);
    return [sections(events, (event) => dayName(event.time), row), isCut && more(view, events.length)];
  };
  const list = view.live(() => ["events", asked()], draw);
  const filters = [
    searchBox(view, "Filter by words"),
    !type && typeFilter(view),
    [sourceFilter(view), timeFilter(view), limitFilter(view, PAGE)],
    type && flagFilter(view, "closed", type === "decision" ? "Superseded too" : "Closed too"),
    type && flagFilter(view, "logged", "Logged only"),
  ];
  const save = (/** @type {string} */ format) => download("events/export", { ...asked(), format });
  const copyAll = async () => {
    const lines = shown.map(
      async (event) => `- [${citation(event.id)}] ${event.state ? `(${event.state}) ` : ""}${await wholeText(event)}\n`,
    );
    await copy((await Promise.all(lines)).join(""));
  };
  const exporting = exportChooser("Export this list as", { markdown: "Markdown", json: "JSON" }, save);
  const top = heading(capital(name), about, button("Copy list", copyAll, { icon: "copy" }), exporting);
  view.root.append(top, type && composer(type, view), h("div", "filters", filters), list);
}

/** @param {string} type @param {View} view */
function composer(type, view) {
  if (vault.project === EVERY_PROJECT) return remark(`Choose a project to log a ${type} here.`);
  const placeholder = `Log a ${type}`;
  const text = h("input", { required: true, placeholder, "aria-label": `New ${type}`, "data-new": true });
  const log = async () => {
    await post("log", { project: vault.project, type, text: text.value });
    text.value = "";
    if (isFiltered(view)) toast(`Logged the ${type}. The filter may hide it.`);
  };
  return form("inline", log, text, submit("Log"));
}

/** @param {VaultEvent} event @param {boolean} isOwnList where its main action always shows */
function actions(event, isOwnList) {
  const isOpen = !event.state && ["decision", "problem", "task", "note", "rule"].includes(event.type);
  const canClose = isOpen && ["problem", "task", "rule"].includes(event.type);
  /** @param {string} name @param {boolean} isMain */
  const look = (name, isMain) => ({ kind: isMain && isOwnList ? "" : "quiet", key: `${name} ${event.id}` });
  return [
    copyButton(event),
    isOpen && button("Supersede", () => supersede(event), look("supersede", !canClose)),
    canClose && button("Close", () => close(event), { ...look("close", true), icon: "check" }),
  ];
}

/** @param {VaultEvent} event */
function close(event) {
  const note = h("input", { placeholder: "Optional" });
  const action = async () => {
    const ending = await post("close", { id: event.id, text: note.value });
    const kept = note.value.trim() ? " Your note is kept in History." : "";
    toast(ending ? `Closed the ${event.type}.` : `The ${event.type} had already ended.${kept}`);
  };
  const content = [h("blockquote", "quote", event.text), field("How it ended", note)];
  dialog(`Close this ${event.type}`, content, { label: "Close it", action });
}

/** @param {VaultEvent} event */
function supersede(event) {
  const text = h("textarea", { rows: 3, required: true });
  const action = () => post("replace", { id: event.id, type: event.type, text: text.value });
  const content = [h("blockquote", "quote", event.text), field("What holds instead", text)];
  dialog(`Supersede this ${event.type}`, content, { label: "Supersede", action });
}

/** @param {View} view @param {"" | "decision" | "problem" | "task"} type */
function nothing(view, type) {
  if (isFiltered(view)) return empty("search", "Nothing matches", "Try fewer words, a longer time, or all projects.");
  if (!type) return empty("history", "No history yet", "It fills as you work under `cv run codex` or `cv run claude`.");
  const advice = `Log one from any terminal with \`cv log ${type} TEXT\`. The next agent then knows of it.`;
  return empty(type, type === "decision" ? "No decisions yet" : `No open ${type}s`, advice);
}

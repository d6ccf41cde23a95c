/** The bar of filters, which mean the same on every screen and live in its address. */

import { dialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { capital, sourceName } from "./format.js";
import { icon } from "./icons.js";
import { vault } from "./view.js";
import { button, field, options, toggle } from "./widgets.js";

const CUSTOM = "custom";
const PERIODS = [
  ["", "Any time"],
  ["today", "Today"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
  ["1y", "Last year"],
];

/** @param {View} view @param {string} label */
export function searchBox(view, label, onInput = (/** @type {string} */ q) => view.set({ q })) {
  const input = h("input", { type: "search", placeholder: label, "aria-label": label, value: view.values.q });
  input.spellcheck = false;
  input.addEventListener("input", () => onInput(input.value));
  return h("label", "search", icon("search"), input);
}

/** @param {View} view @param {string} name @param {string} label @param {string[][]} choices */
function choice(view, name, label, choices) {
  const element = h("select", { "aria-label": label }, withChosen(choices, view.values[name]));
  element.addEventListener("change", () => view.set({ [name]: element.value }));
  return element;
}

/** An address may name a value that is not on offer. @param {string[][]} choices */
function withChosen(choices, chosen = "") {
  return options(choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, chosen]], chosen);
}

/** @param {View} view */
export function typeFilter(view) {
  const types = vault.types.map((type) => [type, capital(type)]);
  return choice(view, "type", "Type", [["", "Any type"], ["user,agent", "Messages"], ...types]);
}

/** @param {View} view @param {number} usual */
export function limitFilter(view, usual) {
  const numbers = [...new Set([10, 25, 100, 500, 2000, usual])].sort((a, b) => a - b);
  const choices = numbers.map((n) => [n === usual ? "" : String(n), `Up to ${n}`]);
  return choice(view, "limit", "Count", choices);
}

/** @param {View} view */
export const sourceFilter = (view) => servedChoice(view, "source", "sources", sourceName);

/** @param {View} view */
export const branchFilter = (view) => servedChoice(view, "branch", "branches", String);

/** @param {View} view @param {string} name @param {string} path lists the values @param {(value: string) => string} labelOf */
function servedChoice(view, name, path, labelOf) {
  const any = ["", `Any ${name}`];
  const element = choice(view, name, capital(name), [any]);
  const draw = (/** @type {string[]} */ values) =>
    fill(element, withChosen([any, ...values.map((value) => [value, labelOf(value)])], view.values[name]));
  view.live(() => [path, { project: vault.project }], draw);
  return element;
}

/** @param {View} view */
export function timeFilter(view) {
  const element = h("select", { "aria-label": "Time" });
  const draw = () => {
    const { since = "", until = "" } = view.values;
    const isListed = !until && PERIODS.some(([value]) => value === since);
    const range = [since && `From ${since}`, until && `until ${until}`].filter(Boolean).join(" ");
    const choices = isListed ? PERIODS : [...PERIODS, ["range", capital(range)]];
    fill(element, options([...choices, [CUSTOM, "Dates…"]], isListed ? since : "range"));
  };
  const askDates = () => {
    const since = h("input", { type: "date", value: view.values.since });
    const until = h("input", { type: "date", value: view.values.until });
    const action = () => (view.set({ since: since.value, until: until.value }), draw());
    dialog("Dates", [h("div", "pair", field("From", since), field("Until", until))], { label: "Apply", action });
  };
  element.addEventListener("change", () => {
    if (element.value === CUSTOM) askDates();
    else view.set({ since: element.value, until: "" });
    draw();
  });
  draw();
  return element;
}

/** @param {View} view @param {string} name @param {string} label */
export const flagFilter = (view, name, label) =>
  toggle(label, !!view.values[name], (on) => view.set({ [name]: on ? "1" : "" }));

/** @param {View} view */
export const isFiltered = (view) =>
  ["q", "type", "source", "branch", "since", "until"].some((name) => view.values[name]);

/** @param {View} view @param {number} shown */
export function more(view, shown, label = "Show more") {
  const showMore = button(label, () => view.set({ limit: String(shown * 2) }), { key: "more" });
  return h("div", "more", showMore);
}

import { post } from "../api.js";
import { fill, h, rendered } from "../dom.js";
import { flagFilter, searchBox } from "../filters.js";
import { capital, citation, count, unaccented } from "../format.js";
import { row, sections, typeBadge } from "../rows.js";
import { sessionAddress, vault } from "../view.js";
import { badge, button, card, empty, failure, heading, segments } from "../widgets.js";
import { memoryGraph } from "./graph.js";
import { edit, extract } from "./remembering.js";

/** @typedef {{first: MemoryEntry, second: MemoryEntry, reason: string}} Conflict */
/** @typedef {{entries: MemoryEntry[], conflicts: Conflict[], graph: import("./graph.js").Graph | null, types: string[], notes: string | null, notices: string[]}} Memory */

const SHOWN = 200;

/** @param {View} view */
export function showMemory(view) {
  const about = "What lasts from one tool to the next, each with its evidence";
  /** @type {string[]} */
  let types = [];
  const add = button("Add", () => edit(types), { icon: "add", kind: "primary" });
  add.dataset.new = "";
  const top = heading("Memory", about);
  view.root.append(top);
  if (!view.hasProject("Each project has its own memory. Personal preferences and style apply to all.")) return;
  top.querySelector(".actions")?.append(button("Extract from text", extract), add);
  const [notices, notes] = [h("div", "feed"), h("div", "feed")];
  const draw = (/** @type {Memory} */ memory) => {
    types = memory.types;
    const file = h("span", "muted mono", "memory.md");
    fill(notes, memory.notes && card("Your notes", file, h("div", "padded", rendered(memory.notes))));
    fill(notices, memory.notices.map(failure));
    const typed = unaccented(view.values.q ?? "").split(/\s+/);
    const entries = memory.entries.filter(({ id, type, title, summary, entities, tags, status }) => {
      const text = unaccented([id, type, title, summary, ...entities, ...tags].join(" "));
      const stands = ["accepted", "suggested"].includes(status);
      return (stands || view.values.all) && typed.every((word) => text.includes(word));
    });
    if (!entries.length) {
      const advice =
        "Add a decision, preference or person, or extract some from pasted text. `cv distill` reads whole sessions.";
      return view.values.q
        ? empty("search", "Nothing matches", "Try fewer words.")
        : empty("memory", "No memory yet", advice);
    }
    if (memory.graph) return memoryGraph(memory.graph, new Set(entries.map(({ id }) => id)));
    const byStatus = entries.slice(0, SHOWN).sort((a, b) => rank(a.status) - rank(b.status));
    const drawRow = (/** @type {MemoryEntry} */ entry) => entryRow(entry, types);
    return [
      !view.values.q && memory.conflicts.slice(0, SHOWN).map(conflictCard),
      sections(byStatus, ({ status }) => capital(status), drawRow),
      entries.length > SHOWN &&
        h("p", "notice", `The filter finds ${count(entries.length - SHOWN, "older entry", "older entries")}.`),
    ];
  };
  const feed = view.live(() => ["memory", view.asked], draw);
  const forms = segments("Show", { "": "Entries", graph: "Graph" }, view.values.show ?? "", (show) =>
    view.set({ show }),
  );
  const all = flagFilter(view, "all", "Rejected and replaced too");
  const filters = h("div", "filters", searchBox(view, "Filter by word, entity or tag"), all, forms);
  view.root.append(filters, notices, feed, notes);
  if (view.values.notes && !view.place) view.loaded().then(() => notes.scrollIntoView());
}

/** @param {string} status */
const rank = (status) => ["suggested", "accepted", "replaced", "rejected"].indexOf(status);

/** @param {MemoryEntry} entry */
function described(entry) {
  const cited = entry.event && h("a", { class: "citation", href: sessionAddress(entry.event) }, citation(entry.event));
  const hasOwnTitle = !entry.summary.startsWith(entry.title.replace(/…$/, ""));
  const statement = hasOwnTitle ? entry.title : entry.summary;
  const author = entry.by === "user" ? "you" : entry.by === "wording" ? "its wording" : `the ${entry.by}`;
  return [
    h("div", { class: "statement", tabindex: -1, "data-item": true, "data-key": entry.id }, statement),
    hasOwnTitle && h("div", {}, entry.summary),
    entry.evidence && h("blockquote", "quote", entry.evidence, " ", cited),
    h(
      "div",
      "facts wrapping",
      typeBadge(entry.type),
      entry.personal && badge("personal", "outline"),
      h("span", {}, `By ${author}`),
      entry.confidence < 1 && h("span", {}, `${Math.round(entry.confidence * 100)}% confidence`),
      [...entry.entities, ...entry.tags.map((tag) => `#${tag}`)].map((name) => badge(name)),
    ),
  ];
}

/** @param {MemoryEntry} entry @param {string[]} types */
function entryRow(entry, types) {
  const change = async (/** @type {string} */ name) => {
    const { notice } = await post(`memory/${name}`, { project: vault.project, id: entry.id });
    if (notice) throw new Error(notice);
  };
  const act = (/** @type {string} */ name, kind = "quiet") =>
    button(capital(name), () => change(name), { kind, key: `${name} ${entry.id}` });
  const actions = [
    button("Edit", () => edit(types, entry), { kind: "quiet", key: `edit ${entry.id}` }),
    entry.status !== "rejected" && act("reject"),
    entry.status !== "accepted" && act("accept", ""),
  ];
  return row(described(entry), { kind: "plain entry", actions });
}

/** @param {Conflict} conflict */
function conflictCard({ first, second, reason }) {
  /** @param {MemoryEntry} kept @param {MemoryEntry} other */
  const settle = (kept, other, both = false) =>
    post("memory/settle", { project: vault.project, id: kept.id, other: other.id, both });
  /** @param {MemoryEntry} kept @param {MemoryEntry} other */
  const side = (kept, other) => {
    const keep = button("Keep this one", () => settle(kept, other), { icon: "check" });
    return h("div", "stack", h("div", "body", described(kept)), keep);
  };
  const both = button("Both are true", () => settle(first, second, true));
  const sides = h("div", "pair padded", side(first, second), side(second, first));
  const element = card("Conflict to settle", [h("span", "muted", capital(reason)), both], sides);
  element.classList.add("conflict");
  return element;
}

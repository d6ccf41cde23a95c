/** The dialogs that write to memory. */

import { follow, post } from "../api.js";
import { dialog } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { capital, count, writtenBy } from "../format.js";
import { vault } from "../view.js";
import { field, options, remark, toast, toggle, words } from "../widgets.js";

/** @param {string[]} types @param {MemoryEntry} [entry] none for a new one */
export function edit(types, entry) {
  const choices = types.map((name) => [name, capital(name)]);
  const type = h("select", {}, options(choices, entry?.type ?? "decision"));
  const summary = h("textarea", { rows: 3, required: true }, entry?.summary);
  const title = h("input", { value: entry?.title, placeholder: "Optional" });
  const entities = h("input", { value: entry?.entities.join(", "), placeholder: "Postgres, billing" });
  const tags = h("input", { value: entry?.tags.join(", ") });
  let personal = false;
  const action = () => {
    const typed = Object.entries({ type, summary, title, entities, tags }).map(([name, input]) => [name, input.value]);
    return post("memory/save", { ...Object.fromEntries(typed), project: vault.project, id: entry?.id, personal });
  };
  const content = [
    field("What to remember", summary),
    h("div", "pair", field("Type", type), field("Title", title)),
    h("div", "pair", field("Entities", entities), field("Tags", tags)),
    !entry && toggle("Personal: a preference or style for every project", false, (on) => (personal = on)),
  ];
  dialog(entry ? "Edit this entry" : "Add to memory", content, { label: "Save", action });
}

export function extract() {
  const text = h("textarea", { rows: 10, required: true, placeholder: "A chat, meeting notes, a design document…" });
  const progress = remark("The text is kept as evidence. What is found waits for you to accept it.");
  const closed = new AbortController();
  const tell = (/** @type {string} */ step) => fill(progress, `${capital(step)}…`);
  const action = async () => {
    /** @type {{entries: MemoryEntry[], written_by: string, notices: string[]}} */
    const found = await follow("memory/extract", { project: vault.project, text: text.value }, tell, closed.signal);
    toast(`Found ${count(found.entries.length, "new entry", "new entries")}. ${writtenBy(found.written_by)}.`);
    for (const notice of found.notices) toast(words(notice));
  };
  const opened = dialog("Extract from text", [field("Text", text), progress], { label: "Extract", action });
  opened.addEventListener("close", () => closed.abort());
}

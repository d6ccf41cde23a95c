import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { capital, count } from "../format.js";
import { titleOf } from "../rows.js";
import { Transcript } from "../transcript.js";
import { address, sessionAddress, vault } from "../view.js";
import { badge, button, field, form, heading, segments, submit, toast } from "../widgets.js";

/** @import { OpenedSession } from "../types.js" */
/** @import { View } from "../view.js" */

const TYPES = ["note", "decision", "problem", "task", "user", "agent"];
const PURPOSE = "Write down a meeting, or a conversation with a tool that cv cannot read";

/** Until the first entry. Not in the address, since the browser's history would keep it unmasked. */
let named = /** @type {{title: string, source: string} | null} */ (null);
/** What was typed and not added, by recording, for whoever comes back from another screen. @type {Map<string, string>} */
const drafts = new Map();

/** @param {View} view */
export function showRecorder(view) {
  if ((view.values.started && named) || view.values.id) return record(view);
  view.root.append(heading("Recorder", PURPOSE));
  if (!view.hasProject("A recording belongs to one project.")) return undefined;
  const title = h("input", { placeholder: "The first thing said, if you leave it empty", "data-new": true });
  const source = h("input", { placeholder: "Such as cursor or human" });
  const start = () => {
    named = { title: title.value, source: source.value };
    location.hash = address("recorder", { started: Date.now() });
  };
  const footer = h(
    "div",
    "spread",
    h("span", "muted", "Each entry is saved as you add it."),
    submit("Start recording"),
  );
  const fields = h("div", "pair", field("Title", title), field("Source", source));
  return view.root.append(form("card padded stack", start, fields, footer));
}

/** @param {View} view */
function record(view) {
  let type = "note";
  /** @type {Transcript | undefined} */
  let transcript;
  const top = h("div");
  const text = h("textarea", { rows: 3, required: true, "aria-label": "Entry", "data-new": true });
  text.placeholder = "What was said or decided. Ctrl-Enter adds it.";
  const draftKey = () => view.values.id || "";
  text.value = drafts.get(draftKey()) ?? "";
  view.signal.addEventListener("abort", () => drafts.set(draftKey(), text.value));
  const add = async () => {
    const { id } = view.values;
    const sent = text.value;
    if (!sent.trim()) throw new Error("Type an entry first.");
    const added = await post("record", { project: vault.project, id, ...(id ? {} : named), type, text: sent });
    if (!added.saved) throw new Error("Nothing was saved: the vault never captures its own briefs.");
    if (text.value.startsWith(sent)) text.value = text.value.slice(sent.length);
    text.focus();
    named = null;
    drafts.delete("");
    view.set({ id: added.id, started: "" });
  };
  addEventListener("beforeunload", (event) => text.value.trim() && event.preventDefault(), { signal: view.signal });
  const finish = async () => {
    if (text.value.trim()) await add();
    toast(view.values.id ? "The recording is saved." : "Nothing was recorded.");
    location.hash = view.values.id ? sessionAddress(view.values.id) : address("recorder");
  };
  const draw = (/** @type {OpenedSession | null} */ opened) => {
    const title = opened ? titleOf(opened.session) : named?.title || "New recording";
    const state = h(
      "div",
      "facts",
      badge("recording", "bad"),
      `${count(opened?.session.event_count ?? 0, "entry", "entries")} saved`,
    );
    fill(top, heading(title, state, button("Finish", finish, { icon: "check", key: "finish" })));
    if (!opened) return null;
    transcript ??= new Transcript(view, opened);
    transcript.resize(opened.session.event_count);
    return transcript.element.isConnected ? undefined : transcript.element;
  };
  const types = segments(
    "Type",
    TYPES.map((name) => [name, capital(name)]),
    type,
    (chosen) => (type = chosen),
  );
  const saved = view.live(() => (view.values.id ? ["session", { id: view.values.id }] : null), draw);
  view.root.append(top, saved, form("card padded stack composer", add, text, h("div", "spread", types, submit("Add"))));
  text.focus();
}

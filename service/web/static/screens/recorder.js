import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { titleOf } from "../rows.js";
import { Transcript } from "../transcript.js";
import { sessionAddress, vault } from "../view.js";
import { badge, button, field, form, heading, segments, submit, toast } from "../widgets.js";

/** @import { OpenedSession } from "../types.js" */
/** @import { View } from "../view.js" */
/** @typedef {{project: string, id: string, title: string, source: string, type: string, draft: string}} Recording */

const TYPES = { note: "Note", decision: "Decision", problem: "Problem", task: "Task", user: "User", agent: "Agent" };
const PURPOSE = "Write down a meeting, or a conversation with a tool that cv cannot read";

/**
 * They wait here while the user looks at other screens. Their text is not yet masked, so it stays out of the address
 * and of the browser's storage. One gets its id with its first entry.
 * @type {Set<Recording>}
 */
const unfinished = new Set();
addEventListener("beforeunload", (event) => {
  if ([...unfinished].some(({ draft }) => draft.trim())) event.preventDefault();
});

/** @param {View} view */
export function showRecorder(view) {
  fill(view.root, heading("Recorder", PURPOSE));
  if (!view.hasProject("A recording belongs to one project.")) return;
  const { id = "" } = view.values;
  const fresh = { project: vault.project, id, title: "", source: "", type: "note", draft: "" };
  const resumed = [...unfinished].find((each) => (id ? each.id === id : each.project === vault.project));
  if (resumed || id) return record(view, resumed ?? fresh);
  const title = h("input", { placeholder: "The first thing said, if you leave it empty", "data-new": true });
  const source = h("input", { placeholder: "Such as cursor or human" });
  const start = () => record(view, { ...fresh, title: title.value, source: source.value });
  const fields = h("div", "pair", field("Title", title), field("Source", source));
  const footer = [h("span", "muted", "Each entry is saved as you add it."), submit("Start recording")];
  view.root.append(form("card padded stack", start, fields, h("div", "spread", footer)));
}

/** @param {View} view @param {Recording} recording */
function record(view, recording) {
  unfinished.add(recording);
  view.note({ id: recording.id });
  const text = h("textarea", { rows: 3, required: true, "aria-label": "Entry", "data-new": true }, recording.draft);
  text.placeholder = "What was said or decided. Ctrl-Enter adds it.";
  text.addEventListener("input", () => (recording.draft = text.value));

  const add = async () => {
    const { draft, ...values } = recording;
    if (!draft.trim()) throw new Error("Type an entry first.");
    const added = await post("record", { ...values, text: draft });
    if (!added.saved) throw new Error("Nothing was saved: the vault never captures its own briefs.");
    recording.id = added.id;
    if (recording.draft.startsWith(draft)) text.value = recording.draft = recording.draft.slice(draft.length);
    if (view.signal.aborted) return;
    text.focus();
    view.set({ id: added.id });
  };
  const finish = async () => {
    if (recording.draft.trim()) await add();
    unfinished.delete(recording);
    toast(recording.id ? "The recording is saved." : "Nothing was recorded.");
    if (recording.id) location.replace(sessionAddress(recording.id));
    else showRecorder(view);
  };

  const top = h("div");
  const showTop = (/** @type {string} */ title, /** @type {number} */ entries) => {
    const state = h("div", "facts", badge("recording", "bad"), `${count(entries, "entry", "entries")} saved`);
    fill(top, heading(title, state, button("Finish", finish, { icon: "check", key: "finish" })));
  };
  /** @type {Transcript | undefined} */
  let transcript;
  const draw = (/** @type {OpenedSession | null} */ opened) => {
    if (!opened) return null;
    showTop(titleOf(opened.session), opened.session.event_count);
    transcript ??= new Transcript(view, opened);
    transcript.resize(opened.session.event_count);
    return transcript.element.isConnected ? undefined : transcript.element;
  };
  showTop(recording.title || "New recording", 0);
  const saved = view.live(() => (recording.id ? ["session", { id: recording.id }] : null), draw);
  const types = segments("Type", TYPES, recording.type, (chosen) => (recording.type = chosen));
  fill(view.root, top, saved, form("card padded stack composer", add, text, h("div", "spread", types, submit("Add"))));
  text.focus();
}

import { get, post } from "../api.js";
import { dialog } from "../dialogs.js";
import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { facts, titleOf } from "../rows.js";
import { Transcript } from "../transcript.js";
import { sessionAddress, vault } from "../view.js";
import { badge, button, field, form, heading, remark, segments, submit, toast } from "../widgets.js";

/**
 * @typedef {object} Recording
 * @property {string} project
 * @property {string} id
 * @property {string} title
 * @property {string} source
 * @property {string} type
 * @property {HTMLTextAreaElement} text the draft, which keeps its caret
 * @property {Promise<unknown>} saving each save waits for the one before it
 */

const TYPES = { note: "Note", decision: "Decision", problem: "Problem", task: "Task", user: "User", agent: "Agent" };
const PURPOSE = "Write down a meeting, or a conversation with a tool that cv cannot read";

/**
 * They wait here while the user looks at other screens. Their text is not yet masked, so it stays out of the address
 * and of the browser's storage. One gets its id with its first entry.
 * @type {Set<Recording>}
 */
const unfinished = new Set();
addEventListener("beforeunload", (event) => {
  if ([...unfinished].some(({ text }) => text.value.trim())) event.preventDefault();
});

/** @param {View} view */
export function showRecorder(view) {
  fill(view.root, heading("Recorder", PURPOSE));
  if (!view.hasProject("A recording belongs to one project.")) return;
  const { id = "" } = view.values;
  const text = h("textarea", { rows: 3, required: true, "aria-label": "Entry", "data-new": true });
  text.placeholder = "What was said or decided. Ctrl-Enter adds it.";
  const fresh = { project: vault.project, id, title: "", source: "", type: "note", text, saving: Promise.resolve() };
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
  const { text } = recording;

  const saveDraft = async () => {
    const [{ project, id, title, source, type }, draft] = [recording, text.value];
    if (!draft.trim()) return;
    const added = await post("record", { project, id, title, source, type, text: draft });
    if (!added.saved) throw new Error("Nothing was saved: the vault never captures its own briefs.");
    recording.id = added.id;
    if (text.value.startsWith(draft)) text.value = text.value.slice(draft.length);
  };
  const saveInTurn = () => (recording.saving = recording.saving.then(saveDraft, saveDraft));
  const add = async () => {
    if (!text.value.trim()) throw new Error("Type an entry first.");
    await saveInTurn();
    if (view.signal.aborted) return;
    text.focus();
    view.set({ id: recording.id });
  };
  const startAnew = () => {
    unfinished.delete(recording);
    view.note({ id: "" });
    showRecorder(view);
  };
  const finish = async () => {
    await saveInTurn();
    if (!recording.id) {
      toast("Nothing was recorded.");
      return startAnew();
    }
    await get("session", { id: recording.id }); // it may have been forgotten meanwhile
    unfinished.delete(recording);
    toast("The recording is saved.");
    location.replace(sessionAddress(recording.id));
  };
  const discard = () => {
    const about = remark("The recording ends, and what you have not added is dropped. Saved entries stay.");
    dialog("Discard the draft?", [about], { label: "Discard", kind: "danger", action: startAnew });
  };

  const top = h("div");
  const showTop = (/** @type {string} */ title, /** @type {number} */ entries) => {
    const state = facts(badge("recording", "bad"), `${count(entries, "entry", "entries")} saved`);
    const discarding = button("Discard", discard, { key: "discard" });
    fill(top, heading(title, state, discarding, button("Finish", finish, { icon: "check", key: "finish" })));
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

/** What can be done with a session or an event: link, move, export, copy and forget. */

import { download, get, post } from "./api.js";
import { dialog, exportChooser } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { count, sourceName, when } from "./format.js";
import { titleOf } from "./rows.js";
import { address, EVERY_PROJECT, sessionAddress, vault } from "./view.js";
import { copy, field, iconButton, options, remark, toast, toastNotices } from "./widgets.js";

/** @param {() => Values} values which sessions */
export function exportButton(values) {
  const formats = { markdown: "Markdown, to read", json: "JSON, for programs", zip: "ZIP, to import elsewhere" };
  return exportChooser("Export as", formats, (format) => download("export", { ...values(), limit: 0, format }));
}

/** @param {VaultEvent} event */
export function copyButton(event) {
  return iconButton("Copy", "copy", async () => copy(await wholeText(event)), `copy ${event.id}`);
}

/** @param {VaultEvent} event @returns {Promise<string>} */
export async function wholeText(event) {
  return event.clipped ? (await get("event", { id: event.id })).text : event.text;
}

/** @param {Session} session */
export async function link(session) {
  const others = h("select", { size: 7 });
  const filter = h("input", { placeholder: "Words of its title" });
  const list = async () => {
    const q = filter.value;
    /** @type {{sessions: Session[]}} */
    const { sessions } = await get("sessions", { project: q ? "" : session.project, q });
    const choices = sessions
      .filter(({ id }) => id !== session.id)
      .map((each) => [each.id, `${titleOf(each)} (${sourceName(each.source)}, ${when(each.ended_at)})`]);
    if (q !== filter.value) return;
    fill(others, options(choices));
    others.selectedIndex = 0;
  };
  let listing = list();
  filter.addEventListener("input", () => (listing = list()));
  await listing;
  const relationship = h("input", { value: "related" });
  const action = async () => {
    // Enter may come before the list has caught up with what was typed.
    for (let awaited; awaited !== listing;) await (awaited = listing);
    if (!others.value) throw new Error("No other session matches. Try fewer words.");
    await post("link", { from: session.id, to: others.value, relationship: relationship.value });
  };
  const fields = [field("Find", filter), field("Session", others), field("Relationship", relationship)];
  dialog("Link to another session", fields, { label: "Link", action });
}

/** @param {Session} session */
export function move(session) {
  const others = vault.projects.filter(({ name }) => name !== session.project);
  const target = h("select", { required: true }, options(others.map(({ id, name }) => [id, name])));
  const action = async () => {
    await post("move", { id: session.id, to: target.value });
    toast(`Moved to ${target.selectedOptions[0]?.text}.`);
    if (vault.project !== EVERY_PROJECT) location.replace(sessionAddress(session.id, { project: target.value }));
  };
  const content = [remark("Its sub-agents go with it, and later turns follow."), field("To", target)];
  dialog("Move this session", content, { label: "Move", action });
}

/** @param {Session | VaultEvent} item */
export function forget(item) {
  const isSession = "event_count" in item;
  const what = isSession ? `${titleOf(item)} (${count(item.event_count, "event")}, and its sub-agents)` : item.text;
  const action = async () => {
    /** @type {string[]} */
    const notices = await post("forget", { id: item.id });
    vault.written.clear();
    if (isSession) location.replace(address("sessions"));
    else if (location.hash.includes(item.id)) location.replace(sessionAddress(item.session));
    toast("Forgotten.");
    toastNotices(notices);
  };
  const warning =
    "It is erased from all that cv keeps, and no import or restore brings it back. The index, caches, exports and " +
    "logs are cleared too. Your agents' own transcripts are not changed.";
  const content = [h("blockquote", "quote", what.slice(0, 300)), remark(warning)];
  const question = `Forget this ${isSession ? "session" : "event"}?`;
  dialog(question, content, { label: "Forget for good", kind: "danger", action });
}

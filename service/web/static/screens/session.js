import { post } from "../api.js";
import { exportButton, forget, link, move } from "../curating.js";
import { fill, h } from "../dom.js";
import { capital, count, duration, moment } from "../format.js";
import { titleOf } from "../rows.js";
import { Transcript } from "../transcript.js";
import { address, sessionAddress, vault } from "../view.js";
import { badge, button, heading, linkButton, source, toggle } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { OpenedSession, Session } from "../types.js" */
/** @import { View } from "../view.js" */

/** @param {View} view */
export function showSession(view) {
  /** @type {Transcript | undefined} */
  let transcript;
  let events = 0;
  const [top, related, prompts] = [h("div"), h("div"), h("ol", "prompts")];
  const reading = h("div", `reading ${view.values.brief ? "messages-only" : ""}`);
  const onlyMessages = toggle("Messages only", !!view.values.brief, (on) => {
    reading.classList.toggle("messages-only", on);
    view.note({ brief: on ? "1" : "" });
  });
  const toEnd = button("Go to the end", () => transcript?.reveal(events - 1, false), { kind: "quiet" });
  const outline = h("aside", "outline", h("div", "spread", onlyMessages, toEnd), related, prompts);
  let listedPrompts = "";

  const draw = (/** @type {OpenedSession} */ opened) => {
    events = opened.session.event_count;
    document.title = `${titleOf(opened.session)} · ContextVault`;
    fill(top, header(opened.session));
    fill(related, relations(opened));
    if (listedPrompts !== (listedPrompts = JSON.stringify(opened.prompts))) {
      const listed = opened.prompts.map(([, at, text]) =>
        button(text, () => transcript?.reveal(at), { key: `at ${at}` }),
      );
      fill(prompts, ...listed.map((each) => h("li", {}, each)));
    }
    if (!transcript) {
      transcript = new Transcript(view, opened);
      reading.append(transcript.element, outline);
      if (opened.at !== null) transcript.reveal(opened.at);
    }
    transcript.resize(events);
    return reading.isConnected ? undefined : [top, reading];
  };
  view.root.append(view.live(() => ["session", { id: view.part }], draw));
  const onFind = (/** @type {KeyboardEvent} */ event) =>
    event.key === "f" && (event.ctrlKey || event.metaKey) && transcript?.loadAll();
  addEventListener("keydown", onFind, { signal: view.signal });
}

/** @param {Session} session */
function header(session) {
  const project = vault.projects.find(({ name }) => name === session.project)?.id;
  const facts = [
    source(session.source),
    h("a", { href: address("sessions", { project }) }, session.project),
    h("span", {}, moment(session.started_at)),
    h("span", {}, `${count(session.event_count, "event")} in ${duration(session.started_at, session.ended_at)}`),
    [session.model, session.git_branch].map((text) => text && h("span", "mono", text)),
    session.kind !== "main" && badge(session.kind),
    /^https?:\/\//i.test(session.url ?? "") &&
      h("a", { href: session.url, target: "_blank", rel: "noreferrer noopener", title: session.url }, "Original chat"),
  ];
  return heading(
    titleOf(session),
    h("div", "facts", facts),
    button("Link", () => link(session), { icon: "link", kind: "quiet", bare: true, key: "link" }),
    button("Move", () => move(session), { icon: "move", kind: "quiet", bare: true, key: "move" }),
    button("Forget", () => forget(session), { icon: "forget", kind: "quiet", bare: true, key: "forget" }),
    exportButton(() => ({ id: session.id })),
    linkButton("Prepare", address("prepare", { project, session: session.id }), "primary"),
  );
}

/** @param {OpenedSession} opened */
function relations({ session, links, children, related }) {
  /** @param {string} label @param {string} id @param {Session | undefined} other @param {Child} [action] */
  const line = (label, id, other, action) => {
    const name = other
      ? h("a", { href: sessionAddress(id) }, titleOf(other))
      : h("span", {}, `${id} (not in the vault)`);
    return h("li", {}, h("div", {}, h("div", "muted", capital(label)), name), action);
  };
  const linked = links.map((each) => {
    const isOutward = each.from === session.id;
    const id = isOutward ? each.to : each.from;
    const unlink = () => post("link", { ...each, remove: true });
    const inward = each.relationship === "handed off to" ? "took over from" : `linked from (${each.relationship})`;
    const action = related[id] && button("Unlink", unlink, { icon: "close", kind: "quiet", bare: true });
    return line(isOutward ? each.relationship : inward, id, related[id], action);
  });
  const parent = session.parent && line(`${session.kind} of`, session.parent, related[session.parent]);
  return h("ul", "related", parent, linked, ...children.map((child) => line(child.kind, child.id, child)));
}

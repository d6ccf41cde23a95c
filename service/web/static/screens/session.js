import { post } from "../api.js";
import { exportButton, forget, link, move } from "../curating.js";
import { fill, h } from "../dom.js";
import { finder } from "../finder.js";
import { capital, count, duration, moment } from "../format.js";
import { anyWord, densest } from "../matches.js";
import { facts, titleOf } from "../rows.js";
import { Transcript } from "../transcript.js";
import { address, sessionAddress, vault } from "../view.js";
import { badge, button, heading, iconButton, linkButton, source, toggle } from "../widgets.js";

/** @param {View} view */
export function showSession(view) {
  /** @type {Transcript | undefined} */
  let transcript;
  /** @type {number[]} */
  let promptPositions = [];
  const [top, related, prompts] = [h("div"), h("div"), h("ol", "prompts")];
  const reading = h("div", `reading ${view.values.brief ? "messages-only" : ""}`);
  const onlyMessages = toggle("Messages only", !!view.values.brief, (on) => {
    reading.classList.toggle("messages-only", on);
    view.note({ brief: on ? "1" : "" });
  });
  const toEnd = button("Go to the end", () => transcript?.revealEnd(), { kind: "quiet" });
  const outline = h("aside", "outline", h("div", "spread", onlyMessages, toEnd), related, prompts);
  let listedPrompts = "";

  const draw = (/** @type {OpenedSession} */ opened) => {
    promptPositions = opened.prompts.map(([, at]) => at);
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
      reading.append(h("div", {}, finder(view, transcript), transcript.element), outline);
      arrive(view, transcript, opened.at);
    }
    transcript.resize(opened.session.event_count);
    return reading.isConnected ? undefined : [top, reading];
  };
  view.root.append(view.live(() => ["session", { id: view.part }], draw));
  const follow = () => {
    const position = transcript?.position() ?? 0;
    const reached = promptPositions.findLastIndex((at) => at <= position);
    markPrompt(prompts, reached);
  };
  document.querySelector("main")?.addEventListener("scroll", follow, { signal: view.signal, passive: true });
}

/** Goes to where the reader left, or else to the event or the match that the address names.
 * @param {View} view @param {Transcript} transcript @param {number | null} at */
function arrive(view, transcript, at) {
  const [left, mark] = [view.place?.reading, view.values.mark?.trim()];
  if (mark) transcript.look(anyWord(mark));
  if (left) view.reading = () => left;
  view.whileLoading(async () => {
    if (left && view.place?.top) await transcript.resume(left);
    else if (at !== null && mark) (await transcript.showMatch(at, densest))?.focus({ preventScroll: true });
    else if (at !== null) await transcript.reveal(at);
    view.reading = () => transcript.reading();
  });
}

/** @param {HTMLElement} prompts @param {number} number */
function markPrompt(prompts, number) {
  const [marked, reached] = [prompts.querySelector("[aria-current]"), prompts.children[number]];
  if (marked === reached) return;
  marked?.removeAttribute("aria-current");
  if (!reached) return;
  reached.ariaCurrent = "location";
  const [inner, outer] = [reached.getBoundingClientRect(), prompts.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.bottom)
    prompts.scrollTop += inner.top - outer.top - outer.height / 2;
}

/** @param {Session} session */
function header(session) {
  const project = vault.projects.find(({ name }) => name === session.project)?.id;
  const about = [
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
    facts(about),
    iconButton("Link", "link", () => link(session), "link"),
    iconButton("Move", "move", () => move(session), "move"),
    iconButton("Forget", "forget", () => forget(session), "forget"),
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
    const action = related[id] && iconButton("Unlink", "close", unlink);
    return line(isOutward ? each.relationship : inward, id, related[id], action);
  });
  const parent = session.parent && line(`${session.kind} of`, session.parent, related[session.parent]);
  return h("ul", "related", parent, linked, ...children.map((child) => line(child.kind, child.id, child)));
}

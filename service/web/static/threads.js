/** A thread as a line of a list, and what can be done with one. */

import { post } from "./api.js";
import { dialog } from "./dialogs.js";
import { fill, h } from "./dom.js";
import { moment } from "./format.js";
import { itemLink, projectIfAll, row } from "./rows.js";
import { address } from "./view.js";
import { badge, button, field, iconButton, remark, source, time, toast, words } from "./widgets.js";

/** @typedef {{text: string, notices: string[], question: string, digest: string, done?: string}} Review */

/** @param {string} id of any of its sessions */
export const threadAddress = (id) => address("", { thread: id });

/** @param {Thread} thread */
export function threadRow(thread) {
  const link = itemLink("title", thread.id, threadAddress(thread.id), thread.title);
  const asked = thread.last_request?.replace(/\.$/, "") === thread.title ? null : thread.last_request;
  const request = asked && h("div", "muted clipped", asked);
  const body = [link, request, threadFacts(thread)];
  return row(body, { kind: "thread", actions: threadActions(thread), stamp: time(thread.last_active) });
}

/** @param {Thread} thread */
export function threadFacts(thread) {
  return h(
    "div",
    "facts wrapping",
    stateBadge(thread),
    thread.shared_by.map((name) => badge(`shared by ${name}`, "outline")),
    thread.agents.map((agent, number) => [number > 0 && h("span", {}, "→"), source(agent)]),
    projectIfAll(thread.project),
    thread.branch && h("span", "mono clipped", thread.branch),
    thread.other_machine && h("span", {}, `on ${thread.other_machine}`),
  );
}

/** @param {Thread} thread */
function stateBadge({ state, is_held, resets_at }) {
  if (state !== "limit") return state !== "finished" && badge(state, state === "running" ? "good" : "");
  if (is_held) return badge(resets_at ? `limit until ${moment(resets_at)}` : "stopped on a limit", "bad");
  return badge(resets_at ? "limit, since reset" : "stopped on a limit");
}

/** @param {Thread} thread */
export function threadActions(thread) {
  const { id, agents } = thread;
  const share = () => reviewed("Share this thread", "Share", "share", { id, project: thread.project_id });
  const copyCommand = async () => {
    await navigator.clipboard.writeText(`cv continue ${id}`);
    toast(words(`Copied. Run \`cv continue ${id}\` in a terminal.`));
  };
  return [
    iconButton("Rename", "edit", () => rename(thread), `rename ${id}`),
    agents.length > 0 && iconButton("Share", "upload", share, `share ${id}`),
    button("Continue", copyCommand, { icon: "copy", key: `continue ${id}` }),
  ];
}

/** @param {Thread} thread */
function rename({ id, title, project_id }) {
  const typed = h("input", { required: true, value: title });
  const action = () => post("thread/rename", { id, project: project_id, title: typed.value });
  dialog("Rename this thread", [field("Title", typed)], { label: "Rename", action });
  typed.select();
}

/**
 * Shows what the command would show, and asks its question. The answer holds only for what was shown.
 * @param {string} title @param {string} label @param {string} path @param {{id: string, project: string}} values
 */
export async function reviewed(title, label, path, values) {
  /** @type {Review} */
  let review = await post(path, values);
  const content = h("div", "stack");
  const show = () => {
    const striking = `To strike lines first, run \`cv share --edit ${values.id}\`.`;
    fill(
      content,
      review.text && h("pre", { class: "output review", tabindex: 0, "aria-label": "What leaves" }, review.text),
      [...review.notices, ...(review.text ? [striking] : [])].map(remark),
      h("p", {}, h("strong", {}, review.question)),
    );
  };
  const action = async () => {
    review = await post(path, { ...values, agreed: review.digest });
    if (review.done) return toast(review.done);
    show();
    throw new Error("It has changed since you read it, so nothing was sent. Read it again.");
  };
  show();
  return dialog(title, [content], { label, action });
}

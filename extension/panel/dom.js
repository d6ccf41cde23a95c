// Building the panel. Captured text only ever becomes text nodes.

import { describe } from "../messaging.js";
import { SITES } from "../sites.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} properties A string is the class.
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[NoInfer<Tag>]}
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === "string" ? { className: properties } : properties);
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/** @param {string} id */
export function part(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * It is disabled while it works, and a failure is shown.
 * @param {Child} label
 * @param {() => unknown} run
 */
export function button(label, run, className = "") {
  const element = make("button", { type: "button", className }, label);
  element.addEventListener("click", async () => {
    if (element.ariaDisabled) return;
    element.ariaDisabled = "true";
    await attempt(run);
    element.ariaDisabled = null;
  });
  return element;
}

/** @param {Child[]} children */
export function alertBox(...children) {
  return make("div", { className: "alert", role: "alert" }, ...children);
}

/** @param {() => unknown} run */
export async function attempt(run) {
  try {
    await run();
  } catch (error) {
    say(describe(error).error, "error");
  }
}

/** Words of cv's own, in which `commands` stand in backticks. @param {string} text */
export function worded(text) {
  return text.split("`").map((piece, at) => (at % 2 ? make("code", {}, piece) : piece));
}

/** @param {string} text @param {"done" | "busy" | "warning" | "error"} [tone] */
export function say(text, tone = "done") {
  const dismiss = button("×", () => say(""), "plain");
  dismiss.ariaLabel = "Dismiss";
  part("status").className = tone;
  fill(part("status"), ...(text ? [make("p", {}, ...worded(text)), dismiss] : []));
}

/** @param {Listed} session */
export function facts(session) {
  const source = (session.is_chat && SITES.find((site) => site.name === session.source)?.title) || session.source;
  const time = new Date(session.ended_at);
  const year = time.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const day = time.toLocaleDateString(undefined, { day: "numeric", month: "short", year });
  return `${source} · ${session.project} · ${day}`;
}

/** Tells the panel's parts that the vault has changed. */
export function refresh() {
  dispatchEvent(new Event("refresh"));
}

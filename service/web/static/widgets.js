/** The small parts that every screen is made of. */

import { h, styled } from "./dom.js";
import { moment, sourceColour, sourceName, when } from "./format.js";
import { icon } from "./icons.js";

const TOAST_MS = 4000;
export const toasts = h("div", { class: "toasts", role: "status" });

/** A message in which `commands` stand between backticks. @param {string} text */
export function words(text) {
  return text.split("`").map((piece, number) => (number % 2 ? h("code", {}, piece) : piece));
}

/** @param {unknown} error */
const reason = (error) => words(error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const failure = (error) => h("p", { class: "notice bad", role: "alert" }, reason(error));

/** @param {Child} text */
export function toast(text, failed = false) {
  const element = h("div", `toast ${failed ? "failed" : ""}`, text);
  element.addEventListener("click", () => element.remove());
  toasts.append(element);
  setTimeout(() => element.remove(), TOAST_MS * (failed ? 3 : 1));
}

/** @param {string[]} notices */
export function toastNotices(notices) {
  for (const notice of notices) toast(words(notice), true);
}

/**
 * It is busy while its action runs, and a failure shows as a toast.
 * @param {string} label @param {() => unknown} action @param {{icon?: IconName, kind?: string, key?: string}} [look]
 */
export function button(label, action, look = {}) {
  const attributes = { type: "button", class: look.kind, "data-key": look.key };
  const element = h("button", attributes, look.icon && icon(look.icon), label);
  element.addEventListener("click", () => whileBusy(element, action).catch((error) => toast(reason(error), true)));
  return element;
}

/** @param {string} label @param {IconName} picture @param {() => unknown} action @param {string} [key] */
export const iconButton = (label, picture, action, key) =>
  Object.assign(button("", action, { icon: picture, kind: "quiet", key }), { ariaLabel: label, title: label });

/** @param {string} label @param {string} href */
export const linkButton = (label, href, kind = "") => h("a", { class: `button ${kind}`, href }, label);

/** @param {HTMLElement} element @param {() => unknown} action */
async function whileBusy(element, action) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await action();
  } finally {
    element.ariaBusy = "false";
  }
}

/** Enter submits it, or Ctrl-Enter in a text area.
 * @param {string} className @param {() => unknown} action @param {Child[]} children */
export function form(className, action, ...children) {
  const problem = h("p", { class: "error", role: "alert" });
  const element = h("form", className, children, problem);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    problem.replaceChildren();
    const submitter = /** @type {HTMLElement} */ (element.querySelector("[type=submit]") ?? element);
    whileBusy(submitter, action).catch((error) => problem.replaceChildren(...reason(error)));
  });
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    element.requestSubmit();
  });
  return element;
}

/** @param {string} label */
export const submit = (label, kind = "primary") => h("button", { type: "submit", class: kind }, label);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", "field", h("span", {}, label), control);

/** @param {string[][]} choices values and labels @param {string} [chosen] */
export const options = (choices, chosen) =>
  choices.map(([value, label]) => new Option(label, value, false, value === chosen));

/** @param {string} label @param {boolean} checked @param {(checked: boolean) => void} onChange */
export function toggle(label, checked, onChange) {
  const box = h("input", { type: "checkbox", checked });
  box.addEventListener("change", () => onChange(box.checked));
  return h("label", "toggle", box, label);
}

/** @param {string} label @param {Record<string, string>} choices values and labels @param {string} chosen
 * @param {(value: string) => void} onChange */
export function segments(label, choices, chosen, onChange) {
  const listed = Object.entries(choices).map(([value, text]) => {
    const radio = { type: "radio", name: label, checked: value === chosen, onchange: () => onChange(value) };
    return h("label", {}, h("input", radio), h("span", {}, text));
  });
  return h("div", { class: "segments", role: "radiogroup", "aria-label": label }, listed);
}

/** @param {string} title @param {Child} explanation @param {Child[]} actions */
export function heading(title, explanation, ...actions) {
  const text = h("div", "titles", h("h1", {}, title), explanation && h("div", "muted", explanation));
  return h("header", "heading", text, h("div", "actions", actions));
}

/** @param {string} title @param {Child} aside @param {Child[]} children */
export function card(title, aside, ...children) {
  const top = h("header", {}, h("h2", {}, title), h("div", "actions", aside));
  return h("section", { class: "card", "aria-label": title }, top, children);
}

/** @param {IconName} picture @param {string} title @param {string} advice @param {Child[]} actions */
export function empty(picture, title, advice, ...actions) {
  return h("div", "empty", icon(picture), h("h2", {}, title), h("p", {}, words(advice)), h("div", "actions", actions));
}

/** @param {Record<string, number | string>} labelled */
export function figures(labelled) {
  const each = Object.entries(labelled).map(([label, figure]) =>
    h("div", {}, h("strong", {}, figure.toLocaleString()), label),
  );
  return h("div", "figures", each);
}

/** @param {string} text */
export const remark = (text) => h("p", "muted", words(text));

/** A remark inside a card. @param {string} text */
export const hint = (text) => h("p", "hint", words(text));

/** @param {string} text */
export const badge = (text, tone = "") => h("span", `badge ${tone}`, text);

/** @param {string} name */
export const source = (name) => styled(h("span", "source", sourceName(name)), { "--source": sourceColour(name) });

/** @param {string} stored */
export const time = (stored, shown = when(stored)) => h("time", { datetime: stored, title: moment(stored) }, shown);

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text);
  toast("Copied.");
}

/** Questions that stand in front of the screen. */

import { h } from "./dom.js";
import { button, copy, form, remark, submit } from "./widgets.js";

/**
 * It closes once its action has succeeded.
 * @param {string} title @param {Child[]} content @param {{label: string, action: () => unknown, kind?: string}} [main]
 */
export function dialog(title, content, main) {
  const cancel = button(main ? "Cancel" : "Close", () => element.close());
  const footer = h("footer", "actions", cancel, main && submit(main.label, main.kind));
  /** @returns {Promise<void>} */
  const act = async () => (await main?.action(), element.close());
  const element = h("dialog", { "aria-label": title }, form("stack", act, h("h2", {}, title), content, footer));
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
  return element;
}

/** A button that asks for the format. @param {string} title @param {Record<string, string>} formats with their labels
 * @param {(format: string) => unknown} save */
export function exportChooser(title, formats, save) {
  const open = () => {
    const choices = Object.entries(formats).map(([format, label]) =>
      button(label, async () => {
        await save(format);
        opened.close();
      }),
    );
    const opened = dialog(title, [h("div", "choices", choices)]);
  };
  return button("Export", open, { icon: "download" });
}

/** @param {string} title @param {string} secret @param {string[]} advice @param {Child[]} actions */
export function showSecret(title, secret, advice, ...actions) {
  const copying = button("Copy", () => copy(secret), { icon: "copy" });
  return dialog(title, [h("code", "secret", secret), advice.map(remark), h("div", "actions", copying, actions)]);
}

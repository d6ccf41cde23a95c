// What the extension shows on a page. The page's scripts cannot see inside it, and their clicks do nothing.
/* exported createOverlay */

/** @typedef {{label: string, run(): void}} Choice */

function createOverlay() {
  const holder = document.createElement("contextvault-overlay");
  const root = holder.attachShadow({ mode: "closed" });
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(`
    :host { all: initial !important; position: fixed !important; top: 64px !important; right: 16px !important;
      z-index: 2147483647 !important; display: grid !important; gap: 8px !important; justify-items: end !important; }
    div { color-scheme: light dark; font: 13px/1.45 system-ui, sans-serif; }
    .card, .badge { box-sizing: border-box; background: #fff; color: #1c1f24; border: 1px solid #8885; }
    .card { position: relative; width: 300px; padding: 12px 14px; border-radius: 12px; box-shadow: 0 6px 24px #0003; }
    .badge { order: -1; padding: 3px 10px; border-radius: 99px; font-size: 12px; pointer-events: none; }
    .badge::before { content: "●"; color: #d32f2f; margin-right: 6px; }
    p { margin: 2px 0 0; }
    .choices { display: flex; flex-wrap: wrap; gap: 6px; margin-top: 10px; }
    .choices:empty { display: none; }
    button { font: inherit; color: inherit; background: none; cursor: pointer; border: 1px solid #8887;
      border-radius: 7px; padding: 4px 10px; }
    button:hover { background: #8882; }
    .close { position: absolute; top: 6px; right: 6px; border: 0; padding: 2px 8px; font-size: 16px; }
    @media (prefers-color-scheme: dark) { .card, .badge { background: #23262c; color: #e8eaed; } }
  `);
  root.adoptedStyleSheets = [sheet];
  /** @type {Record<string, HTMLElement | undefined>} */
  const shown = {};

  /** @param {string} tag @param {string} className @param {(Node | string)[]} children */
  function make(tag, className, ...children) {
    const element = Object.assign(document.createElement(tag), { className });
    element.append(...children);
    return element;
  }

  /** @param {Choice} choice */
  function button({ label, run }, className = "") {
    const element = make("button", className, label);
    element.addEventListener("click", (event) => event.isTrusted && run());
    return element;
  }

  /** @param {string} slot @param {HTMLElement} [element] */
  function put(slot, element) {
    shown[slot]?.remove();
    shown[slot] = element;
    if (element) root.append(element);
    if (!root.childElementCount) holder.remove();
    else if (!holder.isConnected) document.documentElement.append(holder);
  }

  return {
    /** @param {string} text Empty hides it. */
    badge(text) {
      if (text !== (shown.badge?.textContent ?? "")) put("badge", text ? make("div", "badge", text) : undefined);
    },

    /**
     * Returns what closes it.
     * @param {string} slot
     * @param {string} text
     * @param {Choice[]} [choices]
     */
    card(slot, text, choices = []) {
      const close = () => void (shown[slot] === card && put(slot));
      const closer = Object.assign(button({ label: "×", run: close }, "close"), { ariaLabel: "Dismiss" });
      const buttons = make("div", "choices", ...choices.map((choice) => button(choice)));
      const words = [make("strong", "", "ContextVault"), make("p", "", text.replaceAll("`", ""))];
      const card = Object.assign(make("div", "card", ...words, buttons, closer), { role: "status" });
      put(slot, card);
      return close;
    },

    /** @param {string} slot */
    hide(slot) {
      if (shown[slot]) put(slot);
    },
  };
}

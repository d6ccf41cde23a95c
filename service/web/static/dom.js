/** Building elements. A string only ever becomes a text node; `rendered` is the one way in for HTML. */

/** @type {{createHTML(html: string): string} | undefined} */
const policy = /** @type {any} */ (window).trustedTypes?.createPolicy("rendered", { createHTML: String });

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes | string} [attributes] a string is the class
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes | string} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} html only what the server's Markdown renderer wrote */
export function rendered(html) {
  const element = h("div", "prose");
  // eslint-disable-next-line no-restricted-properties -- the renderer has escaped all captured text
  element.innerHTML = policy ? policy.createHTML(html) : html;
  return element;
}

/**
 * Replaces the children. The focus stays with the element of the same `data-key`, or goes to the item that took its place.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = document.activeElement;
  if (!focused || !parent.contains(focused)) return parent.replaceChildren(...nodes(children));
  const place = placeAmong(itemsIn(parent), focused);
  parent.replaceChildren(...nodes(children));
  const upToPlace = itemsIn(parent).slice(0, place + 1);
  (withKey(parent, focused.getAttribute("data-key")) ?? upToPlace.at(-1))?.focus({ preventScroll: true });
}

/** The item that holds the focus, or else the last one before it. @param {Element[]} items @param {Element} focused */
function placeAmong(items, focused) {
  const held = items.findIndex(holdsFocus);
  const precedes = (/** @type {Element} */ item) =>
    focused.compareDocumentPosition(item) & Node.DOCUMENT_POSITION_PRECEDING;
  return held < 0 ? items.findLastIndex(precedes) : held;
}

/** What `j` and `k` step through. @param {Element} parent */
export const itemsIn = (parent) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("[data-item]")]);

/** Itself or by one of its actions. @param {Element} item */
export const holdsFocus = (item) => (item.closest("li") ?? item).contains(document.activeElement);

/** @param {Element} parent @param {string | null} key @returns {HTMLElement | null} */
export const withKey = (parent, key) => (key ? parent.querySelector(`[data-key="${CSS.escape(key)}"]`) : null);

/**
 * The security policy allows no style attribute, so sizes and colours are set as properties.
 * @template {HTMLElement | SVGElement} Styled
 * @param {Styled} element @param {Record<string, string | number>} properties
 */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, String(value));
  return element;
}

/**
 * @template {Element} Built
 * @param {Built} element @param {Attributes | string} attributes @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(typeof attributes === "string" ? { class: attributes } : attributes)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value || value === 0) element.setAttribute(name, String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @param {Child[]} children @returns {(Node | string)[]} */
function nodes(children) {
  return children.flatMap((child) => {
    if (Array.isArray(child)) return nodes(child);
    return child instanceof Node ? [child] : child || child === 0 ? [String(child)] : [];
  });
}

import { post } from "../api.js";
import { h } from "../dom.js";
import { count, size } from "../format.js";
import { button, card, figures, hint, toast } from "../widgets.js";

/** @typedef {{sessions: number, documents: number, events: number}} Totals */

/** @param {View} view */
export function showIndex(view) {
  const actions = [button("Check", check, { key: "check" }), button("Rebuild", rebuild, { key: "rebuild" })];
  const draw = (/** @type {Totals & {bytes: number, damaged: string[][]}} */ index) => {
    const { sessions, documents, events, bytes } = index;
    const counted = figures({ Sessions: sessions, Documents: documents, Events: events, "On disk": size(bytes) });
    const about =
      "It is made from the vaults' Markdown files and keeps itself up to date. Rebuilding it loses nothing.";
    const damaged = index.damaged.map(([path, cause]) => h("li", "warn", h("div", "mono", path), cause));
    return [
      card("Search index", actions, counted, hint(about)),
      damaged.length > 0 && card("Files that could not be read", null, h("ul", "lines", damaged)),
    ];
  };
  view.root.append(view.live(() => ["index", {}], draw));
}

async function check() {
  const damage = await post("index/check");
  toast(damage ? `The index is damaged (${damage}). Rebuild it.` : "The index is whole.", !!damage);
}

async function rebuild() {
  const { sessions, documents, events } = /** @type {Totals} */ (await post("index/rebuild"));
  const besides = documents ? `, ${count(documents, "document")}` : "";
  toast(`Indexed ${count(sessions, "session")}${besides} and ${count(events, "event")}.`);
}

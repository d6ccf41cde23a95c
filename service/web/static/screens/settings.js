import { post } from "../api.js";
import { h } from "../dom.js";
import { capital } from "../format.js";
import { cardOfRows } from "../rows.js";
import { button, failure, form, options, toast, words } from "../widgets.js";

/** @typedef {{key: string, value: unknown, default: unknown, description: string}} Setting */
/** @typedef {{file: string, settings: Setting[], choices: Record<string, string[]>, mistakes: string[]}} Settings */

/** @param {View} view */
export function showSettings(view) {
  // A row that has not changed stays, with whatever is being typed in it.
  /** @type {Map<string, HTMLElement>} */
  const rows = new Map();
  const kept = (/** @type {Setting} */ setting, /** @type {string[] | undefined} */ choices) => {
    const key = JSON.stringify(setting);
    const element = rows.get(key) ?? row(setting, choices, () => rows.delete(key));
    rows.set(key, element);
    return element;
  };
  const draw = (/** @type {Settings} */ { file, settings, choices, mistakes }) => {
    const cards = [...Map.groupBy(settings, ({ key }) => key.split(".")[0] ?? "")].map(([section, members]) => {
      const listed = members.map((setting) => kept(setting, choices[setting.key]));
      return cardOfRows(capital(section), listed);
    });
    return [mistakes.map(failure), cards, h("p", "muted", "These are kept in ", h("code", {}, file), ".")];
  };
  view.root.append(view.live(() => ["settings", {}], draw));
}

/** @param {unknown} value */
const typed = (value) => (Array.isArray(value) ? value.join(", ") : String(value ?? ""));

/** @param {Setting} setting @param {string[] | undefined} choices @param {() => void} onSaved */
function row({ key, value, default: usual, description }, choices, onSaved) {
  const isSwitch = typeof usual === "boolean";
  const named = { id: key, "data-key": key };
  const look = isSwitch
    ? { type: "checkbox", checked: !!value }
    : { value: typed(value), placeholder: typed(usual) || "None" };
  const labelled = choices?.map((choice) => [choice, choice || "None"]);
  const input = labelled ? h("select", named, options(labelled, typed(value))) : h("input", { ...named, ...look });
  let saved = typed(value);
  const save = async (reset = false) => {
    const text = isSwitch ? String(input.matches(":checked")) : input.value;
    if (text === saved && !reset) return;
    await post("settings", { key, value: text, reset: reset || !text.trim() }).catch((error) => {
      if (!input.isConnected) toast(words(error.message), true); // leaving the screen is one way to submit
      throw error;
    });
    saved = text;
    onSaved();
    toast(`Saved ${key}.`);
  };
  const name = h("label", { for: key }, capital(key.replace(/^.*?\./, "").replaceAll("_", " ")));
  const reset = typed(value) !== typed(usual) && button("Reset", () => save(true), { kind: "quiet" });
  const element = form("setting", save, h("div", {}, name, h("div", "muted", words(description))), reset, input);
  input.addEventListener("change", () => element.requestSubmit());
  return h("li", "row plain", element);
}

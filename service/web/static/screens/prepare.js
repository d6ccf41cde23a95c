import { follow, save } from "../api.js";
import { fill, h, rendered } from "../dom.js";
import { searchBox } from "../filters.js";
import { count, writtenBy } from "../format.js";
import { titleOf } from "../rows.js";
import { address, sessionAddress } from "../view.js";
import { button, card, copy, empty, field, heading, hint, segments } from "../widgets.js";

/** @import { Session } from "../types.js" */
/** @import { View } from "../view.js" */

/**
 * @typedef {object} Brief
 * @property {string} text
 * @property {string} html
 * @property {number} tokens
 * @property {string} written_by
 * @property {string[]} notices
 * @property {Session | null} session
 */

const TARGETS = { "": "Any agent", claude: "Claude", chatgpt: "ChatGPT", cursor: "Cursor" };

/** @param {View} view */
export function showPrepare(view) {
  view.root.append(heading("Prepare", "A cited brief of where the work stands, for the next agent"));
  if (!view.hasProject("A brief describes one project.")) return;
  const budget = h("input", { type: "number", min: 200, step: 100, value: view.values.budget, class: "short" });
  budget.addEventListener("input", () => view.set({ budget: budget.value }));
  let asSource = false;

  const sheet = (/** @type {Brief} */ brief) => {
    const text = h("div", "padded brief");
    const showText = () => fill(text, asSource ? h("pre", "output", brief.text) : rendered(brief.html));
    showText();
    const summarise = async () => {
      const asked = JSON.stringify(view.asked);
      const tell = (/** @type {string} */ step) => fill(progress, hint(`${step}…`));
      const written = await follow("brief/summarize", view.asked, tell).finally(() => fill(progress));
      if (written.brief && asked === JSON.stringify(view.asked)) fill(preview, sheet(written.brief));
    };
    const progress = h("div");
    const download = () => save(new Blob([brief.text], { type: "text/markdown" }), "prepared-context.md");
    const forms = segments("Form", { "": "Preview", text: "Text" }, asSource ? "text" : "", (form) => {
      asSource = !!form;
      showText();
    });
    const actions = [
      forms,
      button("Summarize with a model", summarise, { key: "summarise" }),
      button("Download", download, { icon: "download", key: "download" }),
      button("Copy", () => copy(brief.text), { icon: "copy", kind: "primary", key: "copy" }),
    ];
    const subject = brief.session && [
      "Describes ",
      h("a", { href: sessionAddress(brief.session.id) }, titleOf(brief.session)),
      ". ",
      view.values.session && [
        h("a", { href: address("prepare", { ...view.asked, session: "" }) }, "Use the latest instead"),
        ". ",
      ],
    ];
    const about = h("p", "hint", subject, `${writtenBy(brief.written_by)}.`);
    return card(count(brief.tokens, "token"), actions, about, brief.notices.map(hint), progress, text);
  };
  const draw = (/** @type {{brief: Brief | null, budget: number}} */ made) => {
    budget.placeholder = String(made.budget);
    if (made.brief) return sheet(made.brief);
    if (view.values.q) return empty("search", "Nothing bears on that", "Try other words, or leave the subject empty.");
    return empty(
      "prepare",
      "Nothing to tell yet",
      "After a session under `cv run`, its goal, decisions and next step appear here.",
    );
  };
  const preview = view.live(() => ["brief", view.asked], draw);
  const target = segments("Target", TARGETS, view.values.target ?? "", (chosen) => view.set({ target: chosen }));
  const subject = searchBox(view, "A subject, or nothing for the latest work");
  view.root.append(h("div", "filters", subject, target, field("Tokens", budget)), preview);
}

import { follow, save } from "../api.js";
import { fill, h, rendered } from "../dom.js";
import { searchBox } from "../filters.js";
import { count, writtenBy } from "../format.js";
import { facts, row, titleOf } from "../rows.js";
import { address, sessionAddress, vault } from "../view.js";
import { badge, button, card, copy, empty, field, heading, hint, linkButton, options, segments } from "../widgets.js";

/**
 * @typedef {object} Brief
 * @property {string} text
 * @property {string} html
 * @property {number} tokens
 * @property {string} written_by
 * @property {string[]} notices
 * @property {Session | null} session
 * @property {{total: number, partial: boolean, items: ThinnedItem[]}} thinned
 */

/** @typedef {{id: string, label: string, text: string, shortened: boolean}} ThinnedItem */

const THREADS_OFFERED = 30;
const EVERY_WORKTREE = "*";
const TARGETS = { "": "Any agent", claude: "Claude", chatgpt: "ChatGPT", cursor: "Cursor" };

/** @param {View} view */
export function showPrepare(view) {
  view.root.append(heading("Prepare", "A cited brief of where the work stands, for the next agent"));
  if (!view.hasProject("A brief describes one project.")) return;
  const budget = h("input", { type: "number", min: 200, step: 100, value: view.values.budget, class: "short" });
  budget.addEventListener("input", () => view.set({ budget: budget.value }));
  let asSource = false;
  /** @type {Brief | null} */
  let plain = null;
  const place = h("span");
  const showWorktrees = (/** @type {string[]} */ folders, /** @type {string} */ chosen) => {
    const choices = [["", "Any worktree"], ...folders.map((folder) => [folder, folder])];
    const choice = h("select", { "aria-label": "Worktree", "data-key": "worktree" }, options(choices, chosen));
    choice.addEventListener("change", () => view.set({ folder: choice.value || EVERY_WORKTREE }));
    fill(place, folders.length > 1 && choice);
  };

  const sheet = (/** @type {Brief} */ brief) => {
    const text = h("div", "padded brief");
    const showText = () => fill(text, asSource ? h("pre", "output", brief.text) : rendered(brief.html));
    showText();
    const summarise = async () => {
      const asked = view.address;
      const tell = (/** @type {string} */ step) => fill(progress, hint(`${step}…`));
      const written = await follow("brief/summarize", view.asked, tell).finally(() => fill(progress));
      if (!written.brief) return;
      vault.written.set(asked, written.brief);
      if (asked === view.address) fill(preview, sheet(written.brief));
    };
    const showPlain = () => {
      vault.written.delete(view.address);
      fill(preview, plain && sheet(plain));
    };
    const kept = brief !== plain && [
      hint("This summary stays as it was written, without what happens later."),
      h("div", "padded", button("Show the plain brief", showPlain, { key: "plain" })),
    ];
    const progress = h("div");
    const download = () => save(new Blob([brief.text], { type: "text/markdown" }), "prepared-context.md");
    const forms = segments("Form", { "": "Preview", text: "Text" }, asSource ? "text" : "", (form) => {
      asSource = !!form;
      showText();
    });
    const actions = [
      forms,
      // A summary is of a thread. A subject alone takes from many, and Ask answers that.
      view.values.q?.trim() && !view.values.session
        ? linkButton("Ask a model", address("search", { mode: "ask", q: view.values.q }))
        : button("Summarize with a model", summarise, { key: "summarise" }),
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
    const notes = [about, brief.notices.map(hint), kept, progress, thinnedOut(brief)];
    return card(count(brief.tokens, "token"), actions, notes, text);
  };
  const draw = (/** @type {{brief: Brief | null, budget: number, worktree: string, worktrees: string[]}} */ made) => {
    budget.placeholder = String(made.budget);
    showWorktrees(made.worktrees, made.worktree);
    plain = made.brief;
    if (plain) return sheet(vault.written.get(view.address) ?? plain);
    if (view.values.q) return empty("search", "Nothing bears on that", "Try other words, or leave the subject empty.");
    const advice = "After a session under `cv run`, its last request, where it stands and its turns appear here.";
    return empty("prepare", "Nothing to tell yet", advice);
  };
  const preview = view.live(() => ["brief", view.asked], draw);
  const target = segments("Target", TARGETS, view.values.target ?? "", (chosen) => view.set({ target: chosen }));
  const subject = searchBox(view, "A subject, or nothing for the latest work");
  view.root.append(h("div", "filters", subject, threadChooser(view), place, target, field("Tokens", budget)), preview);
}

/** @param {View} view */
function threadChooser(view) {
  const draw = (/** @type {Overview} */ { running, held, recent }) => {
    const chosen = view.values.session ?? "";
    const titles = new Map([["", "The likeliest thread"]]);
    for (const { id, title } of [...running, ...held, ...recent]) titles.set(id, title);
    if (!titles.has(chosen)) titles.set(chosen, `Session ${chosen}`);
    const attributes = { "aria-label": "Thread", "data-key": "thread", class: "thread-choice" };
    const choice = h("select", attributes, options([...titles], chosen));
    choice.addEventListener("change", () => view.set({ session: choice.value }));
    return choice;
  };
  return view.live(() => ["threads", { project: vault.project, limit: THREADS_OFFERED }], draw);
}

/** @param {Brief} brief */
function thinnedOut({ thinned: { total, items, partial } }) {
  if (!total && !partial) return null;
  const rows = items.map(({ id, label, text, shortened }) => {
    const link = h("a", { class: "text", href: sessionAddress(id) }, text);
    return row([link, facts(h("span", {}, label), badge(shortened ? "shortened" : "left out"))]);
  });
  const told = `Thinned out to fit: ${partial ? "more than " : ""}${count(total, "message or step", "messages and steps")}`;
  const rest = total > items.length && hint(`These are the latest ${items.length}. More tokens keep more.`);
  return h("details", "thinned", h("summary", {}, told), rest, h("ul", "rows", rows));
}

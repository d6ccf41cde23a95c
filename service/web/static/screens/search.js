import { follow, get } from "../api.js";
import { fill, h } from "../dom.js";
import { more, searchBox, sourceFilter, timeFilter, typeFilter } from "../filters.js";
import { writtenBy } from "../format.js";
import { eventRow, facts } from "../rows.js";
import { address, EVERY_PROJECT, vault } from "../view.js";
import { card, empty, form, heading, hint, linkButton, segments, submit } from "../widgets.js";

/**
 * @typedef {object} Answer
 * @property {string} text empty where no model read the evidence
 * @property {boolean} known
 * @property {{id: string, citation: string, text: string, quote: string}[]} claims
 * @property {{id: string, citation: string, label: string, excerpt: string}[]} evidence
 * @property {string} written_by
 * @property {string[]} notices
 */

/** @typedef {{query: string, type: string, since: string, until: string}} Meant */

const HITS = 25;
const SPELLING_PAUSE_MS = 300;
const MODES = { "": "Search", retrieve: "Retrieve", ask: "Ask" };
const SEARCH_ADVICE =
  'Every word must match, in any form. Put a `"phrase"` in quotes, leave a word out with `-word`, ' +
  "or ask for `auth decisions from the last month`.";
const RETRIEVE_ADVICE = "Ask in your own words, such as `why did we drop redis`. No model is involved.";
const ASK_ADVICE =
  "Enter gets an answer with checked citations from the model that you named. With none, you get the evidence.";

/** @param {View} view */
export function showSearch(view) {
  const answer = h("div", "feed");
  const box = searchBox(view, "Anything said, run or decided", (q) => {
    view.set({ q });
    fill(answer);
  });
  const askButton = submit("Ask");
  const advice = h("div", "until-results");
  const showMode = () => {
    askButton.hidden = view.values.mode !== "ask";
    fill(advice, adviceFor(view.values.mode));
    fill(answer);
  };
  const draw = (/** @type {{hits: VaultEvent[], meant?: Meant | null} | null} */ found) => {
    if (!found) return [];
    if (!found.hits.length) return [found.meant && reading(found.meant), nothing(view)];
    const isCut = found.hits.length === Number(view.values.limit || HITS);
    return [
      found.meant && reading(found.meant),
      h("ul", "rows card", ...found.hits.map((hit) => eventRow(hit, { typed: true }))),
      isCut && more(view, found.hits.length),
    ];
  };
  const isSearching = () => view.values.q?.trim() && view.values.mode !== "ask";
  const hits = view.live(() => (isSearching() ? ["search", view.asked] : null), draw);
  const onEnter = async () => {
    if (view.values.mode === "ask") await ask(view, answer);
    else /** @type {HTMLElement | null} */ (hits.querySelector("[data-item]"))?.focus();
  };
  const modes = segments("Mode", MODES, view.values.mode ?? "", (mode) => {
    view.set({ mode });
    showMode();
  });
  showMode();
  view.root.append(
    heading("Search", "Messages, commands, edits, entries and documents"),
    form("inline large", onEnter, box, askButton),
    h("div", "filters", modes, h("span", "grow"), typeFilter(view), sourceFilter(view), timeFilter(view)),
    answer,
    hits,
    advice,
  );
  if (vault.written.has(view.address)) showAnswer(vault.written.get(view.address), answer);
  box.querySelector("input")?.focus();
}

/** @param {string | undefined} mode */
function adviceFor(mode) {
  if (mode === "ask") return empty("search", "Ask the vault", ASK_ADVICE);
  if (mode === "retrieve") return empty("search", "Rank the evidence for a question", RETRIEVE_ADVICE);
  return empty("search", "Find anything", SEARCH_ADVICE);
}

/** @param {View} view @param {HTMLElement} place */
async function ask(view, place) {
  const [{ q }, asked] = [view.values, view.address];
  const tell = (/** @type {string} */ text) => q === view.values.q && fill(place, h("p", "notice", `${text}…`));
  tell("Asking");
  /** @type {Answer} */
  const answer = await follow("ask", view.asked, tell).finally(() => fill(place));
  vault.written.set(asked, answer);
  if (q === view.values.q) showAnswer(answer, place);
}

/** @param {Answer} answer @param {HTMLElement} place */
function showAnswer(answer, place) {
  const cite = (/** @type {{id: string, citation: string}} */ { id, citation }) =>
    h("a", { class: "citation", href: address(`open/${encodeURIComponent(id)}`) }, citation);
  const claims = answer.claims.map((claim) =>
    h("li", "stack", claim.text, h("blockquote", "quote", claim.quote, " ", cite(claim))),
  );
  const evidence = answer.evidence.map((each) => h("li", {}, each.excerpt, facts(cite(each), each.label)));
  const content = answer.known ? h("ul", "lines answer", claims.length ? claims : evidence) : hint(answer.text);
  const title = answer.text ? "Answer" : "Evidence";
  fill(place, card(title, h("span", "muted", writtenBy(answer.written_by)), answer.notices.map(hint), content));
}

/** @param {Meant} meant */
function reading({ query, type, since, until }) {
  const lead = until || /^this/.test(since) ? "from" : /^last/.test(since) ? "in the" : "since";
  const period = since && `${lead} ${since}`;
  const told = [`Showing ${type ? `${type}s` : "everything"}`, query && `with “${query}”`, period];
  return h("h2", "day", told.filter(Boolean).join(" "));
}

/** @param {View} view */
function nothing(view) {
  const choice = (/** @type {string} */ label, /** @type {Record<string, string>} */ values) =>
    linkButton(label, address("search", { ...view.asked, ...values }));
  const spelling = h("span");
  setTimeout(async () => {
    const near = spelling.isConnected && (await get("spelling", view.asked, view.signal).catch(() => ""));
    if (near) fill(spelling, choice(`Did you mean “${near}”?`, { q: near }));
  }, SPELLING_PAUSE_MS);
  return empty(
    "search",
    "Nothing matches",
    view.values.mode ? "Try other words, or fewer filters." : "Search needs every word. Retrieve does not.",
    spelling,
    !view.values.mode && choice("Try Retrieve", { mode: "retrieve" }),
    vault.project !== EVERY_PROJECT && choice("Look in all projects", { project: EVERY_PROJECT }),
  );
}

// The list of sessions, and one session opened.

import { host } from "../messaging.js";
import { alertBox, button, facts, fill, make, part, refresh, say, worded } from "./dom.js";
import { continueChoices } from "./handoff.js";
import { summaryOf } from "./summary.js";

const SHOWN_AT_ONCE = 200;
let searches = 0;

export async function showLibrary() {
  const query = /** @type {HTMLInputElement} */ (part("query")).value.trim();
  const turn = ++searches;
  /** @type {Listed[]} */
  const sessions = await host.call("search", { query });
  if (turn !== searches) return;
  const empty = query ? "Nothing matches." : "Nothing here yet. Chats that you capture or import will appear here.";
  fill(part("sessions"), ...sessions.map(row), !sessions.length && make("li", "empty", empty));
  fill(part("export-all"), ...(!query && sessions.some((each) => each.is_chat) ? ["Export all", ...exports("")] : []));
}

/** @param {Listed} session */
function row(session) {
  const excerpt = session.excerpt.map(([text, isMatch]) => (isMatch ? make("mark", {}, text) : text));
  const opener = button(make("strong", {}, session.title), () => open(session.id), "session");
  opener.append(make("span", "muted", facts(session)));
  if (excerpt.length) opener.append(make("span", "excerpt", ...excerpt));
  return make("li", {}, opener);
}

/** @param {string} session Empty for every chat. */
function exports(session) {
  /** @param {string} format */
  async function save(format) {
    const { name, base64 } = await host.call("export", { format, session });
    const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))]));
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  return [button("Markdown", () => save("markdown"), "plain"), button("ZIP", () => save("zip"), "plain")];
}

/** @param {boolean} reading */
function showReader(reading) {
  [part("home").hidden, part("reader").hidden] = [reading, !reading];
  scrollTo(0, 0);
  (reading ? part("reader").querySelector("button") : part("query"))?.focus();
}

/** @param {string} id */
async function open(id) {
  /** @type {Opened} */
  const session = await host.call("read", { session: id });
  const question = make("div");
  const back = button("‹ Library", () => showReader(false), "plain");
  const remove = button("Delete", () => fill(question, confirmation(session, question)), "plain danger");
  fill(
    part("reader"),
    make("header", {}, back, make("span", {}, "Export", ...exports(id), session.is_chat && remove)),
    question,
    make(
      "section",
      "card",
      make("h1", {}, session.title),
      make("p", "muted", facts(session)),
      session.partial && make("p", "partial", "Partial: read from the page, so messages may be missing."),
      continueChoices(async () => id),
      make("p", "muted", ...worded(`Or in a terminal: \`cv switch --session ${id} codex\``)),
    ),
    summaryOf(session),
    messagesFrom(session, 0),
  );
  say("");
  showReader(true);
}

/** @param {Opened} session @param {HTMLElement} holder */
function confirmation(session, holder) {
  async function remove() {
    /** @type {string[]} */
    const notices = await host.call("delete", { session: session.id });
    showReader(false);
    say(["Deleted.", ...notices].join(" "), notices.length ? "warning" : "done");
    refresh();
  }
  const question = make("p", {}, "Delete this chat from the vault for good? It cannot be captured or imported again.");
  const answers = [button("Delete for good", remove, "danger"), button("Keep", () => fill(holder))];
  return alertBox(question, make("div", "row", ...answers));
}

/** @param {Opened} session @param {number} first @returns {HTMLElement} */
function messagesFrom(session, first) {
  const next = first + SHOWN_AT_ONCE;
  const names = /** @type {Record<string, string>} */ ({ user: "You", agent: "Assistant" });
  const shown = session.messages.slice(first, next).map(({ id, type, text }) => {
    const speaker = make("h3", {}, names[type] ?? type, make("span", "muted", id));
    return make("article", type, speaker, ...blocks(text));
  });
  const left = session.messages.length - next;
  const more = button(`Show more (${left.toLocaleString()} left)`, () => more.replaceWith(messagesFrom(session, next)));
  return make("div", "messages", ...shown, left > 0 && more);
}

/** Prose as it was written, and fenced code set apart. @param {string} text */
function blocks(text) {
  return text
    .split(/^```.*\n?/m)
    .map((block, at) => block.trim() && make(at % 2 ? "pre" : "p", {}, at % 2 ? block : block.trim()));
}

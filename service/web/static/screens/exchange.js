/** Threads shared with a team, and sync between the user's machines. */

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { statusLines, titleOf } from "../rows.js";
import { reviewed, threadAddress } from "../threads.js";
import { address, vault } from "../view.js";
import { badge, button, card, empty, failure, hint, linkButton, time } from "../widgets.js";

/** @typedef {{id: string, title: string | null}} Given */

/** @param {string} id @param {string} title */
const opener = (id, title) =>
  h("a", { class: "title", href: threadAddress(id), "data-item": true, "data-key": id }, title);

/** @param {View} view */
export function showShares(view) {
  if (!view.hasProject("Shares travel through one project's git remote.")) return;
  const outcome = h("div", { class: "feed", role: "status" });
  const pull = async () => {
    /** @type {{summary: string, skipped: [string, string][]}} */
    const { summary, skipped } = await post("share/pull", { project: vault.project });
    fill(outcome, h("p", "notice", summary), ...skipped.map(([name, cause]) => failure(`Skipped ${name}: ${cause}`)));
    view.refresh();
  };
  const givenRow = (/** @type {Given} */ { id, title }) => {
    const withdraw = async () => {
      const question = await reviewed("Withdraw this share", "Withdraw", "share/withdraw", {
        id,
        project: vault.project,
      });
      question.addEventListener("close", () => view.refresh());
    };
    const name = title === null ? "A thread that is no longer in the vault" : opener(id, title || "Untitled");
    const body = h("div", "body", name, h("div", "facts", h("span", "mono", `${id}.md`)));
    return h("li", "row plain", body, h("div", "actions", button("Withdraw", withdraw, { key: `withdraw ${id}` })));
  };
  const draw = (/** @type {{given: Given[], received: (Session & {shared_by?: string})[]}} */ { given, received }) => {
    const theirs = received.map((session) => {
      const facts = h("div", "facts", badge(`shared by ${session.shared_by}`, "outline"));
      return h("li", "row", h("div", "body", opener(session.id, titleOf(session)), facts), time(session.ended_at));
    });
    return [
      card(
        "From your team",
        button("Pull", pull, { kind: "primary", key: "pull" }),
        theirs.length ? h("ul", "rows", theirs) : hint("None yet. Pull takes in what is on the project's git remote."),
      ),
      card(
        "Shared from this machine",
        null,
        given.length ? h("ul", "rows", given.map(givenRow)) : hint("None. Each thread on Home has a Share button."),
      ),
    ];
  };
  view.root.append(
    outcome,
    view.live(() => ["shares", { project: vault.project }], draw),
  );
}

/** @param {View} view */
export function showSync(view) {
  const outcome = h("div", { class: "feed", role: "status" });
  const syncNow = async () => {
    /** @type {{summary: string, problems: string[]}[]} */
    const results = await post("sync");
    fill(
      outcome,
      ...results.map(({ summary, problems }) => [summary && h("p", "notice", summary), problems.map(failure)]),
    );
    view.refresh();
  };
  const draw = (/** @type {{lines: StatusLine[], possible: boolean}} */ { lines, possible }) => {
    if (!possible && !lines.length) {
      const advice = "Run `cv sync HOST` once in a terminal, or give your machines one backup to share.";
      return empty("vault", "No other machine yet", advice, linkButton("Backups", address("vault/backups")));
    }
    const now = possible && button("Sync now", syncNow, { kind: "primary", key: "sync" });
    const never = hint("Not synced yet. Machines that share this backup can sync through it.");
    return card("Sync", now, lines.length ? statusLines(lines) : never);
  };
  view.root.append(
    view.live(() => ["sync", {}], draw),
    outcome,
  );
}

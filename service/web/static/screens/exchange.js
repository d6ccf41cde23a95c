/** Threads shared with a team, and sync between the user's machines. */

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { facts, itemLink, plainRow, row, rowsOr, statusLines, titleOf } from "../rows.js";
import { reviewed, threadAddress } from "../threads.js";
import { address, vault } from "../view.js";
import { badge, button, card, empty, failure, hint, linkButton, time } from "../widgets.js";

/** @typedef {{id: string, title: string | null}} Given */
/** @typedef {Session & {shared_by?: string}} Received */

/** @param {string} id @param {string} title */
const opener = (id, title) => itemLink("title", id, threadAddress(id), title);

/** @param {View} view */
export function showShares(view) {
  if (!view.hasProject("Shares travel through one project's git remote.")) return;
  const outcome = h("div", { class: "feed", role: "status" });
  const pull = async () => {
    /** @type {{summary: string, skipped: [string, string][]}} */
    const { summary, skipped } = await post("share/pull", { project: vault.project });
    const failures = skipped.map(([name, cause]) => failure(`Skipped ${name}: ${cause}`));
    fill(outcome, h("p", "notice", summary), failures);
    view.refresh();
  };
  const givenRow = (/** @type {Given} */ { id, title }) => {
    const withdraw = async () => {
      const share = { id, project: vault.project };
      const question = await reviewed("Withdraw this share", "Withdraw", "share/withdraw", share);
      question.addEventListener("close", () => view.refresh());
    };
    const name = title === null ? "A thread that is no longer in the vault" : opener(id, title || "Untitled");
    const file = facts(h("span", "mono", `${id}.md`));
    return plainRow([name, file], button("Withdraw", withdraw, { key: `withdraw ${id}` }));
  };
  const draw = (/** @type {{given: Given[], received: Received[]}} */ { given, received }) => {
    const theirs = rowsOr(received.map(receivedRow), "None yet. Pull takes in what is on the project's git remote.");
    const ours = rowsOr(given.map(givenRow), "None. Each thread on Home has a Share button.");
    const pulling = button("Pull", pull, { kind: "primary", key: "pull" });
    return [card("From your team", pulling, theirs), card("Shared from this machine", null, ours)];
  };
  const shares = view.live(() => ["shares", { project: vault.project }], draw);
  view.root.append(outcome, shares);
}

/** @param {Received} session */
function receivedRow(session) {
  const sharer = badge(`shared by ${session.shared_by}`, "outline");
  return row([opener(session.id, titleOf(session)), facts(sharer)], { stamp: time(session.ended_at) });
}

/** @param {View} view */
export function showSync(view) {
  const outcome = h("div", { class: "feed", role: "status" });
  const syncNow = async () => {
    /** @type {{summary: string, problems: string[]}[]} */
    const results = await post("sync");
    const told = results.map(({ summary, problems }) => [summary && h("p", "notice", summary), problems.map(failure)]);
    fill(outcome, told);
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
  const status = view.live(() => ["sync", {}], draw);
  view.root.append(status, outcome);
}

import { post, save } from "../api.js";
import { dialog, showSecret } from "../dialogs.js";
import { h } from "../dom.js";
import { count, moment, size } from "../format.js";
import { facts, plainRow, rowsOr, statusLines } from "../rows.js";
import { badge, button, card, empty, field, hint, remark, toast, toastNotices } from "../widgets.js";

/** @typedef {{id: string, time: string, machine: string, this_machine: boolean, bytes: number}} Snapshot */

/** @param {View} view */
export function showBackups(view) {
  let state = "";
  const draw = (/** @type {{lines: StatusLine[], schedule: string}} */ { lines, schedule }) => {
    state = lines[0]?.data.destination ? JSON.stringify(lines) : "";
    view.set({});
    if (!state) {
      const advice = "The vaults are the only copy. Backups are encrypted, and go to a folder or an rclone remote.";
      const start = button("Set up backups", () => setUp(false), { kind: "primary" });
      const restoring = button("Restore from a backup", () => join(view));
      return empty("vault", "Backups are off", advice, start, restoring);
    }
    const actions = [
      button("Start again", () => setUp(true), { key: "again" }),
      button("Verify", verify, { key: "verify" }),
      button("Back up now", backUp, { kind: "primary", key: "now" }),
    ];
    return card("Backups", actions, statusLines(lines), hint(schedule));
  };
  const list = (/** @type {{snapshots: Snapshot[], problems: string[]} | null} */ found) => {
    if (!found) return null;
    return card("Snapshots", null, found.problems.map(hint), rowsOr(found.snapshots.map(row), "There is none yet."));
  };
  // The destination may be a remote, so it is asked only when a backup has changed it.
  const snapshots = view.live(() => (state ? ["backup/snapshots", { state }] : null), list, { followsVault: false });
  const status = view.live(() => ["backup", {}], draw);
  view.root.append(status, snapshots);
}

/** @param {Snapshot} snapshot */
function row(snapshot) {
  const details = [
    h("span", "mono", snapshot.id),
    h("span", {}, size(snapshot.bytes)),
    !snapshot.this_machine && badge("another machine"),
  ];
  const action = button("Restore", () => restore(snapshot), { key: snapshot.id });
  return plainRow([h("div", {}, moment(snapshot.time)), facts(details)], action);
}

/** @param {boolean} replaces the present backup, which the dialog then asks about */
function setUp(replaces) {
  const destination = h("input", { required: true, placeholder: "~/Sync/contextvault, or remote:path" });
  const keyring = h("input", { type: "checkbox", checked: true });
  const action = async () => {
    const values = { destination: destination.value, no_keyring: !keyring.checked, yes: replaces };
    /** @type {{code: string, advice: string[]}} */
    const { code, advice } = await post("backup/set-up", values);
    showRecoveryCode(code, advice);
  };
  const warning =
    "The present backups stop, and new ones start in another place, with a new recovery code. " +
    "The old snapshots stay, and only their own code opens them.";
  const content = [replaces && remark(warning), field("Destination", destination), keyringChoice(keyring)];
  dialog(replaces ? "Start a new backup?" : "Set up backups", content, { label: "Set up", action });
}

/** @param {HTMLElement} box */
const keyringChoice = (box) => h("label", "toggle", box, "Keep the key in the keyring");

/** Restores onto a new machine, which then backs up to the same place. @param {View} view */
function join(view) {
  const destination = h("input", { required: true, placeholder: "~/Sync/contextvault, or remote:path" });
  const code = h("input", { type: "password", autocomplete: "off", required: true });
  const keyring = h("input", { type: "checkbox", checked: true });
  const action = async () => {
    const values = { destination: destination.value, code: code.value, no_keyring: !keyring.checked, yes: true };
    const restored = await post("backup/join", values);
    view.refresh();
    if (restored) tellRestored(restored);
    else toast("That backup has no snapshot yet. This machine now backs up there.");
  };
  const about = remark("What it holds is merged into this machine's vaults, which are then backed up there too.");
  const content = [about, field("Destination", destination), field("Recovery code", code), keyringChoice(keyring)];
  dialog("Restore from a backup", content, { label: "Restore", action });
}

/** It may be the only key, so it comes back until the user says that they have it. @param {string} code @param {string[]} advice */
function showRecoveryCode(code, advice) {
  const kept = new AbortController();
  addEventListener("beforeunload", (event) => event.preventDefault(), { signal: kept.signal });
  const download = () => save(new Blob([`${code}\n`]), "contextvault-recovery-codes.txt");
  const show = () => {
    const shown = showSecret("Your recovery code", code, advice, button("Download", download, { icon: "download" }));
    shown.addEventListener("close", ask);
  };
  const ask = () => {
    const warning = remark("It is never shown again, and without it nobody can restore the backup elsewhere.");
    const action = () => kept.abort();
    const question = dialog("Have you kept the recovery code?", [warning], { label: "I have kept it", action });
    question.addEventListener("close", () => kept.signal.aborted || show());
  };
  show();
}

async function backUp() {
  /** @type {{created: boolean, files: number, notices: string[]}} */
  const { created, files, notices } = await post("backup/now");
  toast(created ? `Backed up ${count(files, "file")}.` : "Nothing has changed since the last snapshot.");
  toastNotices(notices);
}

/** @param {string} title @param {string} about @param {string} label @param {(code: string) => Promise<void>} work */
function withKey(title, about, label, work) {
  const code = h("input", { type: "password", autocomplete: "off", placeholder: "Only if the keyring lacks the key" });
  dialog(title, [remark(about), field("Recovery code", code)], { label, action: () => work(code.value) });
}

function verify() {
  withKey("Verify the backups", "Every snapshot is read and decrypted.", "Verify", async (code) => {
    const { good, problems } = await post("backup/verify", { code });
    if (problems.length) throw new Error(problems.join(" "));
    toast(`${count(good.length, "snapshot")} verified: whole.`);
  });
}

/** @param {Snapshot} snapshot */
function restore(snapshot) {
  const about = "What the vaults lack is merged back in. Nothing newer is lost, and what you forgot stays forgotten.";
  withKey(`Restore the snapshot of ${moment(snapshot.time)}`, about, "Restore", async (code) => {
    tellRestored(await post("backup/restore", { snapshot: snapshot.id, code }));
  });
}

/** Throws if anything was lost. @param {{summary: string, whole: boolean, problems: string[], notices: string[]}} restored */
function tellRestored({ summary, whole, problems, notices }) {
  toastNotices(notices);
  if (!whole) throw new Error([summary, ...problems].join(" "));
  toast(summary);
}

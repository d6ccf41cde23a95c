import { follow, upload } from "../api.js";
import { fill, h } from "../dom.js";
import { count, size } from "../format.js";
import { address, EVERY_PROJECT, vault } from "../view.js";
import { button, card, empty, failure, field, figures, hint, options, toast, words } from "../widgets.js";

/** @typedef {[name: string, file: File]} Named */

/**
 * @typedef {object} Outcome
 * @property {number} kept
 * @property {number} unchanged
 * @property {number} skipped
 * @property {number} events
 * @property {number} documents
 * @property {number} [forgotten]
 * @property {{path: string, reason: string}[]} left_out
 * @property {string[]} projects those that gained something
 * @property {string[]} [homes] those that hold what was dropped
 * @property {{path: string, reason: string}[]} skipped_files
 */

const MOST_FILES = 20_000;
const SKIPS_SHOWN = 50;
// An import goes on when the user looks at another screen, and is found here again.
const report = h("div", { class: "feed", "aria-live": "polite" });
let isRunning = false;

/** @param {View} view */
export function showImport(view) {
  const projects = vault.projects.map(({ id, name }) => [id, name]);
  const target = h("select", {}, options([["", usualPlaces()], ...projects]));
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    const chosen = [...(picker.files ?? [])].map((file) => /** @type {Named} */ ([file.name, file]));
    picker.value = "";
    run(() => importFiles(chosen, target.value));
  });
  const advice =
    "Chat exports, ContextVault vaults and documents. Secrets are masked, and importing again adds only what is new.";
  const choose = button("Choose files", () => picker.click(), { kind: "primary" });
  const zone = empty("upload", "Drop files, folders or ZIP archives", advice, field("Into", target), choose, picker);
  zone.classList.add("drop");
  const whileOpen = { signal: view.signal };
  addEventListener("dragover", () => zone.classList.add("over"), whileOpen);
  addEventListener("dragleave", () => zone.classList.remove("over"), whileOpen);
  const onDrop = (/** @type {DragEvent} */ event) => {
    zone.classList.remove("over");
    const items = [...(event.dataTransfer?.items ?? [])].filter(({ kind }) => kind === "file");
    // The browser takes them away once this handler returns.
    const dropped = items.map((item) => item.webkitGetAsEntry() ?? item.getAsFile());
    if (dropped.length) run(async () => importFiles(await filesIn(dropped), target.value));
  };
  addEventListener("drop", onDrop, whileOpen);
  const history = button("Import their history", () => run(() => follow("import/agents", {}, showProgress)));
  const about =
    "Reads the transcripts that coding agents keep on this machine, and puts each session in the project where it ran.";
  view.root.append(zone, report, card("Your agents' past sessions", history, hint(about)));
  // An import also goes on when the window is reloaded. The server refuses a second one meanwhile.
  if (!isRunning) showOutcome(follow("rejoin", {}, showProgress));
}

function usualPlaces() {
  const open = vault.projects.find(({ id }) => id === vault.project && id !== "personal");
  return open ? `Chats to personal, the rest to ${open.name}` : "Your personal vault";
}

/** @param {Promise<Outcome | null>} importing */
async function showOutcome(importing) {
  try {
    const outcome = await importing;
    if (outcome) fill(report, outcomeCard(outcome));
  } catch (error) {
    fill(report, failure(error));
  }
}

/** @param {() => Promise<Outcome>} work */
async function run(work) {
  if (isRunning) return toast("An import is still running. Try again when it has finished.", true);
  isRunning = true;
  showProgress("Starting");
  await showOutcome(work());
  isRunning = false;
}

/** @param {string} text @param {number} [share] from 0 to 1 */
function showProgress(text, share) {
  fill(report, h("div", "card padded stack", `${text}…`, h("progress", { value: share, "aria-label": "Import" })));
}

/** @param {Named[]} files @param {string} into @returns {Promise<Outcome>} */
async function importFiles(files, into) {
  if (!files.length) throw new Error("That holds no files.");
  const [batch, project] = [crypto.randomUUID(), vault.project];
  const total = files.reduce((sum, [, file]) => sum + file.size, 0);
  let sent = 0;
  for (const [name, file] of files) {
    await upload(file, { batch, name }, (bytes) =>
      showProgress(`Copying ${name} (${size(total)} in all)`, (sent + bytes) / total),
    );
    sent += file.size;
  }
  showProgress("Reading");
  return follow("import", { batch, project, into }, showProgress);
}

/** @param {(FileSystemEntry | File | null)[]} dropped */
async function filesIn(dropped) {
  /** @type {Named[]} */
  const found = [];
  for (const entry of dropped) {
    if (entry instanceof File) found.push([entry.name, entry]);
    else if (entry?.isFile) {
      const file = /** @type {FileSystemFileEntry} */ (entry);
      found.push([entry.fullPath.slice(1), await new Promise((resolve, reject) => file.file(resolve, reject))]);
    } else if (entry && entry.name !== "node_modules") {
      const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
      /** @returns {Promise<FileSystemEntry[]>} */
      const next = () => new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      for (let some = await next(); some.length; some = await next()) dropped.push(...some.filter(isNeeded));
    }
    if (found.length > MOST_FILES)
      throw new Error(`That is over ${count(MOST_FILES, "file")}. Give its path to \`cv import\`.`);
  }
  return found;
}

/** Of git's own files, only those are sent that mark a repository and say what it ignores. @param {FileSystemEntry} entry */
function isNeeded({ fullPath }) {
  const inGit = fullPath.split("/.git/")[1];
  return inGit === undefined || ["HEAD", "info", "info/exclude"].includes(inGit);
}

/** @param {Outcome} outcome */
function outcomeCard(outcome) {
  if (!(outcome.kept || outcome.unchanged || outcome.skipped || outcome.left_out.length || outcome.forgotten))
    return h("p", "notice", words("Found nothing new to import. `cv doctor` shows which agents cv finds here."));
  const counted = figures({
    Kept: outcome.kept,
    Unchanged: outcome.unchanged,
    "New events": outcome.events,
    Skipped: outcome.skipped + outcome.left_out.length,
    ...(outcome.forgotten ? { "Forgotten or paused": outcome.forgotten } : {}),
  });
  const skips = [...outcome.skipped_files, ...outcome.left_out].map((skip) =>
    h("li", {}, `${skip.path}: `, words(skip.reason)),
  );
  const homes = outcome.homes ?? outcome.projects;
  const earlier = homes.filter((name) => !outcome.projects.includes(name));
  const places = [
    outcome.projects.length > 0 && hint(`Added to ${outcome.projects.join(", ")}.`),
    earlier.length > 0 && hint(`Already in ${earlier.join(", ")}, where it stays. A session's page can move it.`),
  ];
  const [only, ...others] = homes;
  const project = only && !others.length ? only : EVERY_PROJECT;
  const links = [
    outcome.kept + outcome.unchanged > outcome.documents &&
      h("a", { href: address("sessions", { project }) }, "View sessions"),
    outcome.documents > 0 && h("a", { href: address("sessions", { project, source: "document" }) }, "View documents"),
  ];
  const rest = skips.splice(SKIPS_SHOWN);
  const folded =
    rest.length > 0 && h("details", {}, h("summary", "hint", count(rest.length, "more file")), h("ul", "lines", rest));
  return card("Imported", links, counted, places, skips.length > 0 && h("ul", "lines", skips), folded);
}

/** Signing in, following the address, and listening for changes. */

import { get, query, Refusal, signIn } from "./api.js";
import { fill, h } from "./dom.js";
import { main, showFrame, showLinks, showProjects, showWatcher } from "./frame.js";
import { listenToKeys } from "./keyboard.js";
import { SCREENS } from "./screens.js";
import { address, EVERY_PROJECT, vault, View } from "./view.js";
import { empty, reason, toast } from "./widgets.js";

const LAST_PROJECT = "cv.project";
const PERSONAL = { id: "personal", name: "personal", sessions: 0 };
const RETRY_MS = 1000;
const HIDDEN_PING_MS = 20_000;

/** @type {View | undefined} */
let view;
let isConnected = false;
let isFramed = false;

function located() {
  const [, path = "", search = ""] = /^#?\/?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path, values: Object.fromEntries(new URLSearchParams(search)) };
}

async function takeCredentials() {
  const { path, values } = located();
  const { token, ticket, ...rest } = values;
  if (!token && !ticket) return;
  history.replaceState(null, "", `#/${path}${query(rest)}`);
  await signIn(token ?? null, ticket ?? null).catch(() => {});
}

async function loadProjects() {
  const { projects, types } = await get("projects");
  Object.assign(vault, { projects, types });
  if (!vault.projects.some(({ id }) => id === PERSONAL.id)) vault.projects.push(PERSONAL);
  showProjects();
}

/** @param {string | undefined} named */
function chooseProject(named) {
  const ids = [...vault.projects.map(({ id }) => id), EVERY_PROJECT];
  const wanted = named
    ? [vault.projects.find(({ name }) => name === named)?.id, named, EVERY_PROJECT]
    : [localStorage.getItem(LAST_PROJECT)];
  const firstUsed = vault.projects.find(({ sessions }) => sessions)?.id;
  vault.project = wanted.find((id) => id && ids.includes(id)) ?? firstUsed ?? EVERY_PROJECT;
  if (named && named !== EVERY_PROJECT && vault.project === EVERY_PROJECT)
    toast(`There is no project “${named}”, so all projects are shown.`, true);
  localStorage.setItem(LAST_PROJECT, vault.project);
}

function showScreen() {
  const { path, values } = located();
  if (path.startsWith("open/")) return openCitation(path.slice("open/".length));
  const screen = SCREENS.find((each) => each.path === path.split("/")[0]);
  if (!screen) return location.replace(address(""));
  if (!isFramed)
    showFrame(
      (project) => (location.hash = address(view?.path.replace(/^sessions\/.*/, "sessions") ?? "", { project })),
    );
  isFramed = true;
  chooseProject(values.project);
  view?.close();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  view = new View(path, values);
  view.note({});
  document.title = `${screen.title} · ContextVault`;
  showProjects();
  showLinks(screen.path);
  fill(main, view.root);
  main.scrollTop = 0;
  if (document.activeElement?.id !== "project") main.focus();
  screen.show(view);
}

/** A brief cites events, and memory entries too. @param {string} id */
async function openCitation(id) {
  const entry = await get("memory/entry", { id }).catch(() => null);
  location.replace(entry ? address("memory", { q: entry.id, all: 1 }) : address(`sessions/${id}`));
}

/** @param {unknown} error */
function showSignedOut(error) {
  const advice = "Run `cv ui` in a terminal, or open the address that `cv ui --no-open` prints.";
  const isRefused = error instanceof Refusal && error.status === 401;
  const told = isRefused ? empty("vault", "This window is not signed in", advice) : h("p", "notice bad", reason(error));
  fill(document.body, h("div", "alone", told));
}

/** A hidden window holds no connection, as a browser allows only six. It just keeps the server from leaving. */
async function listen() {
  let version = 0;
  let waiting = new AbortController();
  document.addEventListener("visibilitychange", () => waiting.abort());
  addEventListener("storage", () => isConnected || waiting.abort());
  for (;;) {
    waiting = new AbortController();
    try {
      if (!isFramed) await loadProjects().then(showScreen);
      if (document.hidden) {
        await get("ping");
        await pause(HIDDEN_PING_MS, waiting.signal);
        continue;
      }
      const pulse = await get("changes", { after: isConnected ? version : 0 }, waiting.signal);
      showWatcher(pulse);
      if (!isConnected || pulse.version !== version) {
        view?.refresh();
        await loadProjects();
      }
      [version, isConnected] = [pulse.version, true];
    } catch (error) {
      if (waiting.signal.aborted) continue;
      isConnected = false;
      if (isFramed) showWatcher(null);
      else showSignedOut(error);
      await pause(RETRY_MS, waiting.signal);
    }
  }
}

/** @param {number} ms @param {AbortSignal} signal ends it early */
function pause(ms, signal) {
  return new Promise((resolve) => {
    setTimeout(resolve, signal.aborted ? 0 : ms);
    signal.addEventListener("abort", resolve);
  });
}

listenToKeys();
// A file that misses the drop zone must not replace the app.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}
addEventListener("hashchange", async () => {
  await takeCredentials();
  if (vault.projects.length) showScreen();
});
await takeCredentials();
listen();

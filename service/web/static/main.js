/** Starting the app: signing in, and listening for changes. */

import { get, query, Refusal, signIn, workIn } from "./api.js";
import { fill, h } from "./dom.js";
import { showFrame, showWatcher } from "./frame.js";
import { listenToKeys } from "./keyboard.js";
import { dropWritten, loadProjects, located, refreshScreen, showScreen, switchProject } from "./router.js";
import { restoreTheme } from "./theme.js";
import { empty, failure } from "./widgets.js";

const RETRY_MS = 1000;
const HIDDEN_PING_MS = 20_000;

let isFramed = false;

async function takeCredentials() {
  const { path, values } = located();
  const { token, ticket, folder, ...rest } = values;
  if (!token && !ticket) return;
  workIn(folder ?? "");
  history.replaceState(null, "", `#/${path}${query(rest)}`);
  await signIn(token ?? null, ticket ?? null).catch(() => {});
}

/** @param {unknown} error */
const isRefused = (error) => error instanceof Refusal && error.status === 401;

/** @param {unknown} error */
function showSignedOut(error) {
  const advice = "Run `cv ui` in a terminal, or open the address that `cv ui --no-open` prints.";
  const told = isRefused(error) ? empty("vault", "This window is not signed in", advice) : failure(error);
  fill(document.body, h("div", "alone", told));
}

/** A hidden window holds no connection, as a browser allows only six. It just keeps the server from leaving. */
async function listen() {
  let [version, isConnected, forgotten] = [0, false, ""];
  let waiting = new AbortController();
  document.addEventListener("visibilitychange", () => waiting.abort());
  addEventListener("storage", () => isConnected || waiting.abort());
  for (;;) {
    waiting = new AbortController();
    try {
      if (isFramed && document.hidden) {
        await get("ping");
        await pause(HIDDEN_PING_MS, waiting.signal);
        continue;
      }
      // The version comes before the first screen, which would otherwise have to load everything twice.
      const pulse = await get("changes", { after: isConnected ? version : 0 }, waiting.signal);
      if (forgotten !== (forgotten = pulse.forgotten ?? forgotten)) dropWritten();
      showWatcher(pulse);
      if (!isFramed) {
        await loadProjects();
        showFrame(switchProject);
        isFramed = true;
        showScreen();
      } else if (!isConnected || pulse.version !== version) {
        refreshScreen();
        await loadProjects();
      }
      [version, isConnected] = [pulse.version, true];
    } catch (error) {
      if (waiting.signal.aborted) continue;
      isConnected = false;
      if (isFramed) showWatcher(null, isRefused(error));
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

restoreTheme();
listenToKeys();
// A file that misses the drop zone must not replace the app.
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (/** @type {DragEvent} */ (event).dataTransfer?.types.includes("Files")) event.preventDefault();
  });
}
addEventListener("hashchange", async () => {
  await takeCredentials();
  if (isFramed) showScreen();
});
await takeCredentials();
listen();

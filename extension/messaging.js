// Calls to `cv`, to the service worker and to a tab. Each returns a value or throws a Failure.

const HOST = "local.contextvault.cv";
const IDLE_MILLISECONDS = 30_000;

export class Failure extends Error {
  /** @param {string} message @param {string} kind */
  constructor(message, kind) {
    super(message);
    this.kind = kind;
  }
}

/** @param {unknown} error */
export function describe(error) {
  return {
    error: error instanceof Error ? error.message : String(error),
    kind: error instanceof Failure ? error.kind : "refused",
  };
}

/** @param {Answer<any>} answer */
function unwrap(answer) {
  if ("error" in answer) throw new Failure(answer.error, answer.kind);
  return answer.value;
}

/** @param {object} message @returns {Promise<any>} */
export async function askWorker(message) {
  return unwrap(await chrome.runtime.sendMessage(message));
}

/** @param {number} tabId @param {object} message @returns {Promise<any>} */
export async function askTab(tabId, message) {
  const answer = await chrome.tabs.sendMessage(tabId, message, { frameId: 0 }).catch(() => undefined);
  return unwrap(answer ?? { error: "The page did not answer. Reload it, then try again.", kind: "refused" });
}

/** @typedef {{resolve(answer: Answer<any>): void, progress?(text: string): void, parts: string[]}} Call */

/** One process of `cv`, which answers in order. It starts with the first call and ends when idle. */
export class Host {
  /** @type {chrome.runtime.Port | undefined} */
  #port;
  /** @type {Call[]} */
  #calls = [];
  #timer = 0;

  /**
   * @param {string} action
   * @param {object} [fields]
   * @param {(text: string) => void} [progress]
   * @returns {Promise<any>}
   */
  async call(action, fields = {}, progress = undefined) {
    clearTimeout(this.#timer);
    const answer = await new Promise((resolve) => {
      (this.#port ??= this.#connect()).postMessage({ action, ...fields });
      this.#calls.push({ resolve, progress, parts: [] });
    });
    return unwrap(answer);
  }

  #connect() {
    const port = chrome.runtime.connectNative(HOST);
    port.onMessage.addListener((frame) => this.#receive(frame));
    port.onDisconnect.addListener(() => {
      const cause = chrome.runtime.lastError?.message ?? "";
      const error = /not found|forbidden/.test(cause)
        ? "This browser cannot find cv. Run `cv setup` in a terminal."
        : "cv stopped unexpectedly. Run `cv setup` in a terminal, and `cv doctor` if that does not help.";
      this.#port = undefined;
      for (const call of this.#calls.splice(0)) call.resolve({ error, kind: "absent" });
    });
    return port;
  }

  /** @param {{progress: string} | {part: string, more: boolean}} frame */
  #receive(frame) {
    const call = this.#calls[0];
    if ("progress" in frame) return call.progress?.(frame.progress);
    call.parts.push(frame.part);
    if (frame.more) return;
    this.#calls.shift();
    call.resolve(JSON.parse(call.parts.join("")));
    if (this.#calls.length) return;
    this.#timer = setTimeout(() => {
      this.#port?.disconnect();
      this.#port = undefined;
    }, IDLE_MILLISECONDS);
  }
}

export const host = new Host();

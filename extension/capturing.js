// Taking a tab's chat to the vault.

import { askTab, describe, host } from "./messaging.js";
import { stored } from "./storage.js";
import { deliver, isTemporary, keep, settle } from "./waiting.js";

const UNKNOWN_SHAPE = "The site's reply is not laid out as cv expects.";
const WAITS = "The chat waits until this browser closes.";
const TOO_LARGE = "The chat is too large to wait in this browser: capture it again later.";

/**
 * @param {number} tabId
 * @param {Pick<Capture, "project" | "move" | "automatic">} wishes
 * @returns {Promise<Captured>}
 */
export function captureTab(tabId, wishes) {
  return navigator.locks.request(`tab ${tabId}`, async () => {
    const { continues } = await tabState(tabId);
    const details = { ...wishes, continues };
    try {
      return await store(await askTab(tabId, { type: "read" }), details);
    } catch (error) {
      if (describe(error).kind !== "shape") throw error;
      return await store(await askTab(tabId, { type: "read", fallback: UNKNOWN_SHAPE }), details);
    }
  });
}

/**
 * @param {Reading} reading
 * @param {Pick<Capture, "project" | "move" | "automatic" | "continues">} details
 * @returns {Promise<Captured>}
 */
async function store({ fallback, ...reading }, details) {
  const capture = { ...reading, ...details, taken: new Date().toISOString() };
  try {
    await deliver(); // earlier readings of a page must arrive first
    /** @type {Captured} */
    const captured = await host.call("capture", capture);
    await settle(capture.url);
    return { ...captured, warning: `${fallback} ${captured.warning}`.trim() };
  } catch (error) {
    if (!isTemporary(error)) throw error;
    const text = (await keep(capture)) ? WAITS : TOO_LARGE;
    return { session: "", text, warning: describe(error).error };
  }
}

/**
 * `ticket` claims a brief that waits for this tab, and `continues` is the session that its last brief described.
 * @typedef {{ticket: string, site: string, continues: string}} TabState
 */

/** @param {number} tabId @returns {Promise<TabState>} */
export function tabState(tabId) {
  return stored(`${tabId}`, { ticket: "", site: "", continues: "" }, "session");
}

/** @param {number} tabId @param {Partial<TabState>} changes */
export async function setTabState(tabId, changes) {
  await chrome.storage.session.set({ [tabId]: { ...(await tabState(tabId)), ...changes } });
}

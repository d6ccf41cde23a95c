// Captures that wait in the browser until `cv` can take them.

import { describe, host } from "./messaging.js";
import { placeOf } from "./sites.js";
import { stored } from "./storage.js";

const PREFIX = "waiting:";

/** @typedef {{key: string, title: string, chat: string, refusal: string}} Waiting */

/** Oldest first. @returns {Promise<Waiting[]>} */
export function waitingCaptures() {
  return stored("waiting", []);
}

/** Whether trying again later can help. @param {unknown} error */
export function isTemporary(error) {
  return ["absent", "failed"].includes(describe(error).kind);
}

/** @param {Capture} capture */
export function keep(capture) {
  return exclusively(async () => {
    const { site, chat: id } = placeOf(capture.url);
    const chat = `${site?.name}/${id}`;
    const kept = await waitingCaptures();
    const previous = kept.findLast((each) => each.chat === chat);
    const earlier = previous && (await load(previous.key));
    if (earlier?.body === capture.body && capture.automatic) return;
    const entry = { key: PREFIX + crypto.randomUUID(), title: capture.title, chat, refusal: "" };
    await chrome.storage.local.set({ [entry.key]: capture, waiting: [...kept, entry] });
    if (previous && earlier && covers(capture, earlier)) await remove(previous.key);
  });
}

/** Hand over all that waits. A capture that `cv` refuses stays, with the reason, until the user discards it. */
export function deliver() {
  return exclusively(async () => {
    for (const { key } of await waitingCaptures()) {
      try {
        await host.call("capture", await load(key));
        await remove(key);
      } catch (error) {
        if (describe(error).kind === "absent") return;
        const refusal = describe(error).error;
        const waiting = (await waitingCaptures()).map((each) => (each.key === key ? { ...each, refusal } : each));
        await chrome.storage.local.set({ waiting });
      }
    }
  });
}

/** @param {string} key */
export function discard(key) {
  return exclusively(() => remove(key));
}

/**
 * Whether nothing is lost with the earlier one. A page may show other turns each time.
 * @param {Capture} later
 * @param {Capture} earlier
 */
function covers(later, earlier) {
  if (later.source !== earlier.source || later.project !== earlier.project) return false;
  if (later.automatic && !earlier.automatic) return false;
  const withoutClosingBracket = earlier.body.slice(0, -1);
  return later.source === "page"
    ? later.body.startsWith(withoutClosingBracket)
    : later.body.length >= earlier.body.length;
}

/** @param {string} key */
async function load(key) {
  return /** @type {Capture} */ ((await chrome.storage.local.get(key))[key]);
}

/** @param {string} key */
async function remove(key) {
  await chrome.storage.local.set({ waiting: (await waitingCaptures()).filter((each) => each.key !== key) });
  await chrome.storage.local.remove(key);
}

/** The panel and the service worker share the list. @param {() => Promise<void>} change */
function exclusively(change) {
  return navigator.locks.request("waiting", change);
}

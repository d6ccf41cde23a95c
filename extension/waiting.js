// Captures that wait in the browser until `cv` can take them.
// Only `cv` can mask secrets, so their text stays in memory. The disk holds just the address, to capture it again.

import { describe, host } from "./messaging.js";
import { placeOf } from "./sites.js";
import { stored } from "./storage.js";

/** @typedef {{key: string, url: string, refusal: string}} Waiting */

/**
 * Oldest first. `title` is null where the text has gone, as it does when the browser closes.
 * @returns {Promise<(Waiting & {title: string | null})[]>}
 */
export async function waitingCaptures() {
  const withTitle = async (/** @type {Waiting} */ each) => ({
    ...each,
    title: await stored(titleKey(each.key), null, "session"),
  });
  return Promise.all((await listed()).map(withTitle));
}

/** Whether trying again later can help. @param {unknown} error */
export function isTemporary(error) {
  return ["absent", "failed"].includes(describe(error).kind);
}

/** Returns whether the browser had room for its text. @param {Capture} capture */
export function keep(capture) {
  return exclusively(async () => {
    const previous = (await listed()).findLast(({ url }) => isSameChat(url, capture.url));
    const earlier = previous && (await load(previous.key));
    if (earlier?.body === capture.body && capture.automatic) return true;
    const key = `waiting:${crypto.randomUUID()}`;
    const isHeld = await chrome.storage.session.set({ [key]: capture, [titleKey(key)]: capture.title }).then(
      () => true,
      () => false,
    );
    await save([...(await listed()), { key, url: capture.url, refusal: "" }]);
    if (previous && (!earlier || (isHeld && covers(capture, earlier)))) await remove(previous.key);
    return isHeld;
  });
}

/** Hand over all that waits. A capture that `cv` refuses stays, with the reason, until the user discards it. */
export function deliver() {
  return exclusively(async () => {
    await showBadge();
    for (const { key } of await listed()) {
      const capture = await load(key);
      if (!capture) continue;
      try {
        await host.call("capture", capture);
        await remove(key);
      } catch (error) {
        const { kind, error: refusal } = describe(error);
        if (kind === "absent") return;
        await save((await listed()).map((each) => (each.key === key ? { ...each, refusal } : each)));
      }
    }
  });
}

/** The chat is stored, so it need not be captured again. @param {string} url */
export function settle(url) {
  return exclusively(async () => {
    for (const each of await waitingCaptures()) {
      if (each.title === null && isSameChat(each.url, url)) await remove(each.key);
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

/** @param {string} url @param {string} other */
function isSameChat(url, other) {
  const [one, two] = [placeOf(url), placeOf(other)];
  return one.site === two.site && one.chat === two.chat;
}

/** The title is kept apart, so that listing does not load each text. @param {string} key */
function titleKey(key) {
  return `${key}:title`;
}

/** @param {string} key @returns {Promise<Capture | null>} */
function load(key) {
  return stored(key, null, "session");
}

/** @param {string} key */
async function remove(key) {
  await save((await listed()).filter((each) => each.key !== key));
  await chrome.storage.session.remove([key, titleKey(key)]);
}

/** @returns {Promise<Waiting[]>} */
function listed() {
  return stored("waiting", []);
}

/** @param {Waiting[]} waiting */
async function save(waiting) {
  await chrome.storage.local.set({ waiting });
  await showBadge();
}

async function showBadge() {
  await chrome.action.setBadgeText({ text: (await listed()).length ? "!" : "" });
}

/**
 * The panel and the service worker share the list.
 * @template Result
 * @param {() => Promise<Result>} change
 */
function exclusively(change) {
  return navigator.locks.request("waiting", change);
}

// Which chats are captured as they grow.

import { stored } from "./storage.js";

/**
 * The project to record into, by `site` or by `site/chat`. A chat's own rule wins, and null switches it off.
 * @typedef {Record<string, string | null>} Rules
 */

/** @returns {Promise<Rules>} */
export function recordingRules() {
  return stored("recording", {});
}

/**
 * The project that this chat is recorded into, or null.
 * @param {Site} site
 * @param {string} chat
 */
export async function recordedInto(site, chat) {
  const rules = await recordingRules();
  const own = rules[`${site.name}/${chat}`];
  return own === undefined ? (rules[site.name] ?? null) : own;
}

/** @param {string} key @param {string | null | undefined} project Undefined removes the rule. */
export function setRecording(key, project) {
  return navigator.locks.request("recording", async () => {
    const rules = await recordingRules();
    if (project === undefined) delete rules[key];
    else rules[key] = project;
    await chrome.storage.local.set({ recording: rules });
  });
}

// The service worker: it puts the content scripts on allowed sites, and stands between them and `cv`.

import { captureTab, setTabState, tabState } from "./capturing.js";
import { askTab, describe, host } from "./messaging.js";
import { recordedInto } from "./recording.js";
import { LIMIT, allowedSites, originsOf, placeOf } from "./sites.js";
import { deliver } from "./waiting.js";

const CONTENT_SCRIPTS = ["endpoints", "reading", "filling", "overlay", "main"].map((name) => `content/${name}.js`);
const TICKET = /^#cv=([0-9a-f]{32})$/;

/** @typedef {{tabId: number, site: Site, chat: string}} Page */

/**
 * All that a content script may ask. None of it names a project or a session.
 * @type {Record<string, (page: Page, message: any) => Promise<unknown>>}
 */
const FROM_PAGE = {
  async hello({ tabId, site }, { fragment }) {
    const ticket = TICKET.exec(fragment)?.[1];
    if (ticket) await setTabState(tabId, { ticket, site: site.name });
    const state = await tabState(tabId); // it outlasts a detour to the site's login page
    return { site, limit: LIMIT, briefWaits: Boolean(state.ticket) && state.site === site.name };
  },

  async claim({ tabId, site }) {
    const { ticket } = await tabState(tabId);
    await setTabState(tabId, { ticket: "" });
    const { text, session } = await host.call("claim", { ticket, site: site.name });
    await setTabState(tabId, { continues: session });
    return text;
  },

  async isRecorded({ tabId, site, chat }) {
    const recorded = (await recordedInto(site, chat)) !== null;
    await showBadge(tabId, recorded ? "REC" : "");
    return recorded;
  },

  async changed({ tabId, site, chat }) {
    const project = await recordedInto(site, chat);
    if (project === null || !chat) return "";
    const problem = await captureTab(tabId, { project, automatic: true }).then(
      (captured) => (captured.session ? "" : `${captured.text} ${captured.warning}`),
      (error) => describe(error).error,
    );
    await showBadge(tabId, problem ? "!" : "REC");
    return problem;
  },

  async elsewhere({ site }) {
    return (await allowedSites()).filter((other) => other !== site).map(({ name, title }) => ({ name, title }));
  },

  async continueIn({ tabId, site, chat }, { name }) {
    const project = (await recordedInto(site, chat)) ?? "";
    const { session, text, warning } = await captureTab(tabId, { project });
    if (!session) throw new Error(`${text} ${warning}`);
    /** @type {Brief} */
    const brief = await host.call("brief", { site: name, session });
    await askTab(tabId, { type: "copy", text: brief.text });
    await chrome.tabs.create({ url: brief.url, openerTabId: tabId });
  },
};

/** @type {Record<string, (message: any) => Promise<unknown>>} */
const FROM_PANEL = {
  async capture({ tabId, project, move }) {
    await injecting;
    return captureTab(tabId, { project, move });
  },
};

/** @param {any} message @param {chrome.runtime.MessageSender} sender */
async function answer(message, { origin, tab, frameId }) {
  if (origin === location.origin) return FROM_PANEL[message.type](message);
  const { site, chat } = placeOf(tab?.url); // the sender's own address is that of the page's first load
  if (!site || tab?.id === undefined || frameId !== 0 || placeOf(origin).site !== site) {
    throw new Error("ContextVault is not allowed on this site.");
  }
  if (message.type === "openPanel") return chrome.sidePanel.open({ windowId: tab.windowId }); // while the click counts
  return FROM_PAGE[message.type]({ tabId: tab.id, site, chat }, message);
}

/** @param {number} tabId @param {string} text */
async function showBadge(tabId, text) {
  await chrome.action.setBadgeBackgroundColor({ tabId, color: text === "!" ? "#b45309" : "#c62828" });
  await chrome.action.setBadgeText({ tabId, text });
}

/** Have the content scripts run on the allowed sites and no others, also in tabs that are open already. */
async function inject() {
  const matches = (await allowedSites()).flatMap(originsOf);
  await chrome.scripting.unregisterContentScripts();
  if (!matches.length) return;
  await chrome.scripting.registerContentScripts([{ id: "cv", matches, js: CONTENT_SCRIPTS, runAt: "document_start" }]);
  const tabs = await chrome.tabs.query({ url: matches, discarded: false });
  await Promise.allSettled(
    tabs.map(({ id = 0 }) =>
      chrome.scripting.executeScript({ target: { tabId: id }, files: CONTENT_SCRIPTS, injectImmediately: true }),
    ),
  );
}

let injecting = Promise.resolve();

function followPermissions() {
  injecting = injecting.then(inject).catch(console.error);
}

chrome.runtime.onMessage.addListener((message, sender, respond) => {
  answer(message, sender).then(
    (value) => respond({ value: value ?? null }),
    (error) => respond(describe(error)),
  );
  return true;
});
// Opening it here, not by `openPanelOnActionClick`, grants activeTab: the panel can then name the site to ask for.
chrome.action.onClicked.addListener(({ windowId }) => {
  chrome.sidePanel.open({ windowId });
  chrome.storage.session.set({ clicked: Date.now() }); // an open panel looks again
});
chrome.runtime.onInstalled.addListener(followPermissions);
chrome.runtime.onStartup.addListener(deliver);
chrome.permissions.onAdded.addListener(followPermissions);
chrome.permissions.onRemoved.addListener(followPermissions);
chrome.tabs.onRemoved.addListener((tabId) => chrome.storage.session.remove(`${tabId}`));

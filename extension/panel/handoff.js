// Taking a brief to a chat site.

import { setTabState } from "../capturing.js";
import { askTab, host } from "../messaging.js";
import { SITES, originsOf } from "../sites.js";
import { button, make, say } from "./dom.js";

/** Call it first in a click, or the browser refuses to ask. @param {Site} site */
export function allow(site) {
  return chrome.permissions.request({ origins: originsOf(site) });
}

/** @param {() => Promise<string>} sessionOf @param {Site} [current] */
export function continueChoices(sessionOf, current) {
  const others = SITES.filter((site) => site !== current);
  const choices = others.map((site) => button(site.title, () => continueIn(site, sessionOf)));
  const group = { className: "group", role: "group", ariaLabel: "Continue in" };
  return make("div", group, make("h3", {}, "Continue in"), make("div", "choices", ...choices));
}

/** @param {Site} site @param {() => Promise<string>} sessionOf */
async function continueIn(site, sessionOf) {
  const allowed = await allow(site);
  const session = await sessionOf();
  if (!session) return;
  /** @type {Brief} */
  const brief = await host.call("brief", { site: site.name, session });
  const copied = await copy(brief.text);
  await chrome.tabs.create({ url: brief.url });
  if (allowed) say(`Opened ${site.title} with the brief. Nothing is sent for you. ${copied}`);
  else say(`${site.title} is not allowed, so its message box stays empty. ${copied}`, "warning");
}

/** @param {number} tabId @param {Site} site @param {Project} project @param {string} query */
export async function insertContext(tabId, site, project, query) {
  /** @type {Project[]} */
  const projects = (await host.call("overview")).projects;
  if (!projects.some(({ id, granted }) => id === project.id && granted)) {
    const command = await host.call("request_access", { project: project.id });
    return say(`To let the browser read ${project.name}, run \`${command}\` in a terminal. Then try again.`, "warning");
  }
  /** @type {Brief} */
  const brief = await host.call("brief", { site: site.name, project: project.id, query, ticket: false });
  const copied = await copy(brief.text);
  await askTab(tabId, { type: "fill", site: site.name, text: brief.text }).catch((error) => {
    throw new Error(`${error.message} ${copied}`);
  });
  await setTabState(tabId, { continues: brief.session });
  say(`The brief of ${project.name} is in the message box. Nothing was sent. ${copied}`);
}

/** Returns a sentence on how it went. @param {string} text */
function copy(text) {
  return navigator.clipboard.writeText(text).then(
    () => "It is on the clipboard.",
    () => "The browser did not let it be copied to the clipboard.",
  );
}

// What can be done with the active tab.

import { askWorker } from "../messaging.js";
import { recordedInto, recordingRules, setRecording } from "../recording.js";
import { SITES, allowedSites, originsOf, placeOf } from "../sites.js";
import { stored } from "../storage.js";
import { attempt, button, fill, make, part, refresh, say } from "./dom.js";
import { allow, continueChoices, insertContext } from "./handoff.js";

const PERSONAL = { id: "personal", name: "personal", granted: false };
const subject = make("input", { placeholder: "Subject (optional)", ariaLabel: "Subject", maxLength: 500 });
let drawn = "";

/** @param {Project[]} known Empty while `cv` has never answered. */
export async function showTab(known) {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  const { site, chat } = placeOf(tab?.url);
  const [allowed, rules] = [await allowedSites(), await recordingRules()];
  const recorded = site ? await recordedInto(site, chat) : null;
  const key = `${site?.name}/${chat}`;
  const picked = await stored(key, await stored("project", ""), "session"); // for this chat, or else for any
  // Drawing the same again would close an open menu.
  if (drawn === (drawn = JSON.stringify([tab?.id, tab?.title, site?.name, chat, allowed, rules, known]))) return;
  showSites(allowed, rules);
  if (!site || tab.id === undefined) return fill(part("tab"), ...elsewhere());
  if (!allowed.includes(site)) return fill(part("tab"), ...notAllowed(site));

  const tabId = tab.id;
  const projects = known.length ? known : [PERSONAL];
  const menu = make("select", { id: "project" }, ...projects.map(({ id, name }) => new Option(name, id)));
  menu.value = [recorded, picked].find((wanted) => projects.some(({ id }) => id === wanted)) ?? PERSONAL.id;
  const project = () => projects[menu.selectedIndex];
  menu.addEventListener("change", async () => {
    await chrome.storage.local.set({ project: menu.value });
    await chrome.storage.session.set({ [key]: menu.value });
    if (recorded !== null) await setRecording(chat ? key : site.name, menu.value);
  });

  async function capture() {
    say("Capturing…", "busy");
    const move = Boolean(await stored(key, "", "session"));
    /** @type {Captured} */
    const captured = await askWorker({ type: "capture", tabId, project: menu.value, move });
    say(`${captured.text} ${captured.warning}`, captured.warning ? "warning" : "done");
    refresh();
    return captured.session;
  }

  const capturing = chat && button("Capture", capture, "primary");
  const inserting = button("Insert project context", () => insertContext(tabId, site, project(), subject.value.trim()));
  fill(
    part("tab"),
    make("h2", {}, site.title),
    make("h1", {}, chat ? tab.title || "Untitled chat" : "New chat"),
    make("div", "row stretch", make("label", { htmlFor: "project" }, "Project"), menu, capturing),
    chat && toggle("Keep recording this chat", recorded !== null, (on) => setRecording(key, on ? menu.value : null)),
    toggle(`Keep recording every chat on ${site.title}`, site.name in rules, (on) =>
      setRecording(site.name, on ? menu.value : undefined),
    ),
    chat && continueChoices(capture, site),
    make("div", "group", make("h3", {}, "From the vault"), make("div", "row stretch", subject, inserting)),
  );
}

/** @param {string} label @param {boolean} checked @param {(on: boolean) => unknown} change */
function toggle(label, checked, change) {
  const box = make("input", { type: "checkbox", checked });
  box.addEventListener("change", () => attempt(() => change(box.checked)));
  return make("label", "toggle", box, label);
}

function elsewhere() {
  const titles = new Intl.ListFormat("en", { type: "disjunction" }).format(SITES.map((site) => site.title));
  return [
    make("h1", {}, "No chat in this tab"),
    make("p", "muted", `Open a chat on ${titles}, then click the ContextVault button in the toolbar.`),
  ];
}

/** @param {Site} site */
function notAllowed(site) {
  return [
    make("h1", {}, `Use ContextVault on ${site.title}?`),
    make("p", "muted", "A chat is stored only when you capture or record it, and only on this computer."),
    button(`Allow on ${site.hosts[0]}`, () => allow(site), "primary"),
  ];
}

/** @param {Site[]} allowed @param {import("../recording.js").Rules} rules */
function showSites(allowed, rules) {
  const rows = SITES.map((site) => {
    const keys = Object.keys(rules).filter((key) => key.split("/")[0] === site.name && rules[key] !== null);
    const stop = () => Promise.all(keys.map((key) => setRecording(key, undefined)));
    async function remove() {
      await stop();
      await chrome.permissions.remove({ origins: originsOf(site) });
    }
    const recording = site.name in rules ? "every chat" : `${keys.length} chat${keys.length > 1 ? "s" : ""}`;
    return make(
      "li",
      {},
      make("span", {}, site.title),
      keys.length > 0 && button(`Stop recording ${recording}`, stop, "plain"),
      allowed.includes(site) ? button("Remove access", remove, "plain") : button("Allow", () => allow(site), "plain"),
    );
  });
  fill(part("site-list"), ...rows);
}

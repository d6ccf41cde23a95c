// The side panel: it draws its parts again as the active tab and the vault change.

import { describe, host } from "../messaging.js";
import { stored } from "../storage.js";
import { deliver } from "../waiting.js";
import { showAlerts } from "./alerts.js";
import { attempt, part } from "./dom.js";
import { showLibrary } from "./library.js";
import { showTab } from "./tab.js";

let [problem, paused] = ["", false];

/** The projects are remembered, so that one can be picked while `cv` is out of reach. */
async function askHost() {
  try {
    const overview = await host.call("overview");
    [problem, paused] = ["", overview.paused];
    await chrome.storage.local.set({ projects: overview.projects });
    await deliver();
  } catch (error) {
    problem = describe(error).error;
  }
  part("library").hidden = Boolean(problem);
  await draw();
  if (!problem) await showLibrary();
}

function draw() {
  return navigator.locks.request("draw", async () => {
    await showTab(await stored("projects", []));
    await showAlerts(problem, paused);
  });
}

let typing = 0;
part("query").addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(() => attempt(showLibrary), 120);
});
for (const name of ["refresh", "focus"]) addEventListener(name, () => attempt(askHost));
const { tabs, permissions, storage } = chrome;
for (const event of [tabs.onActivated, tabs.onUpdated, permissions.onAdded, permissions.onRemoved, storage.onChanged]) {
  event.addListener(() => void attempt(draw));
}
attempt(draw);
attempt(askHost);

// The side panel: it follows the active tab, and says what keeps captures from the vault.

import { describe, host } from "../messaging.js";
import { stored } from "../storage.js";
import { deliver, discard, waitingCaptures } from "../waiting.js";
import { attempt, button, fill, make, part, worded } from "./dom.js";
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
    await showAlerts();
  });
}

let alerted = "";

async function showAlerts() {
  const waiting = await waitingCaptures();
  if (alerted === (alerted = JSON.stringify([problem, paused, waiting]))) return;
  const count = waiting.length === 1 ? "1 capture waits" : `${waiting.length} captures wait`;
  const rows = waiting.map(({ key, title, refusal }) =>
    make(
      "li",
      {},
      make("span", {}, title || "Untitled chat", refusal && make("small", {}, ...worded(refusal))),
      button("Discard", () => discard(key), "plain"),
    ),
  );
  const kept = waiting.length ? `${count} in this browser until cv takes ${waiting.length > 1 ? "them" : "it"}:` : "";
  fill(
    part("alerts"),
    paused &&
      make("div", { className: "alert" }, make("p", {}, ...worded("Capture is paused. `cv resume` ends the pause."))),
    (problem || kept) &&
      make(
        "div",
        { className: "alert", role: "alert" },
        problem && make("h1", {}, "Not connected to cv"),
        problem && make("p", {}, ...worded(problem)),
        make("p", {}, kept || "Chats that you capture meanwhile wait in this browser."),
        rows.length > 0 && make("ul", {}, ...rows),
        button("Try again", askHost),
      ),
  );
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

// What keeps captures from the vault.

import { placeOf } from "../sites.js";
import { discard, waitingCaptures } from "../waiting.js";
import { alertBox, button, fill, make, part, refresh, worded } from "./dom.js";

let drawn = "";

/** @param {string} problem Why `cv` is out of reach, if it is. @param {boolean} paused */
export async function showAlerts(problem, paused) {
  const waiting = await waitingCaptures();
  if (drawn === (drawn = JSON.stringify([problem, paused, waiting]))) return;
  const held = waiting.filter(({ title }) => title !== null);
  const gone = waiting.filter(({ title }) => title === null);
  fill(
    part("alerts"),
    paused && make("div", "alert", make("p", {}, ...worded("Capture is paused. `cv resume` ends the pause."))),
    (problem || held.length > 0) && outOfReach(problem, held),
    gone.length > 0 && toCaptureAgain(gone),
  );
}

/** @param {string} problem @param {Awaited<ReturnType<typeof waitingCaptures>>} held */
function outOfReach(problem, held) {
  const rows = held.map(({ key, title, refusal }) => {
    const name = make("span", {}, title || "Untitled chat", refusal && make("small", {}, ...worded(refusal)));
    const discarding = button("Discard", () => discard(key), "plain");
    return make("li", {}, name, discarding);
  });
  const count = held.length === 1 ? "1 capture waits" : `${held.length} captures wait`;
  return alertBox(
    problem && make("h1", {}, "Not connected to cv"),
    problem && make("p", {}, ...worded(problem)),
    make("p", {}, `${held.length ? count : "Chats that you capture meanwhile wait"} until this browser closes.`),
    rows.length > 0 && make("ul", {}, ...rows),
    button("Try again", refresh),
  );
}

/** @param {import("../waiting.js").Waiting[]} gone */
function toCaptureAgain(gone) {
  const rows = [...Map.groupBy(gone, ({ url }) => url)].map(([url, captures]) => {
    const { site, chat } = placeOf(url);
    return make(
      "li",
      {},
      make("span", {}, site?.title, make("small", {}, chat)),
      button("Open", () => chrome.tabs.create({ url }), "plain"),
      button("Discard", () => Promise.all(captures.map(({ key }) => discard(key))), "plain"),
    );
  });
  return alertBox(
    make("h1", {}, "Capture these again"),
    make("p", {}, "cv could not take them at the time, and the browser keeps no chat on disk."),
    make("ul", {}, ...rows),
  );
}

/** The side bar around every screen: project, navigation, the watcher's state and the theme. */

import { RESTARTED, STOPPED } from "./api.js";
import { fill, h } from "./dom.js";
import { count, sourceName } from "./format.js";
import { icon } from "./icons.js";
import { showKeys } from "./keyboard.js";
import { SCREENS } from "./screens.js";
import { switchTheme } from "./theme.js";
import { address, EVERY_PROJECT, vault } from "./view.js";
import { badge, button, iconButton, options, toasts, words } from "./widgets.js";

export const main = h("main", { tabindex: -1 });
const picker = h("select", { id: "project", "aria-label": "Project" });
const links = h("nav", { "aria-label": "Screens" });
const watcher = h("a", { class: "watcher clipped", "aria-live": "polite" });
const requests = h("span", "requests");
const stopped = h("div", { class: "toast failed", role: "alert" });

/** @param {(project: string) => void} onProject */
export function showFrame(onProject) {
  picker.onchange = () => onProject(picker.value);
  const logo = h("img", { src: import.meta.resolve("./icon.svg"), alt: "" });
  const brand = h("div", "brand", logo, h("span", {}, "ContextVault"));
  const tools = [iconButton("Switch theme", "theme", switchTheme), iconButton("Keyboard shortcuts", "keys", showKeys)];
  const skip = button("Skip to the content", () => main.focus(), { kind: "skip" });
  fill(document.body, skip, h("aside", "side", brand, picker, links, h("footer", {}, watcher, tools)), main, toasts);
}

export function showProjects() {
  const choices = [...vault.projects.map(({ id, name }) => [id, name]), [EVERY_PROJECT, "All projects"]];
  if (picker.dataset.shown !== (picker.dataset.shown = JSON.stringify(choices))) fill(picker, options(choices));
  picker.value = vault.project;
}

/** @param {string} current the open screen's path */
export function showLinks(current) {
  const listed = SCREENS.map(({ path, title, group, icon: picture }) => {
    const link = { href: address(path), "aria-current": path === current && "page", "data-key": `go ${path}`, title };
    const content = [icon(picture), h("span", "name", title), path === "vault" && requests];
    return [group && h("span", "group", group), h("a", link, content)];
  });
  fill(links, listed);
  watcher.href = address("");
  leadToRequests();
}

/** While a request waits, the Vault opens where it is answered. */
function leadToRequests() {
  requests.closest("a")?.setAttribute("href", address(requests.hasChildNodes() ? "vault/grants" : "vault"));
}

/** @param {Pulse | null} pulse null while the server is out of reach @param {boolean} [isRefused] by a new server */
export function showWatcher(pulse, isRefused = false) {
  const why = isRefused ? RESTARTED : STOPPED;
  if (stopped.dataset.why !== (stopped.dataset.why = why)) fill(stopped, words(why));
  [watcher.dataset.state, watcher.textContent, watcher.title] = describe(pulse);
  if (pulse) stopped.remove();
  else if (!stopped.isConnected) toasts.prepend(stopped);
  fill(requests, !!pulse?.requests && badge(count(pulse.requests, "request"), "warn"));
  leadToRequests();
}

/** @param {Pulse | null} pulse @returns {[string, string, string]} */
function describe(pulse) {
  if (!pulse) return ["bad", "Disconnected", ""];
  if (pulse.notices.length) return ["warn", "Needs attention", pulse.notices.join("\n")];
  if (pulse.paused) return ["warn", "Capture paused", "Nothing is being recorded."];
  const how = pulse.service ? "The service is watching." : "The service is off, so this window does the watching.";
  const [first, ...others] = pulse.running ?? [];
  if (first) return ["good", `Recording ${others.length ? count(others.length + 1, "agent") : sourceName(first)}`, how];
  return ["good", pulse.service ? "Live" : "Live, no service", how];
}

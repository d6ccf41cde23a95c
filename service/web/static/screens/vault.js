import { h } from "../dom.js";
import { address } from "../view.js";
import { heading } from "../widgets.js";
import { showBackups } from "./backups.js";
import { showShares, showSync } from "./exchange.js";
import { showGrants } from "./grants.js";
import { showImport } from "./import.js";
import { showIndex } from "./indexing.js";
import { showSettings } from "./settings.js";

const TABS = /** @type {const} */ ([
  ["import", "Import", showImport],
  ["grants", "Grants", showGrants],
  ["shares", "Shares", showShares],
  ["sync", "Sync", showSync],
  ["backups", "Backups", showBackups],
  ["index", "Index", showIndex],
  ["settings", "Settings", showSettings],
]);

/** @param {View} view */
export function showVault(view) {
  const [current, , show] = TABS.find(([name]) => name === view.part) ?? TABS[0];
  const tabs = TABS.map(([name, title]) =>
    h("a", { href: address(`vault/${name}`), "aria-current": name === current && "page" }, title),
  );
  const about = "What comes in, who may read it, and how it is kept";
  view.root.append(heading("Vault", about), h("nav", { class: "tabs", "aria-label": "Vault" }, tabs));
  show(view);
}

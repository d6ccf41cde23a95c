/** Every screen, in the order of the side bar. `key` follows `g`. */

import { showEntries } from "./screens/entries.js";
import { showHome } from "./screens/home.js";
import { showMemory } from "./screens/memory.js";
import { showPrepare } from "./screens/prepare.js";
import { showRecorder } from "./screens/recorder.js";
import { showSearch } from "./screens/search.js";
import { showSession } from "./screens/session.js";
import { showSessions } from "./screens/sessions.js";
import { showTimeline } from "./screens/timeline.js";
import { showVault } from "./screens/vault.js";

/**
 * @typedef {object} Screen
 * @property {string} path
 * @property {string} title
 * @property {IconName} icon
 * @property {string} key
 * @property {(view: View) => void} show
 * @property {string} [group] the heading that starts with it
 */

/** @type {Screen[]} */
export const SCREENS = [
  { path: "", title: "Home", icon: "home", key: "h", show: showHome },
  { path: "search", title: "Search", icon: "search", key: "f", show: showSearch },
  {
    path: "sessions",
    title: "Sessions",
    icon: "sessions",
    key: "s",
    show: (view) => (view.part ? showSession : showSessions)(view),
    group: "Conversations",
  },
  { path: "timeline", title: "Timeline", icon: "timeline", key: "l", show: showTimeline },
  { path: "history", title: "History", icon: "history", key: "y", show: showEntries },
  { path: "recorder", title: "Recorder", icon: "recorder", key: "r", show: showRecorder },
  { path: "decisions", title: "Decisions", icon: "decision", key: "d", show: showEntries, group: "Knowledge" },
  { path: "problems", title: "Problems", icon: "problem", key: "p", show: showEntries },
  { path: "tasks", title: "Tasks", icon: "task", key: "t", show: showEntries },
  { path: "memory", title: "Memory", icon: "memory", key: "m", show: showMemory },
  { path: "prepare", title: "Prepare", icon: "prepare", key: "b", show: showPrepare, group: "Tools" },
  { path: "vault", title: "Vault", icon: "vault", key: "v", show: showVault },
];

/** Numbers, times and names, for people. */

const SOURCES = new Map([
  ["codex", { name: "Codex", hue: 255 }],
  ["claude", { name: "Claude", hue: 45 }],
  ["claude-code", { name: "Claude Code", hue: 45 }],
  ["chatgpt", { name: "ChatGPT", hue: 150 }],
  ["gemini", { name: "Gemini", hue: 305 }],
  ["opencode", { name: "OpenCode", hue: 100 }],
  ["deepseek", { name: "DeepSeek", hue: 225 }],
  ["terminal", { name: "Terminal", hue: 185 }],
]);
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "short" });
const DAY = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "long", month: "short", day: "numeric" });
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const SORTABLE = new Intl.DateTimeFormat("sv");
const NUMBER = new Intl.NumberFormat();
const DAY_MS = 86_400_000;

/** @param {string} text */
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} number @param {string} noun */
export const count = (number, noun, plural = `${noun}s`) => `${NUMBER.format(number)} ${number === 1 ? noun : plural}`;

/** Without the Markdown that is only noise in a list: fences, a table's rule, and the stars of bold words.
 * @param {string} text */
export const unmarked = (text) =>
  text.replace(/^```\w*$|^\|[-:| ]+\|$/gm, "").replace(/(?<![\w*])\*\*(\w[^*\n]*)(?<! )\*\*(?![\w*])/g, "$1");

/** @param {string} writer */
export const writtenBy = (writer) => (writer === "no model" ? "No model was used" : `Written by ${writer}`);

/** @param {string} id */
export const citation = (id) => id.slice(0, 7);

/** @param {string} source */
export const sourceName = (source) => SOURCES.get(source.toLowerCase())?.name ?? capital(source);

/** @param {string} source */
export function sourceColour(source) {
  const name = source.toLowerCase();
  const hue = SOURCES.get(name)?.hue ?? [...name].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 360, 7);
  return `oklch(var(--source-lightness) 0.12 ${hue})`;
}

/** @param {string} time */
export const clock = (time) => CLOCK.format(new Date(time));

/** As 2027-01-02, by the browser's clock. @param {Date} date */
export const dateOf = (date) => SORTABLE.format(date);

/** @param {Date} date */
export const shortDay = (date) => DAY.format(date);

/** @param {string} time */
export const moment = (time) => `${DATE.format(new Date(time))}, ${clock(time)}`;

/** @param {string} time */
export function dayName(time) {
  const days = daysAgo(time);
  return ["Today", "Yesterday"][days] ?? (days > 0 && days < 180 ? WEEKDAY : DATE).format(new Date(time));
}

/** @param {string} time */
export function when(time) {
  const days = daysAgo(time);
  return days === 0 ? clock(time) : (days > 0 && days < 180 ? DAY : DATE).format(new Date(time));
}

/** @param {string} start @param {string} end */
export function duration(start, end) {
  const minutes = Math.max(Math.round((Date.parse(end) - Date.parse(start)) / 60_000), 1);
  if (minutes < 60) return `${minutes} min`;
  return minutes < 2880
    ? `${Math.floor(minutes / 60)} h ${minutes % 60} min`
    : count(Math.round(minutes / 1440), "day");
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${(bytes / 1000 ** power).toFixed(power > 1 ? 1 : 0)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

/** @param {string} time */
function daysAgo(time) {
  return Math.round((new Date().setHours(0, 0, 0, 0) - new Date(time).setHours(0, 0, 0, 0)) / DAY_MS);
}

/** One spelling for a name in any case and with any accents, for a filter to compare. @param {string} text */
export const unaccented = (text) =>
  text
    .normalize("NFKD")
    .replace(/[\u0300-\u036f]/g, "")
    .toUpperCase();

/** Talking to the server. The token is kept for this origin alone, port included, which a cookie is not. */

import { dateOf } from "./format.js";

const TOKEN = "cv.token";
const FOLDER = "cv.folder";
export const STOPPED = "The app's server has stopped. Run `cv ui` to start it again.";
export const RESTARTED = "The app's server was restarted. Run `cv ui` to sign this window in again.";

export class Refusal extends Error {
  /** @param {string} message @param {number} status 0 if the server is gone */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string | null} token @param {string | null} ticket */
export async function signIn(token, ticket) {
  if (token && (await fetch("/app/ping", { headers: { Authorization: `Bearer ${token}` } })).ok) {
    localStorage.setItem(TOKEN, token);
  } else if (ticket) {
    const response = await fetch("/sign-in", { method: "POST", headers: { "X-Ticket": ticket } });
    if (response.ok) localStorage.setItem(TOKEN, (await response.json()).token);
  }
}

/** Sets the worktree that this window's calls come from. @param {string} folder */
export function workIn(folder) {
  sessionStorage.setItem(FOLDER, folder);
}

/** Lists name their days by the browser's clock, and the server may be in another time zone. @param {Values} values */
function zoned(values) {
  const bound = (/** @type {Values[string]} */ given, /** @type {string} */ clock) => {
    const day = given === "today" ? dateOf(new Date()) : String(given);
    return (/^\d{4}-\d\d-\d\d$/.test(day) && new Date(`${day}T${clock}`).toJSON()) || given;
  };
  return { ...values, since: bound(values.since, "00:00"), until: bound(values.until, "23:59:59.999") };
}

/** @param {Values} values */
const placed = (values) => ({ folder: sessionStorage.getItem(FOLDER) ?? "", ...zoned(values) });

/** @param {Values} values */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} path @param {Values} [values] @param {AbortSignal} [signal] @returns {Promise<any>} */
export async function get(path, values = {}, signal = undefined) {
  return (await send(path + query(placed(values)), { signal })).json();
}

/** @param {string} path @param {Values} [values] @returns {Promise<any>} */
export async function post(path, values = {}) {
  return (await send(path, { method: "POST", body: JSON.stringify(placed(values)) })).json();
}

/**
 * Runs a job that tells its progress.
 * @param {string} path @param {Values} values @param {(text: string) => void} onProgress @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function follow(path, values, onProgress, signal = undefined) {
  const response = await send(path, { method: "POST", body: JSON.stringify(placed(values)), signal });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; (chunk = (await reader?.read())?.value);) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop() ?? "";
    for (const step of lines.map((line) => JSON.parse(line))) {
      if (step.error) throw new Refusal(step.error, 422);
      if ("result" in step) return step.result;
      onProgress(step.progress);
    }
  }
  throw gone();
}

/**
 * Only XMLHttpRequest tells how far an upload is.
 * @param {File} file @param {Values} values @param {(bytes: number) => void} onProgress
 * @returns {Promise<void>}
 */
export function upload(file, values, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", `/app/upload${query(values)}`);
    request.setRequestHeader("Authorization", authorization());
    request.responseType = "json";
    request.upload.onprogress = (event) => onProgress(event.loaded);
    request.onload = () =>
      request.status === 200 ? resolve() : reject(new Refusal(request.response?.error, request.status));
    request.onerror = () => reject(new Refusal(`${file.name} could not be sent. \`cv import\` takes its path.`, 0));
    request.send(file);
  });
}

/** @param {string} path @param {Values} values */
export async function download(path, values) {
  const response = await send(path + query(zoned(values)), {});
  save(await response.blob(), response.headers.get("Content-Disposition")?.split('"')[1] ?? "export");
}

/** @param {Blob} content @param {string} name */
export function save(content, name) {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  const response = await fetch(`/app/${path}`, { ...options, headers: { Authorization: authorization() } }).catch(
    (error) => Promise.reject(options.signal?.aborted ? error : gone()),
  );
  if (response.ok) return response;
  const told = await response.json().catch(() => ({ error: `The server answered ${response.status}.` }));
  throw new Refusal(told.error, response.status);
}

function authorization() {
  return `Bearer ${localStorage.getItem(TOKEN)}`;
}

function gone() {
  return new Refusal(STOPPED, 0);
}

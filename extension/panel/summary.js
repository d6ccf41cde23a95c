// An opened session's summary.

import { Host, host } from "../messaging.js";
import { button, fill, make, say } from "./dom.js";

const OPTIONS = { type: "key-points", format: "markdown", length: "long", outputLanguage: "en" };
const CONTEXT = "A conversation with an assistant. Give its goal, decisions, constraints and what is still open.";

/** @param {Opened} session */
export function summaryOf(session) {
  const holder = make("section", "card summary");

  /** @param {Summary | null} summary */
  function show(summary) {
    const lines = summary?.text.split("\n").filter((line) => line.trim()) ?? [];
    const write = button(summary ? "Summarize again" : "Summarize", () => summarise(Boolean(summary)), "plain");
    fill(
      holder,
      make("header", {}, make("h2", {}, "Summary"), write),
      ...lines.map((line) =>
        make(line.startsWith("#") ? "h3" : "p", {}, line.replace(/^#+ /, "").replace(/^[-*] /, "• ")),
      ),
      summary && make("p", "muted", authorOf(summary)),
    );
  }

  /** @param {boolean} again */
  async function summarise(again) {
    /** @param {string} step */
    const progress = (step) => say(`Summarizing: ${step}`, "busy");
    progress("starting…");
    let warning = "";
    const body = await summariseOnDevice(session, progress).catch(() => {
      warning = "The browser's on-device model failed.";
    });
    // A model can take minutes, so it gets a process of its own.
    const summary = body
      ? await host.call("keep_summary", { session: session.id, body })
      : await new Host().call("summarise", { session: session.id, again }, progress);
    show(summary);
    say([warning, ...(summary.notices ?? [])].join(" ").trim(), "warning");
  }

  show(session.summary);
  return holder;
}

/** @param {Summary} summary */
function authorOf({ written_by }) {
  return written_by === "no model" ? "Quoted from the session, with no model." : `Written by ${written_by}.`;
}

/**
 * By Chrome's own model, or undefined where that is not on the machine. It is never downloaded for this.
 * @param {Opened} session
 * @param {(step: string) => void} progress
 */
async function summariseOnDevice(session, progress) {
  if (typeof Summarizer === "undefined" || (await Summarizer.availability(OPTIONS)) !== "available") return undefined;
  const model = await Summarizer.create({ ...OPTIONS, sharedContext: CONTEXT });

  /**
   * In pieces that the model can take.
   * @param {string} text
   * @returns {Promise<string[]>}
   */
  async function split(text) {
    if (text.length < 2 || (await model.measureInputUsage(text)) <= model.inputQuota) return [text];
    const half = Math.ceil(text.length / 2);
    const lineEnd = text.lastIndexOf("\n", half);
    const cut = lineEnd > half / 2 ? lineEnd : half;
    return [...(await split(text.slice(0, cut))), ...(await split(text.slice(cut)))];
  }

  try {
    let text = session.messages.map(({ type, text }) => `${type}: ${text}`).join("\n\n");
    for (;;) {
      const [pieces, summaries] = [await split(text), /** @type {string[]} */ ([])];
      for (const piece of pieces) {
        progress(`part ${summaries.length + 1} of ${pieces.length}, on this device`);
        summaries.push(await model.summarize(piece));
      }
      const joined = summaries.join("\n");
      if (pieces.length === 1 || joined.length >= text.length) return joined;
      text = joined;
    }
  } finally {
    model.destroy();
  }
}

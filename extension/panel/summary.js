// An opened session's summary.

import { Host, host } from "../messaging.js";
import { button, fill, make, say } from "./dom.js";
import { summariseOnDevice } from "./on_device.js";

/** @param {Opened} session */
export function summaryOf(session) {
  const holder = make("section", { className: "card summary" });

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
      summary && make("p", { className: "muted" }, authorOf(summary)),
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

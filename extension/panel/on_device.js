// Summaries by Chrome's own model, where it is already on the machine. It is never downloaded for this.

const OPTIONS = { type: "key-points", format: "markdown", length: "long", outputLanguage: "en" };
const CONTEXT = "A conversation with an assistant. Give its goal, decisions, constraints and what is still open.";

/**
 * Undefined where there is no such model.
 * @param {Opened} session
 * @param {(step: string) => void} progress
 */
export async function summariseOnDevice(session, progress) {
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

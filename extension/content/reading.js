// What the page shows: its chat, and whether a limit is reached.
/* global endpointOf */
/* exported readChat, showsLimit, stillnessOf, pause */

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** @param {Site} site */
function chatId(site) {
  return location.pathname.match(site.chat)?.[1] ?? "";
}

/** @param {Site} site */
function isStreaming(site) {
  return Boolean(site.streaming && document.querySelector(site.streaming));
}

/** In order, and none inside another. @param {Site} site */
function messageElements(site) {
  const selector = `${site.user}, ${site.answer}`;
  return [...document.querySelectorAll(selector)].filter((element) => !element.parentElement?.closest(selector));
}

/** Changes whenever the chat does. @param {Site} site */
function fingerprint(site) {
  const messages = messageElements(site);
  return JSON.stringify([messages.length, messages[0]?.textContent, messages.at(-1)?.textContent]);
}

/** Returns what tells for how many milliseconds the chat has been seen unchanged. @param {Site} site */
function stillnessOf(site) {
  let [seen, since] = ["", 0];
  return () => {
    if (seen !== (seen = chatId(site) + fingerprint(site)) || isStreaming(site)) since = Date.now();
    return Date.now() - since;
  };
}

/** @param {() => boolean} hasEnded */
async function waitForAnswer(hasEnded) {
  for (const deadline = Date.now() + 90_000; !hasEnded(); await pause(100)) {
    if (Date.now() > deadline) throw new Error("The answer is still being written. Try again when it is done.");
  }
}

/**
 * @param {Site} site
 * @param {() => number} stillness
 * @param {string} [fallback] Why not to try the endpoint.
 * @returns {Promise<Reading>}
 */
async function readChat(site, stillness, fallback = "") {
  const STILL_MILLISECONDS = 1200; // not every site marks an answer that is being written
  const LARGEST_MEBIBYTES = 48; // the browser passes 64 to a host, with escapes
  const [chat, url] = [chatId(site), location.origin + location.pathname];
  if (!chat) throw new Error("No chat is open here. A new chat can be captured after its first message.");
  const endpoint = endpointOf(site.name);
  let body = "";
  if (endpoint && !fallback) {
    await waitForAnswer(() => !isStreaming(site));
    body = await endpoint(chat).catch((error) => {
      // Never the error's own words, which can quote a reply that holds a token.
      fallback = `${site.title} did not give the whole chat${error?.status ? ` (HTTP ${error.status})` : ""}.`;
      return "";
    });
  }
  const source = body ? "endpoint" : "page";
  if (!body) {
    await waitForAnswer(() => stillness() >= STILL_MILLISECONDS);
    body = JSON.stringify(readPage(site, fallback));
  }
  if (chatId(site) !== chat) throw new Error("The tab went to another chat while this one was being read.");
  if (new Blob([body]).size > LARGEST_MEBIBYTES * 2 ** 20) {
    throw new Error(`This chat is larger than ${LARGEST_MEBIBYTES} MiB. Export it, and use \`cv import\`.`);
  }
  const title = document.title.replace(new RegExp(`(^|\\s[-–|]\\s)(Google |Microsoft )?${site.title}(:.*)?$`), "");
  return { site: site.name, url, title: title.toWellFormed(), source, body, leave_out: site.leaveOut, fallback };
}

/**
 * Each message's speaker, HTML and mark.
 * @param {Site} site
 * @param {string} fallback
 */
function readPage(site, fallback) {
  const found = messageElements(site).map((each) => {
    const marked = site.mark && each.closest(site.mark.on)?.getAttribute(site.mark.attribute);
    return [each.matches(site.user) ? "user" : "agent", each.outerHTML, marked ?? ""];
  });
  const speakers = new Set(found.map(([speaker]) => speaker));
  // One side alone, time after time, means that the other's selector has stopped matching.
  if (!found.length || (speakers.size === 1 && found.length > 2)) {
    const missing = !found.length ? "messages" : speakers.has("user") ? "answers" : "prompts";
    const mend = `If it shows some, ${site.title} has changed: upgrade cv, or import the site's export.`;
    throw new Error(`${fallback} No ${missing} were found on the page. ${mend}`.trim());
  }
  return found;
}

/**
 * A chat can quote a banner, so only text outside it counts.
 * @param {Site} site
 * @param {{wording: string, ignored: string}} limit
 */
function showsLimit(site, limit) {
  const ignored = [site.user, site.answer, site.quoting, limit.ignored].filter(Boolean).join(", ");
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT, (node) => {
    if (!(node instanceof Element)) return NodeFilter.FILTER_ACCEPT;
    return node.matches(ignored) ? NodeFilter.FILTER_REJECT : NodeFilter.FILTER_SKIP;
  });
  let text = "";
  while (walker.nextNode()) {
    const shown = walker.currentNode.parentElement?.checkVisibility({ checkVisibilityCSS: true });
    if (shown) text += walker.currentNode.nodeValue;
  }
  return new RegExp(limit.wording, "i").test(text.replace(/\s+/g, " "));
}

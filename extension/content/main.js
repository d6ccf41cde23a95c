// Joins a page to the service worker. It listens to no message or event that the page's scripts can send.
// These files may be injected twice, so they declare only functions.
/* global createOverlay, fillComposer, findComposer */
/* global chatId, fingerprint, isStreaming, readChat, showsLimit, stillnessOf */

function startContextVault() {
  const LOOK_MILLISECONDS = 700;
  const RECORDING = "ContextVault is recording";
  const overlay = createOverlay();
  let stillness = () => 0;

  /** @param {string} type @param {object} [fields] @returns {Promise<any>} */
  async function ask(type, fields = {}) {
    const answer = await chrome.runtime.sendMessage({ type, ...fields });
    if ("error" in answer) throw new Error(answer.error);
    return answer.value;
  }

  /** @param {Error} error */
  function report(error) {
    overlay.card("notice", error.message);
  }

  /** @param {Site} site */
  async function takeBrief(site) {
    await findComposer(site, 30);
    if (location.hash.startsWith("#cv=")) history.replaceState(history.state, "", location.pathname + location.search);
    await fillComposer(site, await ask("claim"));
    setTimeout(overlay.card("notice", "The brief is in the message box. Nothing was sent."), 6000);
  }

  /** @param {Site} site */
  async function offer(site) {
    /** @type {Pick<Site, "name" | "title">[]} */
    const others = await ask("elsewhere");
    const choices = others.slice(0, 3).map(({ name, title }) => ({
      label: title,
      run() {
        overlay.hide("offer");
        const close = overlay.card("notice", "Capturing this chat…");
        ask("continueIn", { name }).then(close, report);
      },
    }));
    const panel = { label: others.length ? "More…" : "Choose where…", run: () => void ask("openPanel").catch(report) };
    overlay.card("offer", `${site.title} cannot go on for now. Continue this chat elsewhere?`, [...choices, panel]);
  }

  /**
   * Follows the page as it changes, for the limit offer and for recording.
   * @param {Site} site
   * @param {{wording: string, ignored: string}} limit
   */
  function watch(site, limit) {
    let [timer, offered, recorded, rulesKnown] = [0, false, false, false];
    let [chat, seen, sent, lastProblem] = ["", "", "", ""];

    function soon() {
      timer ||= setTimeout(() => look().catch(() => overlay.badge("")), LOOK_MILLISECONDS);
    }

    async function look() {
      timer = 0;
      if (!document.body) return;
      if (!chrome.runtime?.id) {
        observer.disconnect();
        if (recorded) overlay.card("notice", "The extension was reloaded or switched off. Reload this page to record.");
        return overlay.badge("");
      }
      stillness();
      if (chat !== chatId(site)) {
        sent = chat && seen; // the last chat's messages may linger under the new address
        [chat, rulesKnown] = [chatId(site), false];
      }
      if (!rulesKnown) {
        [rulesKnown, recorded] = [true, false];
        recorded = await ask("isRecorded");
        overlay.badge(recorded ? RECORDING : "");
      }
      const limited = Boolean(chat) && showsLimit(site, limit);
      if (limited && !offered) offer(site).catch(report);
      if (!(offered = limited)) overlay.hide("offer");
      if (seen !== (seen = fingerprint(site))) return soon();
      if (recorded && chat && sent !== seen && !isStreaming(site)) await record();
    }

    async function record() {
      sent = seen;
      const problem = await ask("changed");
      overlay.badge(!recorded ? "" : problem ? "ContextVault is not saving" : RECORDING);
      if (!problem) overlay.hide("problem");
      else if (problem !== lastProblem) overlay.card("problem", problem);
      lastProblem = problem;
    }

    const observer = new MutationObserver(soon);
    observer.observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
    chrome.storage.local.onChanged.addListener((changes) => {
      if (!changes.recording) return;
      rulesKnown = false;
      soon();
    });
    soon();
  }

  // A site may rewrite its address at once, and the user may allow the site only after it has loaded.
  const fragment = location.hash || new URL(performance.getEntriesByType("navigation")[0]?.name ?? location.href).hash;
  const greeting = ask("hello", { fragment });

  /** @param {any} message */
  async function handle(message) {
    /** @type {{site: Site}} */
    const { site } = await greeting;
    if (message.type === "read") return readChat(site, stillness, message.fallback);
    if (message.type === "copy") return navigator.clipboard.writeText(message.text).catch(() => undefined);
    if (message.site !== site.name) throw new Error("The tab has gone to another site.");
    return fillComposer(site, message.text);
  }

  chrome.runtime.onMessage.addListener((message, _, respond) => {
    handle(message).then(
      (value) => respond({ value: value ?? null }),
      (error) => respond({ error: error.message, kind: "refused" }),
    );
    return true;
  });
  greeting.then(({ site, limit, briefWaits }) => {
    stillness = stillnessOf(site);
    watch(site, limit);
    if (briefWaits) takeBrief(site).catch(report);
  }, console.warn);
}

if (!globalThis.contextVaultStarted) {
  globalThis.contextVaultStarted = true;
  startContextVault();
}

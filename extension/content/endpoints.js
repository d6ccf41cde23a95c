// Each site's own record of a chat, fetched with the user's login. Tokens stay in these functions.
/* exported endpointOf */

/**
 * Returns the reply's text.
 * @param {SiteName} site
 * @returns {((chat: string) => Promise<string>) | undefined}
 */
function endpointOf(site) {
  const PATIENCE_MILLISECONDS = 20_000;
  const MOST_PAGES = 1000;

  /** @param {string} path @param {Record<string, string>} [headers] */
  async function get(path, headers = {}) {
    const options = { headers, signal: AbortSignal.timeout(PATIENCE_MILLISECONDS) };
    const response = await fetch(location.origin + path, { ...options, mode: "same-origin", cache: "no-store" });
    if (!response.ok) throw Object.assign(new Error(), { status: response.status });
    return response.text();
  }

  /** @param {string} name */
  function cookie(name) {
    return document.cookie.match(`(?:^|; )${name}=([\\w-]+)`)?.[1];
  }

  /** @type {Partial<Record<SiteName, (chat: string) => Promise<string>>>} */
  const endpoints = {
    async chatgpt(chat) {
      const { accessToken, account } = JSON.parse(await get("/api/auth/session"));
      /** @type {Record<string, string>} */
      const workspace = account?.structure === "workspace" ? { "Chatgpt-Account-Id": account.id } : {};
      return get(`/backend-api/conversation/${chat}`, { Authorization: `Bearer ${accessToken}`, ...workspace });
    },

    async claude(chat) {
      const query = "tree=True&rendering_mode=messages&render_all_tools=true";
      /** @param {string} organization */
      const from = (organization) => get(`/api/organizations/${organization}/chat_conversations/${chat}?${query}`);
      const active = cookie("lastActiveOrg");
      const found = active && (await from(active).catch(() => ""));
      if (found) return found;
      /** @type {{uuid: string}[]} */
      const organizations = JSON.parse(await get("/api/organizations"));
      return Promise.any(organizations.map(({ uuid }) => from(uuid))).catch((/** @type {AggregateError} */ failed) => {
        throw failed.errors.find((error) => error.status !== 404) ?? failed.errors[0];
      });
    },

    async perplexity(chat) {
      const path = `/rest/thread/${chat}?with_schematized_response=true&from_first=true&limit=50`;
      const entries = [];
      const cursors = new Set();
      for (let query = ""; cursors.size < MOST_PAGES;) {
        const page = JSON.parse(await get(path + query));
        entries.push(...page.entries);
        if (!page.next_cursor || page.has_next_page === false) return JSON.stringify({ entries });
        if (cursors.has(page.next_cursor)) break;
        cursors.add(page.next_cursor);
        query = `&cursor=${encodeURIComponent(page.next_cursor)}`;
      }
      throw new Error("Its pages do not end.");
    },

    async deepseek(chat) {
      const token = JSON.parse(localStorage.getItem("userToken") ?? "{}").value;
      return get(`/api/v0/chat/history_messages?chat_session_id=${chat}`, { Authorization: `Bearer ${token}` });
    },

    copilot: (chat) => get(`/c/api/conversations/${chat}/history?api-version=2`),
  };
  return endpoints[site];
}

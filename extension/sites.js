// Every selector and wording that a site may change is in this file.

/** @type {Site[]} */
export const SITES = [
  {
    name: "chatgpt",
    title: "ChatGPT",
    hosts: ["chatgpt.com"],
    chat: "^(?:/g/[^/]+)?/c/([\\w-]+)",
    user: "[data-message-author-role=user]",
    answer: "[data-message-author-role=assistant] .markdown",
    mark: { on: "[data-message-id]", attribute: "data-message-id" },
    leaveOut: "[data-testid=webpage-citation-pill]",
    quoting: "[data-message-author-role], .cm-editor, .ProseMirror",
    streaming: "[data-testid=stop-button], .result-streaming",
    composer: "#prompt-textarea",
  },
  {
    name: "claude",
    title: "Claude",
    hosts: ["claude.ai"],
    chat: "^/chat/([\\w-]+)",
    user: "[data-testid=user-message]",
    answer: "[data-is-streaming] .font-claude-response",
    leaveOut: ".artifact-block-cell",
    quoting: "[data-is-streaming], .font-claude-response",
    streaming: "[data-is-streaming=true]",
    composer: "[data-testid=chat-input], .ProseMirror[contenteditable=true]",
  },
  {
    name: "gemini",
    title: "Gemini",
    hosts: ["gemini.google.com"],
    chat: "^(?:/u/\\d+)?/(?:app|gem/[^/]+)/([\\w-]+)",
    user: "user-query",
    answer: "model-response message-content",
    mark: { on: ".conversation-container", attribute: "id" },
    leaveOut: "model-thoughts, source-footnote, sources-carousel-inline, .code-block-decoration, [slot=header]",
    quoting: "model-response, top-bar-actions",
    streaming: "model-response [aria-busy=true]",
    composer: ".ql-editor",
  },
  {
    name: "perplexity",
    title: "Perplexity",
    hosts: ["www.perplexity.ai", "perplexity.ai"],
    chat: "^/search/(?!new/?$)([\\w.-]+)",
    user: '[class*="group/query"]',
    answer: "[id^=markdown-content-]",
    leaveOut: ".citation",
    quoting: "",
    streaming: "",
    composer: "#ask-input",
  },
  {
    name: "poe",
    title: "Poe",
    hosts: ["poe.com"],
    chat: "^/chat/([\\w-]+)",
    user: "[class*=Message_rightSideMessageBubble]",
    answer: "[class*=Message_leftSideMessageBubble]",
    mark: { on: "[id^=message-][class*=ChatMessage_chatMessage]", attribute: "id" },
    leaveOut: "",
    quoting: "",
    streaming: "[data-complete=false]",
    composer: "textarea[class*=GrowingTextArea]",
  },
  {
    name: "deepseek",
    title: "DeepSeek",
    hosts: ["chat.deepseek.com"],
    chat: "^/a/chat/s/([\\w-]+)",
    user: ".ds-message:not(:has(.ds-markdown))",
    answer: ".ds-message .ds-markdown:not(.ds-think-content *)",
    leaveOut: ".ds-markdown-cite, .md-code-block-banner",
    quoting: ".ds-message",
    streaming: "",
    composer: "textarea",
  },
  {
    name: "copilot",
    title: "Copilot",
    hosts: ["copilot.microsoft.com", "copilot.com"],
    chat: "^/chats/([\\w-]+)",
    user: "[data-content=user-message]",
    answer: "[data-content=ai-message]",
    leaveOut: "[data-copy=false]",
    quoting: "",
    streaming: "[data-testid=stop-button]",
    composer: "textarea#userInput",
  },
];

/** What says that a limit is reached, and where on any site those words mean nothing: titles of chats, drafts. */
export const LIMIT = {
  wording: [
    "you(?:['’]ve| have) (?:hit|reached) (?:your|the|our) (?:[\\w-]+ ){0,3}limit",
    "reached (?:our|your) (?:usage )?limit",
    "your limit resets",
    "you(?:['’]re| are) out of free messages",
    "the server is busy",
  ].join("|"),
  ignored: "nav, header, a, [role=navigation], script, style, textarea, [contenteditable], .sr-only",
};

/** @param {Site} site */
export function originsOf(site) {
  return site.hosts.map((host) => `https://${host}/*`);
}

/** The site at this address, and the id of its chat if it shows one. @param {string | undefined} address */
export function placeOf(address) {
  const url = URL.canParse(address ?? "") ? new URL(address ?? "") : undefined;
  const site = SITES.find((each) => url?.protocol === "https:" && each.hosts.includes(url.host));
  return { site, chat: (site && url?.pathname.match(site.chat)?.[1]) || "" };
}

/** The sites that the user has let the extension see. */
export async function allowedSites() {
  const allowed = await Promise.all(SITES.map((site) => chrome.permissions.contains({ origins: originsOf(site) })));
  return SITES.filter((_, at) => allowed[at]);
}

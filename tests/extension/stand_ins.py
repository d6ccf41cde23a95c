"""Stand-ins for the seven chat sites: their pages and their endpoints' replies, as far as those are known."""

import json
from dataclasses import dataclass, field
from html import escape
from urllib.parse import parse_qs, urlsplit

from vault import times

START = 1_790_000_000
TOKEN = "stand-in-" + "t0" * 12
PROSEMIRROR = '<div data-editor="prosemirror" {}></div>'
TEXTAREA = '<textarea data-editor="textarea" {}></textarea>'


@dataclass(frozen=True)
class Layout:
    host: str
    path: str
    user: str
    answer: str
    composer: str


SITES = {
    "chatgpt": Layout(
        "chatgpt.com",
        "/c/",
        '<h4 class="sr-only">You said:</h4><div data-message-author-role="user">{}<button>Edit</button></div>',
        '<div data-message-author-role="assistant"><div class="markdown"><p>{}'
        '<span data-testid="webpage-citation-pill">A source</span></p></div></div>',
        PROSEMIRROR.format('id="prompt-textarea"'),
    ),
    "claude": Layout(
        "claude.ai",
        "/chat/",
        '<div data-testid="user-message"><p>{}</p></div>',
        '<div data-is-streaming="false"><div class="font-claude-response"><p>{}</p></div></div>',
        PROSEMIRROR.format('data-testid="chat-input"'),
    ),
    "gemini": Layout(
        "gemini.google.com",
        "/app/",
        '<user-query><span class="cdk-visually-hidden">You said</span><p>{}</p></user-query>',
        "<model-response><model-thoughts>Thinking</model-thoughts>"
        '<message-content><div class="markdown" aria-busy="false"><p>{}</p></div></message-content></model-response>',
        '<div data-editor="quill"></div>',
    ),
    "perplexity": Layout(
        "www.perplexity.ai",
        "/search/",
        '<div class="group/query">{}</div>',
        '<div id="markdown-content-0"><p>{}</p></div>',
        '<div data-editor="lexical" id="ask-input"></div>',
    ),
    "poe": Layout(
        "poe.com",
        "/chat/",
        '<div class="Message_rightSideMessageBubble__x1"><p>{}</p></div>',
        '<div class="Message_leftSideMessageBubble__y2"><p>{}</p></div>',
        TEXTAREA.format('class="GrowingTextArea_textArea__z3"'),
    ),
    "deepseek": Layout(
        "chat.deepseek.com",
        "/a/chat/s/",
        '<div class="ds-message">{}</div>',
        '<div class="ds-message"><div class="ds-think-content"><div class="ds-markdown">Thinking</div></div>'
        '<div class="ds-markdown"><p>{}</p></div></div>',
        TEXTAREA.format(""),
    ),
    "copilot": Layout(
        "copilot.microsoft.com",
        "/chats/",
        '<div data-content="user-message">{}</div>',
        '<div data-content="ai-message"><h6 class="sr-only">Copilot said</h6><p>{}</p></div>',
        TEXTAREA.format('id="userInput" maxlength="10240"'),
    ),
}
PLAN = [
    "Plan the invoice export. Do not add dependencies.",
    "Stream the rows as CSV, with one file for each month.",
    "We decided to name the files by ledger period. What is left?",
    "The rounding of refunds is still open.",
]


@dataclass
class Chat:
    """`turns` alternate between the user and the assistant. The page shows the last `shown` of them."""

    site: str
    turns: list[str] = field(default_factory=PLAN.copy)
    id: str = "0a1b2c3d"
    title: str = "Invoice export"
    shown: int = 20
    status: int = 200
    reply: str = ""  # in place of the endpoint's own
    banner: str = ""
    start: int = START

    @property
    def url(self):
        return f"https://{SITES[self.site].host}{SITES[self.site].path}{self.id}"

    def messages(self):
        """Each one's number, whether it is the user's, its text and its time."""
        return [(n, n % 2 == 0, text, times.iso(self.start + n)) for n, text in enumerate(self.turns)]

    def elements(self):
        layout = SITES[self.site]
        return [
            ["user" if by_user else "agent", (layout.user if by_user else layout.answer).format(escape(text)), ""]
            for _, by_user, text, _ in self.messages()[-self.shown :]
        ]

    def html(self):
        shown = enumerate(self.elements(), max(len(self.turns) - self.shown, 0))
        return "".join(
            f'<section class="conversation-container" id="m{n}">{html}</section>' for n, (_, html, _) in shown
        )

    def record(self):
        """The endpoint's whole reply."""
        return RECORDS[self.site](self)


def _chatgpt(chat):
    mapping = {
        str(n): {
            "parent": str(n - 1) if n else None,
            "message": {
                "author": {"role": "user" if by_user else "assistant"},
                "create_time": START + n,
                "content": {"content_type": "text", "parts": [text]},
            },
        }
        for n, by_user, text, _ in chat.messages()
    }
    abandoned = {"author": {"role": "assistant"}, "content": {"parts": ["An abandoned answer."]}}
    mapping["old"] = {"parent": "0", "message": abandoned}
    leaf = str(len(chat.turns) - 1)
    return {"conversation_id": chat.id, "title": chat.title, "create_time": START, "current_node": leaf} | {
        "mapping": mapping
    }


def _claude(chat):
    listed = [
        {
            "uuid": str(n),
            "parent_message_uuid": str(n - 1),
            "sender": "human" if by_user else "assistant",
            "created_at": time,
            "content": [{"type": "text", "text": text}],
        }
        for n, by_user, text, time in chat.messages()
    ]
    return {"uuid": chat.id, "name": chat.title, "created_at": times.iso(START), "chat_messages": listed}


def _deepseek(chat):
    listed = [
        {
            "message_id": n + 1,
            "parent_id": n or None,
            "inserted_at": START + n,
            "fragments": [{"type": "REQUEST" if by_user else "RESPONSE", "content": text}],
        }
        for n, by_user, text, _ in chat.messages()
    ]
    session = {"id": chat.id, "title": chat.title, "current_message_id": len(listed)}
    return {"data": {"biz_data": {"chat_session": session, "chat_messages": listed}}}


def _perplexity(chat):
    entries = [
        {
            "context_uuid": f"context-{chat.id}",
            "backend_uuid": f"{chat.id}{n or ''}",
            "thread_title": chat.title,
            "query_str": text,
            "updated_datetime": time,
            "blocks": [{"intended_usage": "ask_text", "markdown_block": {"answer": chat.turns[n + 1]}}],
        }
        for n, _, text, time in chat.messages()[::2]
    ]
    return {"entries": entries}


def _copilot(chat):
    results = [
        {
            "author": {"type": "human" if by_user else "ai"},
            "createdAt": time,
            "content": [{"type": "text", "text": text}],
        }
        for _, by_user, text, time in chat.messages()
    ]
    return {"results": results[::-1]}


RECORDS = {"chatgpt": _chatgpt, "claude": _claude, "deepseek": _deepseek, "perplexity": _perplexity}
RECORDS["copilot"] = _copilot
ENDPOINTS = {
    "chatgpt": "/backend-api/conversation/{}",
    "claude": "/api/organizations/mine/chat_conversations/{}",
    "deepseek": "/api/v0/chat/history_messages",
    "perplexity": "/rest/thread/{}",
    "copilot": "/c/api/conversations/{}/history",
}
LOGINS = {
    "/api/auth/session": {"accessToken": TOKEN},
    "/api/organizations": [{"uuid": "another"}, {"uuid": "mine"}],
}
PAGE = """<!doctype html><meta charset="utf-8"><title>{title}</title>
<style>
  body {{ font: 15px/1.5 sans-serif; max-width: 620px; margin: 40px }} section {{ margin: 16px 0 }}
  .sr-only {{ position: absolute; clip-path: inset(50%) }}
  [data-editor] {{ display: block; width: 100%; min-height: 60px; border: 1px solid; white-space: pre-wrap }}
</style>
<nav><a href="/">{title}</a></nav><main>{messages}</main><aside>{banner}</aside>
<form>{composer}<button>Send</button></form>
<script>localStorage.userToken = JSON.stringify({{ value: "{token}" }})</script><script src="/editors.js"></script>"""


class Web:
    """Answers the browser's requests. Any that no stand-in expects is refused, and noted in `refused`."""

    def __init__(self, editors):
        self.editors = editors
        self.chats = []
        self.refused = []

    def handle(self, route):
        request = route.request
        if request.method == "GET" and (response := self._response(urlsplit(request.url), request)):
            return route.fulfill(**response)
        self.refused.append(f"{request.method} {request.url}")
        return route.abort()

    def _response(self, url, request):
        if not (site := next((name for name, layout in SITES.items() if layout.host == url.netloc), None)):
            return None
        query, chats = parse_qs(url.query), [chat for chat in self.chats if chat.site == site]
        if request.is_navigation_request():
            chat = next((chat for chat in chats if url.path.endswith(chat.id)), Chat(site, [], title="New chat"))
            parts = {"title": escape(chat.title), "messages": chat.html(), "banner": chat.banner, "token": TOKEN}
            return {"content_type": "text/html", "body": PAGE.format(composer=SITES[site].composer, **parts)}
        if url.path == "/editors.js":
            return {"content_type": "text/javascript", "body": self.editors}
        if url.path in LOGINS:
            return {"json": LOGINS[url.path]}
        if url.path == "/favicon.ico" or url.path.startswith("/api/organizations/another/"):
            return {"status": 404}
        for chat in chats:
            if url.path == ENDPOINTS.get(site, "").format(chat.id) and chat.id in request.url:
                return self._record(chat, query, request)
        return None

    def _record(self, chat, query, request):
        if chat.site in ("chatgpt", "deepseek") and request.headers.get("authorization") != f"Bearer {TOKEN}":
            return {"status": 401}
        record = chat.record()
        if chat.site == "perplexity":
            first = int(query.get("cursor", ["0"])[0])
            end = first + int(query["limit"][0])
            record = {"entries": record["entries"][first:end], "next_cursor": str(end) * (end < len(record["entries"]))}
        return {"status": chat.status, "content_type": "application/json", "body": chat.reply or json.dumps(record)}

#!/usr/bin/env python3
"""Scripted model server for driving real coding-agent CLIs (stdlib only, loopback only).

Speaks OpenAI Responses, OpenAI Chat Completions, Anthropic Messages and Gemini.
The reply depends only on the request: find the newest user text that contains a scripted
prompt, count the tool calls after it, play that step. Retries, resumes and concurrent
agents therefore need no shared state.
"""

import argparse
import gzip
import json
import os
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tool_dialects import calls_for

TOKENS_IN, TOKENS_OUT = 1200, 40
RESET_AFTER = 3 * 3600
WEEK = 7 * 86400


def new_id(prefix):
    return prefix + uuid.uuid4().hex[:24]


def text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(p.get("text") or p.get("encrypted_content") or "" for p in content or [])


def history(api, body):
    """Flatten a request to [(kind, text)], kind being user, assistant, call or another role."""
    out = []
    if api == "gemini":
        for message in body.get("contents", []):
            role = "assistant" if message.get("role") == "model" else "user"
            out.append((role, text_of(message.get("parts"))))
            out += [("call", "") for part in message.get("parts", []) if "functionCall" in part]
        return out
    for item in body.get("input" if api == "responses" else "messages", []):
        if item.get("type") in ("function_call", "custom_tool_call"):
            out.append(("call", ""))
            continue
        content = item.get("content")
        role = "user" if item.get("type") == "agent_message" else item.get("role")
        out.append((role, text_of(content)))
        blocks = content if isinstance(content, list) else []
        out += [("call", "") for block in blocks if block.get("type") == "tool_use"]
        out += [("call", "") for _ in item.get("tool_calls") or []]
    return out


def offered_tools(body):
    """Map tool name to its definition, whichever way the request nests them."""
    found = {}

    def walk(tools, namespace=None):
        for tool in tools or []:
            if "functionDeclarations" in tool:
                walk(tool["functionDeclarations"])
            elif tool.get("type") == "namespace":
                walk(tool.get("tools"), tool["name"])
            elif (tool.get("function") or tool).get("name"):
                tool = tool.get("function") or tool
                found[tool["name"]] = dict(tool, namespace=namespace)

    walk(body.get("tools"))
    for item in body.get("input") or []:
        walk(item.get("tools"))
    return found


def choose(script, api, body, cwd):
    """Return (label, step). The label is "<turn>.<step>", "<turn>.end", "side" or "unscripted"."""
    events, tools = history(api, body), offered_tools(body)
    if wants_json(body) or not (tools or script.get("no_tools")):
        return "side", {"say": side_reply(script, body, events)}
    turns = script["turns"] + script.get("subagent_turns", [])
    for at in range(len(events) - 1, -1, -1):
        kind, text = events[at]
        hits = [(text.rfind(t["user"]), n) for n, t in enumerate(turns) if "steps" in t]
        position, number = max(hits, default=(-1, 0))
        if kind != "user" or position < 0:
            continue
        steps = [
            dict(s, call=call, **({} if n == 0 else {"say": None, "think": None}))
            for s in turns[number]["steps"]
            for n, call in enumerate(calls_for(s, tools, cwd))
        ]
        later = events[at + 1 :]
        done = sum(kind == "call" for kind, _ in later)
        closing = steps[-1].get("say")
        if done >= len(steps) or (closing and any(k == "assistant" and closing in t for k, t in later)):
            break
        return f"{number}.{'end' if done == len(steps) - 1 else done}", steps[done]
    return "unscripted", {"say": script["summary"] if wants_summary(events) else "OK."}


def wants_summary(events):
    last = next((text for kind, text in reversed(events) if kind == "user"), "").lower()
    return "<task-notification>" not in last and ("summary" in last or "state_snapshot" in last)


def wants_json(body):
    settings = [body.get(key) for key in ("output_config", "text", "generationConfig", "response_format")]
    return "json" in json.dumps(settings).lower()


def side_reply(script, body, events):
    """Answer housekeeping requests: titles, classifiers and some compactions."""
    title = script.get("title", "Scripted session")
    if wants_json(body):
        return json.dumps({"title": title})
    return script["summary"] if wants_summary(events) else title


def responses_events(step, body):
    items = []
    if step.get("think"):
        items.append(
            {
                "type": "reasoning",
                "id": new_id("rs_"),
                "encrypted_content": "b3BhcXVl",
                "summary": [{"type": "summary_text", "text": step["think"]}],
            }
        )
    call = step.get("call")
    if step.get("say"):
        items.append(
            {
                "type": "message",
                "id": new_id("msg_"),
                "role": "assistant",
                "status": "completed",
                "phase": "commentary" if call else "final_answer",
                "content": [{"type": "output_text", "text": step["say"], "annotations": []}],
            }
        )
    if call:
        item = {"id": new_id("fc_"), "call_id": new_id("call_"), "name": call.name, "status": "completed"}
        if call.namespace:
            item["namespace"] = call.namespace
        if isinstance(call.args, str):
            items.append(dict(item, type="custom_tool_call", input=call.args))
        else:
            items.append(dict(item, type="function_call", arguments=json.dumps(call.args, ensure_ascii=False)))
    head = {"id": new_id("resp_"), "object": "response", "created_at": int(time.time()), "model": body.get("model")}
    yield {"type": "response.created", "response": head}
    for index, item in enumerate(items):
        is_text = item["type"] == "message"
        yield {
            "type": "response.output_item.added",
            "output_index": index,
            "item": dict(item, content=[]) if is_text else item,
        }
        if is_text:
            yield {
                "type": "response.output_text.delta",
                "output_index": index,
                "content_index": 0,
                "item_id": item["id"],
                "delta": step["say"],
            }
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
    yield {"type": "response.completed", "response": dict(head, status="completed", output=items, usage=usage)}


def anthropic_message(step, body):
    blocks, call = [], step.get("call")
    if step.get("think"):
        blocks.append({"type": "thinking", "thinking": step["think"], "signature": "b3BhcXVl"})
    if step.get("say"):
        blocks.append({"type": "text", "text": step["say"]})
    if call:
        blocks.append({"type": "tool_use", "id": new_id("toolu_"), "name": call.name, "input": call.args})
    return {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        "stop_reason": "tool_use" if call else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
    }


def anthropic_events(step, body):
    message = anthropic_message(step, body)
    yield {"type": "message_start", "message": dict(message, content=[], stop_reason=None)}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty = dict(block, input={})
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            empty = {"type": kind, kind: ""}
            deltas = [{"type": f"{kind}_delta", kind: block[kind]}]
        if kind == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "usage": {"output_tokens": TOKENS_OUT},
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
    }
    yield {"type": "message_stop"}


def chat_completion(step, body):
    message, call = {"role": "assistant", "content": step.get("say")}, step.get("call")
    if step.get("think"):
        message["reasoning_content"] = step["think"]
    if call:
        message["tool_calls"] = [
            {
                "index": 0,
                "id": new_id("call_"),
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.args)},
            }
        ]
    return {
        "id": new_id("chatcmpl-"),
        "object": "chat.completion",
        "created": int(time.time()),
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}],
        "usage": {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT},
    }


def chat_events(step, body):
    whole = dict(chat_completion(step, body), object="chat.completion.chunk")
    choice = whole["choices"][0]
    yield dict(whole, usage=None, choices=[{"index": 0, "delta": choice["message"], "finish_reason": None}])
    yield dict(whole, choices=[{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}])


def gemini_response(step, body):
    parts, call = [], step.get("call")
    if step.get("think"):
        parts.append({"text": step["think"], "thought": True})
    if step.get("say"):
        parts.append({"text": step["say"]})
    if call:
        parts.append({"functionCall": {"name": call.name, "args": call.args}})
    return {
        "candidates": [{"index": 0, "finishReason": "STOP", "content": {"role": "model", "parts": parts}}],
        "usageMetadata": {
            "promptTokenCount": TOKENS_IN,
            "candidatesTokenCount": TOKENS_OUT,
            "totalTokenCount": TOKENS_IN + TOKENS_OUT,
        },
    }


STREAM = {
    "responses": responses_events,
    "anthropic": anthropic_events,
    "chat": chat_events,
    "gemini": lambda step, body: [gemini_response(step, body)],
}
WHOLE = {
    "responses": lambda step, body: list(responses_events(step, body))[-1]["response"],
    "anthropic": anthropic_message,
    "chat": chat_completion,
    "gemini": gemini_response,
}


def limit_body(api, resets_at):
    if api == "responses":
        return {
            "error": {
                "type": "usage_limit_reached",
                "message": "The usage limit has been reached",
                "plan_type": "plus",
                "resets_at": resets_at,
                "resets_in_seconds": RESET_AFTER,
            }
        }
    if api == "anthropic":
        return {"type": "error", "error": {"type": "rate_limit_error", "message": "Usage limit reached."}}
    if api == "gemini":
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}
        return {
            "error": {
                "code": 429,
                "status": "RESOURCE_EXHAUSTED",
                "message": "Daily quota exceeded.",
                "details": [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}],
            }
        }
    return {"error": {"type": "insufficient_quota", "code": "insufficient_quota", "message": "Quota exceeded."}}


def quota_headers(api, used, resets_at):
    if api == "responses":
        return {
            "x-codex-primary-used-percent": used,
            "x-codex-primary-window-minutes": 300,
            "x-codex-primary-reset-at": resets_at,
            "x-codex-primary-reset-after-seconds": RESET_AFTER,
            "x-codex-secondary-used-percent": 31,
            "x-codex-secondary-window-minutes": 10080,
            "x-codex-secondary-reset-at": resets_at + WEEK // 2,
        }
    if api == "anthropic":
        status = "rejected" if used >= 100 else "allowed_warning" if used >= 90 else "allowed"
        fields = {
            "status": status,
            "reset": resets_at,
            "representative-claim": "five_hour",
            "5h-status": status,
            "5h-utilization": used / 100,
            "5h-reset": resets_at,
            "7d-status": "allowed",
            "7d-utilization": 0.31,
            "7d-reset": resets_at + WEEK // 2,
        }
        return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}
    return {"retry-after-ms": 200} if api == "chat" and used >= 100 else {}  # shortens the back-off


def api_for(path):
    route = path.split("?")[0].lower()
    for suffix, api in (
        ("/responses", "responses"),
        ("/chat/completions", "chat"),
        ("/messages", "anthropic"),
        ("generatecontent", "gemini"),
    ):
        if route.endswith(suffix):
            return api
    return None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def reply(self, status, payload, headers=None, content_type="application/json"):
        data = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.send_response(status)
        for name, value in {"content-type": content_type, "content-length": len(data), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_GET(self):
        self.reply(404, {"error": {"message": "not scripted"}})

    do_HEAD = do_GET

    def do_POST(self):
        server, api = self.server, api_for(self.path)
        raw = self.rfile.read(int(self.headers.get("content-length") or 0))
        try:
            body = json.loads(gzip.decompress(raw) if self.headers.get("content-encoding") == "gzip" else raw)
        except (ValueError, OSError):
            self.reply(400, {"error": {"message": "body is not JSON"}})
            return
        if api is None:
            server.record(self.path, None, "other", body)
            if "count" in self.path.lower():
                self.reply(200, {"input_tokens": TOKENS_IN, "totalTokens": TOKENS_IN})
            else:
                self.do_GET()
            return
        label, step = choose(server.script, api, body, server.cwd)
        server.record(self.path, api, label, body)
        time.sleep(step.get("delay", 0))
        used = 100 if step.get("limit") else step.get("used_percent", 42)
        headers = quota_headers(api, used, server.resets_at)
        if step.get("limit"):
            self.reply(429, limit_body(api, server.resets_at), {**headers, "x-should-retry": "false"})
        elif body.get("stream") or "streamGenerateContent" in self.path:
            frames = [
                (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
                for e in STREAM[api](step, body)
            ]
            self.reply(
                200, "".join(frames) + ("data: [DONE]\n\n" if api == "chat" else ""), headers, "text/event-stream"
            )
        else:
            self.reply(200, WHOLE[api](step, body), headers)


class MockModel(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, script, log_path, cwd, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        self.script = {"summary": "Summary of the work so far.", **script}
        self.log_path, self.cwd = log_path, str(cwd)
        self.resets_at = int(time.time()) + RESET_AFTER
        self.labels = []
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._lock = threading.Lock()

    def record(self, path, api, label, body):
        entry = {"time": time.time(), "path": path, "api": api, "step": label, "body": body}
        with self._lock, open(self.log_path, "a", encoding="utf-8") as log:
            log.write(json.dumps(entry) + "\n")
            self.labels.append(label)

    def saw(self, label, since=0):
        return label in self.labels[since:]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], ConnectionError):  # agents drop idle connections
            super().handle_error(request, client_address)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("script")
    parser.add_argument("--log", default="requests.jsonl")
    parser.add_argument("--cwd", default=".", help="the agent's project directory")
    parser.add_argument("--port", type=int, default=0)
    options = parser.parse_args()
    with open(options.script, encoding="utf-8") as handle:
        mock = MockModel(json.load(handle), options.log, os.path.abspath(options.cwd), options.port)
    print(mock.url, flush=True)
    mock.serve_forever()

"""Each hosted API on a loopback mock, with its key in a real keyring."""

import json
import time
from pathlib import Path

import pexpect
import pytest

from tests.support import CV, files_holding, store
from tests.vault.llm.mock_api import SILENCE, ollama_says
from vault import paths
from vault.settings import config_file

pytestmark = pytest.mark.slow

KEY = "key-" + "q7" * 12
FACT = "The cache is SQLite, as it needs no server."
CLAIMS = {"claims": [{"passage": 1, "quote": "The cache is SQLite", "text": "It is SQLite."}]}
ANSWER = json.dumps(CLAIMS)


def chat(content, reason="stop", refusal=None):
    return {"choices": [{"finish_reason": reason, "message": {"content": content, "refusal": refusal}}]}


def message(content, reason="end_turn"):
    return {
        "stop_reason": reason,
        "content": [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": content}],
    }


def candidate(content, reason="STOP"):
    return {
        "candidates": [
            {"finishReason": reason, "content": {"parts": [{"text": "Hm.", "thought": True}, {"text": content}]}}
        ]
    }


def error(status, text, /, **fields):
    return status, {"error": {"message": text, **fields}}


def google_quota(period):
    details = [{"violations": [{"quotaId": f"GenerateRequests{period}PerProjectPerModel"}]}, {"retryDelay": "0s"}]
    return error(429, "You exceeded your current quota.", code=429, status="RESOURCE_EXHAUSTED", details=details)


AT_ONCE = {"retry-after": "0"}
APIS = {
    "openai": {
        "says": chat,
        "cut": chat(ANSWER, "length"),
        "refusals": [chat(None, refusal="I cannot help."), chat(None, "content_filter")],
        "busy": (*error(429, "Rate limit reached.", code="rate_limit_exceeded"), AT_ONCE),
        "spent": [
            error(429, "No credit.", type="insufficient_quota"),
            error(429, "Cap.", code="project_spend_limit_exceeded"),
        ],
        "long": error(400, "Too long.", code="context_length_exceeded"),
    },
    "openrouter": {
        "says": chat,
        "cut": chat(ANSWER, "length"),
        "refusals": [chat(None, refusal="I cannot help.")],
        "busy": (200, {"error": {"code": 429, "message": "Rate limited upstream."}}, AT_ONCE),
        "spent": [
            error(402, "Insufficient credits.", code=402),
            error(429, "Rate limit exceeded: free-models-per-day"),
        ],
        "long": error(400, "This endpoint's maximum context length is 8192 tokens.", code=400),
    },
    "anthropic": {
        "says": message,
        "cut": message(ANSWER, "max_tokens"),
        "refusals": [message("", "refusal")],
        "busy": (*error(429, "Too many request tokens.", type="rate_limit_error"), AT_ONCE),
        "spent": [
            error(429, "Cap.", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            error(400, "You have reached your specified API usage limits."),
        ],
        "long": error(400, "prompt is too long: 300000 tokens > 200000 maximum"),
    },
    "gemini": {
        "says": candidate,
        "cut": candidate(ANSWER, "MAX_TOKENS"),
        "refusals": [candidate("", "SAFETY"), {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}],
        "busy": google_quota("PerMinute"),
        "spent": [google_quota("PerDay")],
        "long": error(400, "The input token count exceeds the maximum number of tokens allowed."),
    },
}


@pytest.fixture
def use(cv, shop, api, lock_keyring):
    def named(provider):
        store(("user", FACT))
        return cv("models", "use", provider, "some-model", "--url", api.url, input=f"{KEY}\r\n")

    return named


def expected_request(provider, instructions, text, schema):
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": text}]
    shaped = {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}
    common, bearer = (
        {"model": "some-model", "messages": messages, "response_format": shaped},
        {"authorization": f"Bearer {KEY}"},
    )
    private = {"data_collection": "deny", "require_parameters": True}
    whole = [{"id": "context-compression", "enabled": False}]
    return {
        "openai": ("/chat/completions", bearer, common | {"max_completion_tokens": 16000, "store": False}),
        "openrouter": (
            "/chat/completions",
            bearer,
            common | {"max_tokens": 16000, "provider": private, "plugins": whole},
        ),
        "anthropic": (
            "/messages",
            {"x-api-key": KEY, "anthropic-version": "2023-06-01"},
            {
                "model": "some-model",
                "max_tokens": 16000,
                "system": instructions,
                "messages": messages[1:],
                "output_config": {"format": {"type": "json_schema", "schema": schema}},
            },
        ),
        "gemini": (
            "/models/some-model:generateContent",
            {"x-goog-api-key": KEY},
            {
                "systemInstruction": {"parts": [{"text": instructions}]},
                "contents": [{"role": "user", "parts": [{"text": text}]}],
                "generationConfig": {
                    "responseMimeType": "application/json",
                    "responseJsonSchema": schema,
                    "maxOutputTokens": 16000,
                },
            },
        ),
    }[provider]


def closed(**properties):
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@pytest.mark.parametrize("provider", APIS)
def test_the_request_and_its_answer(provider, use, api, cv, home):
    from vault.llm import reading, tasks

    saved = use(provider)
    api.will(APIS[provider]["says"](ANSWER))
    answer = cv.json("ask", "which cache")
    assert answer["text"] == f"It is SQLite. [{answer['evidence'][0]['citation']}]"
    assert answer["written_by"].startswith("some-model (")
    claim = closed(passage={"type": "integer"}, quote={"type": "string"}, text={"type": "string"})
    text = json.dumps({"number": 1, "from": answer["evidence"][0]["label"], "text": FACT})
    instructions = f"{tasks.ANSWER}which cache\n{reading.FRAME}"
    path, headers, body = expected_request(
        provider, instructions, text, closed(claims={"type": "array", "items": claim})
    )
    (request,) = api.requests
    assert (request.path, {name: request.headers[name] for name in headers}, request.body) == (path, headers, body)
    assert not files_holding(KEY, home)
    assert ("unpaid tier" in saved.stderr) == (provider == "gemini")


@pytest.mark.parametrize("provider", APIS)
def test_each_failure_is_named_and_ends_in_the_evidence(provider, use, api, cv):
    use(provider)
    its = APIS[provider]

    def fails(reply, cause, calls=1):
        api.will(reply)
        result = cv("ask", "which cache")
        assert (cause in result.stderr, len(api.requests)) == (True, calls), result.stderr
        assert "Answered by no model" in result.stderr
        assert FACT in result.stdout
        assert KEY not in result.stderr

    fails(its["cut"], "cut off")
    for refusal in its["refusals"]:
        fails(refusal, "refused")
    for spent in its["spent"]:
        fails(spent, "credit or quota is used up")
    fails(its["busy"], "Try again later", calls=4)
    fails("<html>Gateway</html>", "not valid JSON")
    fails(its["says"]('{"claims": [{"passage'), "not the JSON that was asked for")
    fails(error(401, f"Incorrect key: {KEY}"), f"cv models use {provider}")
    config_file.save({"models.timeout_seconds": 0.5})
    fails(SILENCE, "no answer in 0.5 s")


@pytest.mark.parametrize("provider", APIS)
def test_too_much_input_is_split_and_none_is_lost(provider, use, api, cv):
    use(provider)
    its, words = APIS[provider], [f"word{number}x" for number in range(300)]
    api.will(its["busy"], its["long"], its["cut"], its["says"]('{"entries": []}'))
    assert cv.json("distill", "--text", " ".join(words))["written_by"].startswith("some-model")
    answered = json.dumps([request.body for request in api.requests[3:]])
    assert (len(api.requests), [answered.count(word) for word in words]) == (6, [1] * 300)


def test_a_short_wait_is_kept_and_a_long_one_is_not(use, api, cv):
    use("openai")
    times = []

    def timed(reply):
        return lambda _: times.append(time.monotonic()) or reply

    api.will(timed((*error(429, "Slow down."), {"retry-after": "1.5"})), timed(chat(ANSWER)))
    assert cv.json("ask", "which cache")["claims"]
    assert times[1] - times[0] >= 1.5
    api.will((*error(429, "Slow down."), {"retry-after": "3600"}))
    assert (cv.json("ask", "which cache")["claims"], len(api.requests)) == ([], 1)


def test_the_order_is_device_then_key_unless_the_key_is_preferred(use, api, local, cv):
    use("openai")
    api.will(chat(ANSWER))
    local.will(ollama_says(**CLAIMS))
    assert "Answered by tiny (Ollama, on this device)" in cv("ask", "which cache").stderr
    assert not api.requests
    cv("config", "set", "models.prefer_key", "true")
    assert "Answered by some-model (OpenAI" in cv("ask", "which cache").stderr
    cv("config", "unset", "models.prefer_key")
    local.will((404, {"error": "model 'tiny' not found"}))
    told = cv("ask", "which cache").stderr
    assert "ollama pull tiny" in told
    assert "Answered by some-model (OpenAI" in told


def test_only_asking_for_a_model_calls_one(use, api, cv):
    from vault.memory.distiller import distill_text
    from vault.projects import registry

    use("openai")
    for command in ("prepare", "prepare cache", "memory", "memory conflicts", "status", "models", "search cache"):
        cv(*command.split())
    made = distill_text(registry.register("."), "We decided to ship weekly.", hosted=False)
    assert (made.written_by, made.notices, len(made.entries), api.requests) == ("no model", [], 1, [])


def test_a_key_is_never_taken_from_the_environment_nor_sent_elsewhere(use, api, cv, monkeypatch):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY"):
        monkeypatch.setenv(name, KEY)
    use("openai")
    for changes in (
        {"models.hosted_url": f"{api.url}/other"},
        {"models.hosted_url": api.url, "models.provider": "gemini"},
    ):
        config_file.save(changes)
        assert "holds no key" in cv("ask", "which cache").stderr
    assert not api.requests


def test_off_deletes_the_key_and_a_locked_keyring_is_no_dead_end(use, api, cv, lock_keyring):
    use("openai")
    cv("models", "use", "openai", "other-model", "--url", api.url)  # with no key given, the stored one stays
    assert cv.json("models", "off") == {"order": [], "embeddings": None}
    cv("models", "use", "openai", "--url", api.url, status=2)
    use("openai")
    lock_keyring()
    result = cv("ask", "which cache")
    assert "locked" in result.stderr
    assert FACT in result.stdout


def test_a_key_is_typed_unseen(cv, api, lock_keyring):
    terminal = pexpect.spawn(CV, ["models", "use", "anthropic", "--url", api.url], encoding="utf-8", timeout=60)
    terminal.expect("API key")
    terminal.sendline(KEY)
    assert KEY not in terminal.read()
    api.will(message('{"ready": true}'))
    assert "it answers" in cv("models", "test").stdout
    assert api.requests[0].headers["x-api-key"] == KEY


def test_a_key_with_no_safe_place_is_refused(cv, home):
    assert "no keyring" in cv("models", "use", "openai", input=KEY, status=1).stderr
    in_arguments = "sk-proj-" + "a1" * 30
    assert in_arguments not in cv("models", "use", "openai", in_arguments, status=2).stderr
    assert "https" in cv("models", "use", "openai", "--url", "http://gateway.invalid", input=KEY, status=2).stderr
    assert not Path(paths.CONFIG()).exists()
    assert not files_holding(KEY, home)

"""Damaged input is read or refused with a message, and what was stored from it never breaks a later command."""

import io
import json
import re
import shutil
import traceback
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path

import pytest

from agent import agents
from agent.following import Follower
from backup import creating, sealing
from cv_cli import dispatch
from shellhooks import spool
from tests.backup.helpers import Backup
from tests.faults import mutating
from tests.support import SAMPLES, START, store
from vault import dates, files, paths, times
from vault.brief import prose
from vault.errors import CvError
from vault.importing.importer import import_paths
from vault.model import Event, command_event, rewind_event
from vault.projects import registry
from vault.redaction import redact
from vault.store import markdown, session_file

PROSE = """We decided to use Postgres, not SQLite. Never commit secrets!
## Plan
1. Fix `cart.py` (e.g. the total) — see https://example.org/a.b
- [x] **Done:** tests pass; 3 failed before.
```
Traceback: error
```
> quoted | a | table |
好的。Actually, use MySQL instead?"""
LOOK_UPS = ("list", "history", "show", "prepare", "decisions", "problems", "tasks", "timeline", "search the", "memory")
LOOK_UPS += ("retrieve cart tests", "prepare cart", "export -o -", "export --format json -o -", "why cart.py:1")


def fuzz(rounds, attempt):
    """Fails with one seed for each place that crashed."""
    crashes = {}
    for seed, chance in mutating.chances(rounds):
        try:
            with suppress(CvError):
                attempt(chance)
        except Exception as error:
            frames = [f"{Path(f.filename).name}:{f.lineno}" for f in traceback.extract_tb(error.__traceback__)[-3:]]
            crashes.setdefault(f"{type(error).__name__} at {' '.join(frames)}", f"seed {seed}: {error!s:.200}")
    if crashes:
        pytest.fail("\n".join(f"{place}, {cause!a}" for place, cause in crashes.items()), pytrace=False)


def command(*arguments):
    """In this process, for speed. It prints as it would to a UTF-8 pipe."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())), redirect_stderr(io.TextIOWrapper(io.BytesIO())):
        dispatch.dispatch(list(arguments))


def look_up():
    for line in LOOK_UPS:
        command(*line.split())


def empty_vault():
    shutil.rmtree(paths.data(), ignore_errors=True)
    return registry.register(".")


def every_kind_of_event():
    return [
        Event("e1", "user", times.iso(START), PROSE),
        Event("e2", "agent", times.iso(START + 1), PROSE, {"model": "m"}),
        command_event("e3", times.iso(START + 2), "pytest", "1 failed", 1, by="agent", cwd="/w", duration=1.5),
        Event("e4", "edit", times.iso(START + 3), "+def total(prices, discount):", {"path": "cart.py"}),
        Event("e5", "plan", times.iso(START + 4), "Plan", {"items": [{"text": "Test", "status": "pending"}]}),
        Event("e6", "task", times.iso(START + 5), "Test the cart", {"by": "user", "during": "s"}),
        Event("e7", "problem", times.iso(START + 6), "It fails", {"command": "make", "exit_code": 2}),
        Event("e8", "tool", times.iso(START + 7), "Read", {"tool": "Read", "path": "a", "failed": True}),
        Event("e9", "limit", times.iso(START + 8), "Limit", {"reached": True, "resets_at": times.iso(START)}),
        rewind_event("e10", times.iso(START + 9), ["e6"]),
    ]


def test_session_markdown(shop):
    ours = Path(store(*every_kind_of_event())[0].path).read_text()
    theirs = [path.read_text() for path in sorted((SAMPLES / "contextvault/vault").glob("[si]*/**/*.md"))]

    def attempt(chance):
        def damaged(found):
            return json.dumps(mutating.value(chance, json.loads(found[0])), separators=(",", ":"))

        text = re.sub(r"(?<=context-event: ).*(?= -->)", damaged, chance.choice([ours] * 9 + theirs))
        Path(empty_vault().file("sessions", "a.md")).write_bytes(mutating.data(chance, text.encode()))
        look_up()
        command("forget", "--text", "cart", "--yes")

    fuzz(15, attempt)


def test_stored_text_reads_back_exactly(shop):
    session, _ = store(("user", "Hello"))

    def attempt(chance):
        texts = [mutating.text(chance, PROSE).encode(errors="replace").decode().replace("\0", "") for _ in "ab"]
        events = [Event(f"e{n}", chance.choice(["user", "output"]), times.iso(START), t) for n, t in enumerate(texts)]
        read = session_file.parse(markdown.render_session(session, events).encode(), "a.md", 0)[1]
        assert [event.text for event in read] == texts

    fuzz(500, attempt)


@pytest.mark.parametrize("name", ["claude", "codex", "copilot", "gemini", "qwen"])
def test_transcripts(shop, home, name):
    agent = agents.load(name)
    for case in sorted((SAMPLES / name).glob("*/home")):
        shutil.copytree(case, home, dirs_exist_ok=True)
    found = sorted(Path(path) for path, *_ in agent.changed_since(0))
    originals = {path: path.read_bytes() for path in found}

    def attempt(chance):
        path = chance.choice(found)
        path.write_bytes(mutating.json_or_data(chance, originals[path]))
        Follower(empty_vault()).sync(agent, str(path))
        look_up()

    fuzz(8, attempt)


def test_imports(shop, home):
    samples = [*(SAMPLES / "imports").rglob("*"), *(SAMPLES / "contextvault/vault").rglob("*")]
    samples = sorted(path for path in samples if path.is_file() and path.suffix != ".zip")

    def attempt(chance):
        sample, project = chance.choice(samples), empty_vault()
        (home / sample.name).write_bytes(mutating.json_or_data(chance, sample.read_bytes()))
        for _ in ("first", "again"):
            outcome = import_paths([str(home / sample.name)], lambda: project)
        assert not outcome.events, "importing again added something"
        look_up()

    fuzz(20, attempt)


def test_spool_records(shop):
    def attempt(chance):
        fields = ["0", chance.choice(["", f"{START}.5", str(START)]), "20", str(shop), "make test"]
        at = chance.randrange(len(fields))
        fields[at] = chance.choice([mutating.text(chance, fields[at]), *chance.choices(mutating.PIECES, k=2)])
        empty_vault()
        files.write_atomically(paths.spool("1"), "\0".join(fields).encode(errors="surrogatepass") + spool.END)
        spool.drain()
        command("history", "--all")

    fuzz(40, attempt)


def test_queries(shop):
    store(*every_kind_of_event())

    def attempt(chance):
        query = mutating.text(
            chance, chance.choice(['cart.py "use Postgres" -sqlite migr*', "what failed yesterday", ""])
        )
        query = query.encode(errors="surrogatepass").decode(errors="surrogateescape").replace("\0", "")  # as argv
        for name in ("search", "retrieve", "prepare", "history", "decisions", "show"):
            command(name, "--", query)
        for flag in ("source", "type", "project", "since"):
            command("history", f"--{flag}={query}")

    fuzz(40, attempt)


def test_dates():
    def attempt(chance):
        typed = mutating.text(
            chance, chance.choice(["2w", "1.5 days ago", "2026-12-01T10:00+02:00", "1 Dec", "3pm", ""])
        )
        assert times.local(dates.parse_date(typed, end=chance.random() < 0.5))
        assert dates.parse_duration(typed) > 0

    fuzz(2000, attempt)


def test_backup_manifests(shop, tmp_path, monkeypatch):
    """As a later or faulty cv might write them: encryption keeps out all other damage."""
    disk, seal = Backup(tmp_path / "disk", tmp_path / "scratch"), sealing.seal
    store(("user", "Hello"))

    def attempt(chance):
        def seal_damaged(plain, key, header):
            if "number" in header and chance.random() < 0.4:
                header = header | {"x": 0} if not isinstance(new := mutating.value(chance, header), dict) else new
            elif "number" in header:
                plain = json.dumps(mutating.value(chance, json.loads(plain))).encode()
            return seal(plain, key, header)

        shutil.rmtree(disk.folder / "machines", ignore_errors=True)
        shutil.rmtree(tmp_path / "scratch", ignore_errors=True)
        monkeypatch.setattr(sealing, "seal", seal_damaged)
        creating.back_up()
        disk.ids()
        disk.verify()
        disk.restore(to=str(tmp_path / "scratch"))

    monkeypatch.setattr("os.sync", lambda: None)
    fuzz(40, attempt)


def test_redaction():
    token = "ghp_" + "a1" * 18
    uses = 'DB_PASSWORD=\'hunter22\' curl -u me:hunter22 https://me:hunter22@example.org {"api_key": "hunter22"}'

    def attempt(chance):
        text = f"{mutating.text(chance, uses)} {token} {mutating.text(chance, uses)}"
        assert token[4:] not in redact(text)
        assert redact(text, keep_lines=True).count("\n") == text.count("\n")

    fuzz(2000, attempt)


def test_brief_prose():
    def attempt(chance):
        text = mutating.text(chance, PROSE).encode(errors="replace").decode()
        for sentence in prose.sentences(text, typed=chance.random() < 0.5, most=chance.choice([50, 10_000])):
            prose.clip(prose.as_quoted(sentence), chance.randint(10, 80))

    fuzz(1000, attempt)

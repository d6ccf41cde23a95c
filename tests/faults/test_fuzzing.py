"""The parsers of cv's own files, and of what the user types. Those of other programs' output are beside this file."""

import json
import os
import re
import shutil
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from agent import command_line
from backup import destination, keys, routine, sealed_file
from service.mcp_server import jsonc
from service.operations import grants
from service.web import safe_html
from shellhooks import outbox, spool
from tests.backup.helpers import Backup
from tests.faults import mutating
from tests.faults.fuzzing import PROSE, as_argument, command, empty_vault, every_kind_of_event, fuzz, look_up
from tests.support import SAMPLES, START, store
from vault import dates, files, paths, times
from vault.entries import logbook
from vault.events import Event, command_event
from vault.memory import entry_changes, memory_file
from vault.provenance.writes import writes_of
from vault.recorder import Recorder
from vault.redaction import redact
from vault.settings import descriptions, schema
from vault.store import exclusions, links, markdown, session_file
from vault.text.passages import passages

pytestmark = pytest.mark.slow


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


def test_spool_records(shop):
    def attempt(chance):
        fields = ["0", chance.choice(["", f"{START}.5", str(START)]), "20", str(shop), "make test"]
        at = chance.randrange(len(fields))
        fields[at] = chance.choice([mutating.text(chance, fields[at]), *chance.choices(mutating.PIECES, k=2)])
        empty_vault()
        files.write_atomically(paths.SPOOL("1"), "\0".join(fields).encode(errors="surrogatepass") + spool.END)
        spool.drain()
        command("history", "--all")

    fuzz(40, attempt)


def test_queries(shop):
    store(*every_kind_of_event())

    def attempt(chance):
        query = mutating.text(
            chance, chance.choice(['cart.py "use Postgres" -sqlite migr*', "what failed yesterday", ""])
        )
        query = as_argument(query)
        for name in ("search", "retrieve", "prepare", "history", "decisions", "show"):
            command(name, "--", query, may_refuse=True)
        for flag in ("source", "type", "project", "since"):
            command("history", f"--{flag}={query}", may_refuse=True)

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
    disk, seal = Backup(tmp_path / "disk", tmp_path / "scratch"), sealed_file.seal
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
        monkeypatch.setattr(sealed_file, "seal", seal_damaged)
        routine.back_up()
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


def test_passages():
    def attempt(chance):
        text = mutating.text(chance, PROSE).encode(errors="replace").decode()
        found = passages(text, typed=chance.random() < 0.5, whole_below=chance.choice([0, 240]))
        assert all(earlier.end <= later.start for earlier, later in pairwise(found))
        assert "".join(filter(str.isalnum, "".join(each.text for each in found))) == "".join(filter(str.isalnum, text))

    fuzz(1000, attempt)


def test_memory_entries_and_notes(shop):
    def attempt(chance):
        project = empty_vault()
        store(("user", PROSE))
        entry_changes.add(project, "project", "Never use Postgres")
        entry = Path(entry_changes.add(project, "decision", PROSE, entities=["Postgres"], tags=["a", "b"]).path)
        entry.write_bytes(mutating.data(chance, entry.read_bytes()))
        notes = f"{memory_file.HEADING}\n{PROSE}\n{memory_file.START}\nOld\n{memory_file.END}\n"
        Path(project.file(memory_file.MEMORY_FILE)).write_bytes(mutating.data(chance, notes.encode()))
        for line in ("memory", "memory list --json", "memory graph", "memory conflicts", "distill", "prepare"):
            command(*line.split())
        command("forget", "--text", "Postgres", "--yes")

    fuzz(15, attempt)


@pytest.mark.parametrize("name", ["project.json", "links.json", "pauses.json", "grants.json"])
def test_lists_that_can_be_edited_by_hand(shop, name):
    def attempt(chance):
        project = empty_vault()
        links.add_link(project, *(store(("user", "Hello"), name=each)[0].id for each in "ab"), "follows")
        exclusions.set_paused(True)
        exclusions.set_paused(False)
        grants.give(grants.Client("api", "editor"), project.id, grants.READ)
        path = chance.choice(sorted(Path(paths.data()).rglob(name)))
        path.write_bytes(mutating.json_or_data(chance, path.read_bytes()))
        for line in ("log note Hello", "projects", "grants", "prepare", "timeline", "export -o -", "pause", "resume"):
            command(*line.split(), may_refuse=True)

    fuzz(10, attempt)


def test_entries_left_by_a_sandbox(shop):
    def attempt(chance):
        project = empty_vault()
        outbox.leave(logbook.new_entry(".", "note", "Hello"), os.getcwd(), project.id)
        (path,) = Path(paths.OUTBOX()).iterdir()
        try:
            path.write_bytes(mutating.json_or_data(chance, path.read_bytes()))
            outbox.drain()
        finally:
            shutil.rmtree(paths.OUTBOX())
        command("history", "--all")

    fuzz(20, attempt)


def test_recorded_lines(shop):
    typed = f"/title A\n/source b\n/user Hello\n/paste\n{PROSE}\n/endpaste\n/task Test\n/help\n/end"

    def attempt(chance):
        recorder = Recorder(empty_vault(), str(shop))
        for line in mutating.text(chance, typed).split("\n"):
            recorder.take(line)
        recorder.finish()
        look_up()

    fuzz(20, attempt)


def test_settings():
    written = (
        '[brief]\nbudget = 900\n[models]\nollama_url = "http://localhost:1"\n[capture]\noutput_characters = 4000\n'
    )

    def attempt(chance):
        with suppress(ValueError):  # which the settings' validation words for the user
            schema.normalise_hotkey(mutating.text(chance, "Ctrl-X y"))
        files.write_atomically(paths.CONFIG(), mutating.data(chance, written.encode()))
        command("config")
        value = mutating.text(chance, chance.choice(["", "2h", "true", "900", "ctrl-x d", "https://example.org:1/v1"]))
        files.remove(paths.CONFIG())
        command("config", "set", chance.choice(list(descriptions())), "--", as_argument(value), may_refuse=True)

    fuzz(40, attempt)


def test_other_programs_settings_keep_their_meaning():
    written = '// Mine\n{\n  "theme": "a//b", /* x */\n  "servers": {"other": {"args": [1, "}"],},},\n}\n'

    def attempt(chance):
        text = mutating.text(chance, written)
        try:
            before = jsonc.loads(text)
        except ValueError:
            return
        if isinstance(servers := before.get("servers", {}), dict):
            added = jsonc.with_member(text, "servers", "cv", {"command": "cv"})
            assert jsonc.loads(added) == before | {"servers": servers | {"cv": {"command": "cv"}}}
            assert {"servers": {}} | jsonc.loads(jsonc.without_member(added, "servers", "cv")) == {
                "servers": {}
            } | before

    fuzz(2000, attempt)


def test_recovery_codes_and_destinations():
    key = X25519PrivateKey.from_private_bytes(bytes(range(32)))

    def attempt(chance):
        if chance.random() < 0.5:
            destination.parse(as_argument(mutating.text(chance, chance.choice(["~/backups", "box:cv", ""]))))
        else:
            read = keys.from_recovery_code(mutating.text(chance, keys.recovery_code(key)))
            assert read.private_bytes_raw() == key.private_bytes_raw()

    fuzz(1000, attempt)


def test_command_lines():
    scripts = ["cd src && sed -i 's/a\\(b\\)/c/g' a.py", "cat > a.py <<'E'\nx = 1\nE\nprintf '%s\\n' y | tee -a b.py"]

    def attempt(chance):
        typed = mutating.text(chance, chance.choice([*scripts, "env A=1 npx -y @openai/codex@1 exec --model=m -- hi"]))
        writes_of(command_event("e", times.iso(START), typed, "", 0), "/w", "/w")
        command_line.recognise(as_argument(typed).split() or ["x"])

    fuzz(1000, attempt)


def test_the_apps_markdown_never_holds_a_script():
    def attempt(chance):
        text = mutating.text(chance, f"{PROSE}\n[a](javascript:x) <script>x</script> [4f7kq2m] ![b](c)")
        for html in (safe_html.markdown(text) or "", safe_html.cited(text)):
            assert not re.search('<script|<img|href="javascript', html)

    fuzz(200, attempt)

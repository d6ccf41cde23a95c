import io
import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from tests.support import files_holding, git, store
from tests.vault.importing.exports import bring, chatgpt, docx, pdf
from vault import paths
from vault.importing.importer import import_dropped
from vault.projects import registry

pytestmark = pytest.mark.slow


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def drop(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return import_dropped(packed, lambda: registry.register("."))


def titles(cv, *options):
    return sorted(session["title"] for session in cv.json("list", "--source", "document", *options))


def test_each_kind_is_cited_by_file_and_place_everywhere(cv, shop):
    write({"docs/bees.md": "# Bees\n" + "Filler text.\n" * 30 + "\n## Swarms\n\nMove the walrus.\n"})
    write({"hive.pdf": pdf("Contents", "", "Feed the narwhal")})
    docx("wax.docx", f"<p><r><t>{'Filler. ' * 200}</t></r></p><p><ins><r><t>Melt the manatee</t></r></ins></p>")
    assert "Documents: 4 kept" in cv("import", ".").stdout
    for word, place in {
        "walrus": "docs/bees.md:33-35",
        "narwhal": "hive.pdf, page 3",
        "manatee": "wax.docx, paragraph 2",
    }.items():
        (hit,) = cv.json("search", word)
        for command in (["search", word], ["retrieve", word], ["show", hit["id"]], ["prepare", word]):
            assert place in cv(*command).stdout


def test_a_changed_file_replaces_its_copy_from_any_worktree(cv, shop):
    write({"notes.md": "the walrus"})
    assert [bring("notes.md").kept, bring(".").kept, bring(shop / "notes.md").kept] == [1, 1, 0]
    git(shop, "worktree", "add", "../other")
    write({"../other/notes.md": "the narwhal"})
    cv("import", "../other/notes.md")
    assert (cv.json("search", "walrus"), len(cv.json("search", "narwhal"))) == ([], 1)
    assert files_holding("walrus", paths.vaults()) == []
    write({"notes.md": "\n"})
    bring("notes.md")
    assert (cv.json("search", "narwhal"), titles(cv)) == ([], ["cart.py"])


@pytest.mark.parametrize("packed", [False, True])
def test_what_is_left_out_has_its_reason(cv, home, packed):
    reasons = {
        "ignored by git": ["a.log", "src/local.txt"],
        "secret file": [".env", "id_rsa", "src/secrets.yaml", "prod.env", "tls.pem"],
        "lock file": ["uv.lock", "package-lock.json", "go.sum"],
        "bundle or generated": ["app.min.js"],
        "data in no chat format": ["people.csv"],
    }
    expected = {name: reason for reason, names in reasons.items() for name in names}
    write({f"tree/{name}": "walrus" for name in (*expected, "build/out.txt", "node_modules/x/README.md")})
    write({"tree/.gitignore": "\ufeff*.log\r\n/build/\r\n[\r\n!\r\n", "tree/src/.gitignore": "local.txt\n!keep.log"})
    write({"tree/logo.png": b"\x89PNG\r\n\x1a\n\0\0walrus", "tree/app.js": "walrus();" * 900, "tree/blank.py": ""})
    expected |= {"logo.png": "binary", "app.js": "bundle or generated", "blank.py": "empty"}
    kept = ["local.txt", "secrets.py", "src/build/plan.md", "src/keep.log"]
    write({f"tree/{name}": "narwhal" for name in kept})
    source = shutil.make_archive("tree", "zip", "tree") if packed else str(home / "tree")
    found = {file["path"][len(source) + 1 :]: file["reason"] for file in cv.json("import", source)["left_out"]}
    assert found.items() >= expected.items()
    assert [title.split("/", 2)[2] for title in titles(cv)] == kept
    assert files_holding("walrus") == []


def test_rules_from_above_hold_unless_they_ignore_the_given_folder(cv, shop):
    write({".gitignore": "*.log\nprivate/", ".git/info/exclude": "mine.md"})
    write(dict.fromkeys(("docs/a.log", "docs/mine.md", "docs/b.md", "private/c.md"), "text"))
    bring("docs", "private")
    assert titles(cv) == ["docs/b.md", "private/c.md"]


def test_a_secret_file_is_refused_even_by_name(cv, shop):
    write({".env": "COLOUR=red"})
    assert "secret file" in cv("import", ".env", status=1).stderr


def test_a_key_longer_than_a_passage_is_masked_and_lines_keep_their_numbers(cv, shop):
    line, mark = "Ab1c" * 16, "-----{} PRIVATE KEY-----\n".format
    write({"setup.md": "Text. " * 40 + "\n" + mark("BEGIN") + f"{line}\n" * 80 + mark("END") + "\n# After\n"})
    assert [bring("setup.md").kept, bring("setup.md").kept] == [1, 0]
    assert files_holding(line) == []
    assert cv.json("search", "after")[0]["line"] == 85


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_text_as_other_systems_save_it(cv, shop, encoding, newline):
    write({"a.txt": f"{newline}café{newline}“crème”".encode(encoding)})
    bring("a.txt")
    (event,) = cv.json("show")["events"]
    assert (event["text"], event["line"], event["last"]) == ("café\n“crème”", 2, 3)


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1250", "x = 1\n" * 50 + "# by Paweł"),
        ("cp1252", "x = 1\n" * 20_000 + "# by José"),
        ("cp1251", "Мы решили хранить цены в копейках."),
        ("cp1252", json.dumps([chatgpt("Hello")]).replace("Hello", "Olá")),
        ("cp1252", "Conversation,Time,Author,Message\nA,2026-12-01T09:00:00,Human,Olá\n"),
        ("cp1252", "---\nconversation_id: a\n---\n## User\nOlá\n"),
        ("cp1252", "# ContextVault Project Memory\n\nOlá\n"),
        ("cp1252", "---\ncv_memory: 1\n---\nOlá\n"),
    ],
    ids=["one letter", "far down", "all letters", "JSON", "CSV", "session", "memory.md", "memory entry"],
)
def test_a_legacy_encoding_is_refused_and_never_guessed(shop, encoding, text):
    write({"a.txt": text.encode(encoding)})
    ((_, reason),) = bring("a.txt").skipped
    assert "not UTF-8" in reason
    assert not Path(paths.vaults()).exists()
    write({"a.txt": text.encode("utf-16")})
    assert bring("a.txt").skipped == []
    assert files_holding(re.search(r"\w*[^\0-\x7f]", text)[0][1:], paths.vaults())


def test_documents_go_to_their_own_project_else_the_current_one(cv, shop, home):
    write({"../lab/a.md": "text", "../loose/b.md": "text"})
    git(home / "lab", "init")
    cv("import", "../lab", "../loose", "--dry-run")
    assert not Path(paths.vaults()).exists()
    cv("import", "../lab", "../loose")
    cv("import", "../lab", "--project", "personal")
    assert [titles(cv, "--project", name) for name in ("lab", "shop", "personal")] == [
        ["a.md"],
        ["~/loose/b.md"],
        ["~/lab/a.md"],
    ]


def test_a_plain_folder_that_becomes_a_project_is_not_imported_twice(cv, home):
    write({"notes/sub/a.md": "text", "notes/sub/b.md": "text"})
    assert [cv.json("import", "sub", cwd=home / "notes")["kept"] for _ in range(2)] == [2, 0]
    assert cv.json("import", "notes/sub")["kept"] == 0


def test_documents_never_crowd_out_conversations(cv, shop):
    session, _ = store(("user", "Fix the cart total"), ("agent", "Fixed."))
    write({f"docs/{number}.md": "The cart total." for number in range(30)})
    bring("docs")
    assert cv.json("list", "--limit", "1")[0]["id"] == cv.json("show")["id"] == session.id
    assert ".md" not in cv("list").stdout + cv("history").stdout + cv("prepare").stdout
    assert "Fix the cart total" in cv("prepare", "cart total", "--budget", "300").stdout


@pytest.mark.parametrize("by_text", [False, True])
def test_a_forgotten_passage_does_not_return_when_the_file_changes(cv, shop, by_text):
    sections = [f"# {name}\n{f'{name[0]} text. ' * 50}\n\n" for name in ("Zero", "One", "Walrus", "Three", "Four")]
    write({"a.md": "".join(sections[1:4])})
    bring("a.md")
    cv("forget", *(["--text", "Walrus"] if by_text else [cv.json("search", "walrus")[0]["id"]]), "--yes")
    assert bring("a.md").unchanged == 1
    for version in (sections[:4], sections):
        write({"a.md": "".join(version)})
        report = bring("a.md")
        assert (report.kept, report.left_out[0].reason, bring("a.md").unchanged) == (
            1,
            "the part that was forgotten",
            1,
        )
        assert files_holding("walrus") == []
    assert [cv.json("search", word)[0]["line"] for word in ("zero", "four")] == [1, 13]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        ("Use port 443.", "Use port 443."),
        ("Use port 80.\nAsk for the code.", None),
        ("Use port 8443. Type zzleak99 in.", None),
        (
            "Title\nUse port 80. Code zzleak99.\nAgain: ZZLEAK99",
            "Title\nUse port 80. Code [forgotten].\nAgain: [forgotten]",
        ),
    ],
)
def test_a_changed_document_is_replaced_unless_its_new_words_could_be_the_forgotten_text(cv, shop, changed, expected):
    write({"d.md": "Use port 80. Code zzleak99."})
    bring("d.md")
    cv("forget", "--text", "zzleak99", "--yes")
    write({"d.md": changed})
    report = bring("d.md")
    assert (report.kept, report.unchanged) == (bool(expected), 0)
    assert cv.json("search", "port")[0]["text"] == (expected or "Use port 80. Code [forgotten].")
    assert files_holding("zzleak99") == []
    if not expected:
        assert "--as-it-is" in report.skipped[0].reason
        cv("import", "d.md", "--as-it-is")
        assert cv.json("search", "port")[0]["text"] == changed
        write({"d.md": "Any port at all."})
        assert bring("d.md").kept == 1


def test_a_partly_forgotten_document_stays_so_under_another_name(cv, shop):
    write({"docs/d.md": "Use port 80. Code zzleak99.\nAsk Ops.", "docs/other.md": "Use port 81."})
    bring("docs")
    cv("forget", "--text", "zzleak99", "--yes")
    Path("docs/d.md").rename("docs/e.md")
    assert list(bring("docs").removed.values()) == ["docs/d.md"]
    write({"docs/e.md": "Use port 80. Code zzleak99.\nAsk the other team."})
    assert bring("docs").kept == 1
    assert (files_holding("zzleak99"), titles(cv)) == ([], ["docs/e.md", "docs/other.md"])


def test_a_changed_document_keeps_what_was_added_to_its_copy(cv, shop):
    write({"d.md": "Prices are floats."})
    bring("d.md")
    copy = Path(cv.json("show")["path"])
    copy.write_text(copy.read_text().replace("\n---\n", "\ntags: [money]\n---\n") + "\n## Note\nAsk accounting\n")
    write({"d.md": "Prices are cents. " * 20 + "\n\n# Tax\nIt is added last."})
    assert [bring("d.md").kept, bring("d.md").kept] == [1, 0]
    assert [event["text"][:10] for event in cv.json("show")["events"]] == ["Prices are", "# Tax\nIt i", "Ask accoun"]
    assert "tags: [money]" in copy.read_text()


def test_unreadable_documents_are_named_and_the_rest_is_kept(shop):
    write({"broken.pdf": "%PDF-1.4 and no more", "scan.pdf": pdf("")})
    docx("broken.docx", "<p>")
    report = bring(".")
    assert report.kept == 1
    assert [reason[:20] for _, reason in report.skipped] == [
        "It is a damaged Word",
        "It is a damaged PDF.",
        "It has no text, as w",
    ]


def test_one_very_long_line_becomes_several_passages_with_nothing_lost(cv, shop):
    write({"a.md": (text := "word " * 3000 + "x" * 7000)})
    bring("a.md")
    events = cv.json("show")["events"]
    assert ("".join(event["text"] for event in events), [event["line"] for event in events]) == (text, [1] * 5)


def test_importing_a_folder_again_follows_renames_and_keeps_what_was_deleted_out_of_briefs(cv, shop, home):
    write({"docs/old.md": "The narwhal", "top.md": "The orca", home / "notes/b.md": "Stays"})
    write({"docs/gone.md": "The walrus sleeps", home / "notes/a.md": "The walrus wakes"})
    drop({"docs/a.md": "Dropped on the app"})
    with zipfile.ZipFile("docs/more.zip", "w") as archive:
        archive.writestr("packed.md", "Packed")
    bring("docs", "top.md", home / "notes")
    before = titles(cv)
    Path("docs/old.md").rename("docs/new.md")
    for name in ("docs/gone.md", "top.md", home / "notes/a.md"):
        Path(name).unlink()
    for flags in (["--dry-run"], []):
        assert titles(cv) == before
        report = cv.json("import", "docs", home / "notes", *flags)
        assert (report["removed"], report["retired"]) == (["docs/old.md"], ["docs/gone.md", "~/notes/a.md"])
    assert titles(cv) == sorted({*before, "docs/new.md"} - {"docs/old.md"})
    assert [hit["type"] for hit in cv.json("search", "walrus")] == ["rewound", "rewound"]
    assert "sleeps" not in cv("prepare", "walrus").stdout
    assert cv.json("import", "docs")["retired"] == []
    write({"docs/gone.md": "The walrus sleeps"})
    bring("docs")
    assert "sleeps" in cv("prepare", "walrus").stdout


def test_a_dropped_file_never_replaces_another_of_its_name(cv, shop):
    texts = ("The walrus", "The narwhal", "The walrus", "", "The narwhal")
    assert [drop({"notes.md": text}).kept for text in texts] == [1, 1, 0, 0, 0]
    found = {hit["path"]: hit for word in ("walrus", "narwhal") for hit in cv.json("search", word)}
    assert list(found) == ["dropped/notes.md", "dropped/notes (2).md"]
    cv("forget", found["dropped/notes.md"]["session"], "--yes")
    assert "under another name" in drop({"notes.md": "The walrus"}).skipped[0].reason


def test_a_file_that_git_now_ignores_loses_its_copy_unless_it_is_named(cv, shop):
    write(dict.fromkeys(("mine.md", "wanted.md", "drafts/deep/a.md", "kept/b.md"), "The walrus"))
    bring(".")
    write({".gitignore": "mine.md\nwanted.md\ndrafts/\nkept/\n"})
    bring("wanted.md", "kept")
    assert sorted(bring(".").removed.values()) == ["drafts/deep/a.md", "mine.md"]
    assert titles(cv) == ["cart.py", "kept/b.md", "wanted.md"]


def test_a_file_that_only_another_worktree_has_keeps_its_copy(cv, shop, home):
    write({"draft.md": "Not committed"})
    cv("import", ".")
    git(shop, "worktree", "add", home / "second")
    assert cv.json("import", home / "second")["removed"] == []


def test_a_brief_puts_the_best_passage_first(cv, shop):
    write({"a.md": "Pick a font size. " + "Filler text. " * 40, "z.md": "The pool size is forty."})
    cv("import", "a.md", "z.md")
    brief = cv("prepare", "pool", "size").stdout
    assert brief.index("z.md") < brief.index("a.md")


def test_an_agents_transcript_is_pointed_to_its_own_flag(shop, cv):
    (shop / "rollout.jsonl").write_text('{"type": "session_meta", "payload": {}}\n')
    assert "cv import --agents" in cv("import", "rollout.jsonl", status=1).stderr


def test_a_document_is_still_one_copy_after_its_project_was_merged(cv, shop, home):
    (home / "api").mkdir()
    write({"notes.md": "Prices are floats."})
    cv("import", "notes.md")
    cv("projects", "merge", "shop", home / "api")
    write({"notes.md": "Prices are cents."})
    cv("import", "notes.md")
    assert [hit["text"] for hit in cv.json("search", "prices")] == ["Prices are cents."]


def test_a_copy_that_lost_its_format_line_is_imported_again(cv, shop):
    write({"bees.md": "Move the walrus.\n"})
    cv("import", "bees.md")
    (copy,) = Path(registry.register(".").file(paths.DOCUMENTS)).iterdir()
    copy.write_text(copy.read_text().replace("cv_format: 1\n", ""))
    write({"bees.md": "Feed the narwhal.\n"})
    cv("import", "bees.md")
    assert [hit["type"] for hit in cv.json("search", "narwhal")] == ["document"]
    assert [hit["type"] for hit in cv.json("search", "walrus")] == ["note"]  # it may have been written by hand

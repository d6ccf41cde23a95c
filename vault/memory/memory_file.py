"""`memory.md`: the user's own text, and one block that `cv memory` writes."""

from collections.abc import Callable

from vault import files
from vault.projects.registry import Project
from vault.store import folders
from vault.store.sanitizer import clean_text

MEMORY_FILE = "memory.md"
HEADING = "# ContextVault Project Memory"
START = "<!-- contextvault:generated-memory:start -->"
END = "<!-- contextvault:generated-memory:end -->"


def around_block(text: str) -> tuple[str, str]:
    """What stands before and after the generated block. With a marker missing, all of it is the user's."""
    end = text.find(END, max(text.find(START), 0))
    start = text.rfind(START, 0, max(end, 0))
    return (text, "") if start < 0 else (text[:start], text[end + len(END) :])


def without_block(content: bytes) -> bytes:
    return "".join(around_block(content.decode(errors="surrogateescape"))).encode(errors="surrogateescape")


def users_part(text: str) -> str:
    before, after = around_block(text.replace("\r\n", "\n"))
    return f"{before.strip().removeprefix(HEADING).strip()}\n\n{after.strip()}".strip()


def read_users_part(project: Project) -> str:
    """With secrets masked, as it is written by hand."""
    return clean_text(users_part(files.read_text(project.file(MEMORY_FILE))))


def add_users_text(project: Project, added: str) -> None:
    def with_added(text: str) -> str:
        before, _ = around_block(text)
        return f"{before.rstrip()}\n\n{added}\n\n{text[len(before) :]}".rstrip() + "\n"

    change(project, with_added)


def write_block(project: Project, block: str) -> None:
    block = block.replace("<!-- contextvault:", "<!-- contextvault :")  # a quoted marker would end the block

    def with_block(text: str) -> str:
        before, after = around_block(text)
        if before == text:
            before, after = text + "\n" * (2 - text[-2:].count("\n")), "\n"
        return f"{before}{START}\n\n{block}\n\n{END}{after}"

    change(project, with_block)


def empty_block(project: Project) -> None:
    """Also in the copies of the file that a sync tool or a merge has put beside it."""

    def emptied(text: str) -> str:
        before, after = around_block(text)
        return text if before == text else f"{before}{START}\n{END}{after}"

    for name in files.names_in(project.path):
        if name.startswith(MEMORY_FILE.removesuffix(".md")) and ".md" in name:
            change(project, emptied, name)


def has_block(project: Project) -> bool:
    return START in files.read_text(project.file(MEMORY_FILE))


def change(project: Project, edit: Callable[[str], str], name: str = MEMORY_FILE) -> None:
    """Creates the file if need be. The user's bytes stay as they are, whatever their encoding."""
    path = project.file(name)
    with files.Lock(project.path):
        try:
            before = files.read_bytes(path).decode(errors="surrogateescape")
        except FileNotFoundError:
            before = ""
        if (after := edit(before or HEADING + "\n")) != before:
            folders.write_through_links(path, after.encode(errors="surrogateescape"))

"""Links between sessions, kept in each vault's `links.json`."""

from collections.abc import Callable, Set
from contextlib import suppress

from vault import files, paths, times
from vault.errors import DamagedFileError
from vault.projects.registry import Project

LINKS_FILE = "links.json"
HANDED_OFF = "handed off to"  # from the session that a brief described, to the one that received it

Link = dict[str, str]


def read_links(project: Project) -> list[Link]:
    """Each has `from`, `to`, `relationship` and `createdAt`."""
    return read_links_file(project.file(LINKS_FILE))


def readable_links(project: Project) -> list[Link]:
    """One damaged file never stops the others, so a look-up goes on without the links."""
    try:
        return read_links(project)
    except DamagedFileError:
        return []


def hand_offs(project: Project) -> list[Link]:
    return [link for link in readable_links(project) if link["relationship"] == HANDED_OFF]


def read_links_file(path: str) -> list[Link]:
    """With those of the file's conflict copies."""
    links = checked_links(files.read_json(path, {}), path)
    copied = [link for held in _in_copies(path).values() for link in held]
    return _unique(links + copied) if copied else links


def _in_copies(path: str) -> dict[str, list[Link]]:
    found = {}
    for copy in paths.with_copies(path)[1:]:
        with suppress(DamagedFileError):
            found[copy] = checked_links(files.read_json(copy, {}), copy)
    return found


def _identity(link: Link) -> tuple[str, str, str]:
    return link["from"], link["to"], link["relationship"]


def _unique(links: list[Link]) -> list[Link]:
    unique: dict[tuple[str, str, str], Link] = {}
    for link in links:
        unique.setdefault(_identity(link), link)
    return list(unique.values())


def checked_links(content: object, path: str) -> list[Link]:
    links = content.get("links", []) if isinstance(content, dict) else None
    if not isinstance(links, list) or not all(
        isinstance(link, dict) and all(isinstance(link.get(end), str) for end in ("from", "to")) for link in links
    ):
        raise DamagedFileError(path, 'each of its "links" needs a "from" and a "to"')
    return [link | {"relationship": str(link.get("relationship") or "related")} for link in links]


def add_link(project: Project, origin: str, target: str, relationship: str) -> bool:
    """Returns whether the link is new."""
    return add_links(project, [{"from": origin, "to": target, "relationship": relationship, "createdAt": times.now()}])


def add_links(project: Project, added: list[Link]) -> bool:
    return change_links(project, lambda links: _unique(links + added))


def drop_links(project: Project, gone: Set[str]) -> None:
    """Remove those from or to these sessions. A damaged file holds only ids, and is left for the user to mend."""
    with suppress(DamagedFileError):
        change_links(project, lambda links: [link for link in links if gone.isdisjoint((link["from"], link["to"]))])


def change_links(project: Project, change: Callable[[list[Link]], list[Link]]) -> bool:
    with files.Lock(project.path):
        before = read_links(project)
        after = change(before)
        if after != before:
            files.write_json(path := project.file(LINKS_FILE), {"version": 1, "links": after})
            kept = set(map(_identity, after))
            for copy, held in _in_copies(path).items():
                if not kept.issuperset(map(_identity, held)):  # it would bring a link back, and the rest are now saved
                    files.remove(copy)
    return after != before

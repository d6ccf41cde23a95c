"""Answering `cv why`: which of the recorded changes wrote a file, some of its lines or a commit."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import pairwise

from vault import files, platform, times
from vault.command_events import command_of
from vault.errors import CvError, UsageError
from vault.events import Event
from vault.index import full_text
from vault.index.database import Index
from vault.index.filters import Filter
from vault.index.snapshot import healing
from vault.projects import checkout
from vault.projects.checkout import Checkout
from vault.provenance import repository
from vault.provenance.repository import Commit
from vault.provenance.story import Story, stories
from vault.provenance.writes import Write, plain, writes_of
from vault.search.query import has_words, phrase
from vault.store.sanitizer import clean_text
from vault.times import FOREVER

LARGEST_FILE = 20 * 1024**2
_TELLING_LETTERS = 12
# A command that writes and then commits is stored with the time at which it ended.
_COMMIT_HOOK_SECONDS = 600
# `cart.py:40`, `cart.py:40-45`, a compiler's `cart.py:40:7:` and a forge's `cart.py#L40-L45`.
_LINES = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-,]L?(\d{1,9})|:\d+)?:?")


class Subject:
    """What was asked about: `path` is relative to the worktree, and `lines` count from 1."""

    def __init__(self, typed: str, folder: str) -> None:
        self.typed = typed
        ranged = None if os.path.lexists(os.path.join(folder, typed)) else _LINES.fullmatch(typed)
        named = os.path.join(folder, os.path.expanduser(ranged[1] if ranged else typed))
        self.file = _as_on_disk(named)
        if os.path.isdir(self.file):
            raise UsageError(f"{typed} is a folder. Name a file in it, a line (FILE:40) or a commit.")
        self.lines = range(int(ranged[2]), int(ranged[3] or ranged[2]) + 1) if ranged else None
        self.place = checkout.find(folder)
        self.commit = None if ranged or os.path.exists(self.file) else repository.find_commit(self.place, typed)
        elsewhere = checkout.find(os.path.dirname(self.file))
        if not self.commit and (elsewhere.git_dir or not self.file.startswith(self.place.root + os.sep)):
            self.place = elsewhere
        self.path = os.path.relpath(self.file, self.place.root)


def _as_on_disk(path: str) -> str:
    """A symbolic link keeps its own name, since that is what git tracks."""
    if os.path.islink(path):
        return os.path.join(platform.true_path(os.path.dirname(path)), os.path.basename(path))
    return platform.true_path(path)


class Explanation:
    def __init__(self) -> None:
        self.stories: list[Story] = []
        self.sessions = 0  # with evidence, also those beyond the limit
        self.changes_left_out = 0
        self.commits: list[Commit] = []  # that git names for the lines
        self.code: list[str] = []  # the lines asked about
        self.traced = 0  # how many of those a conversation wrote
        self.other_changes = 0  # to the same files, with no evidence for these lines


class Version:
    """A file's lines, in the form that stored changes have."""

    def __init__(self, lines: list[str]) -> None:
        masked = clean_text("\n".join(lines)).split("\n")
        self.lines = list(map(plain, masked if len(masked) == len(lines) else map(clean_text, lines)))
        self.counts = Counter(filter(None, self.lines))
        filled = [number for number, line in enumerate(self.lines) if line]
        self.all_pairs = set(pairwise(filter(None, self.lines)))
        self._around = {
            number: [self.lines[other] for other in filled[max(at - 1, 0) : at + 2]] for at, number in enumerate(filled)
        }

    def is_telling(self, line: str) -> bool:
        """Tells whether the line alone shows that a change is this one. `}` and `return None` could be anywhere."""
        return self.counts[line] == 1 and sum(map(str.isalnum, line)) >= _TELLING_LETTERS

    def pairs(self, number: int) -> set[tuple[str, str]]:
        """Gives the line with each of its neighbours."""
        return set(pairwise(self._around[number]))


@healing
def explain(index: Index, subject: Subject, wanted: Filter) -> Explanation:
    answer = Explanation()
    trace = _of_commit if subject.commit else _of_file if subject.lines is None else _of_lines
    changes, writes = trace(index, subject, wanted, answer)
    answer.stories = stories(index, changes, writes, wanted.limit)
    answer.sessions = len({event.session for event in changes})
    told = {event.id for story in answer.stories for _, event in story.steps}
    answer.changes_left_out = len({event.id for event in changes} - told)
    answer.other_changes = len({write.event.id for write in writes} - {event.id for event in changes})
    return answer


def _of_file(index: Index, subject: Subject, wanted: Filter, _: Explanation) -> tuple[list[Event], list[Write]]:
    writes = _writes_to(index, wanted, repository.names_of(subject.place, subject.path))
    if not writes and not os.path.exists(subject.file) and not repository.was_tracked(subject.place, subject.path):
        raise CvError(f"There is no file or commit '{subject.typed}' here. Check the path.")
    # A script, or a command that failed, may not have written at all: one of the file's lines must show that it did.
    unsure = [write for write in writes if write.script or write.event.data.get("exit_code")]
    version = Version(_read(subject) if unsure and os.path.isfile(subject.file) else [])
    proven = {_author(version, at, unsure, lambda: Version([])) for at in range(len(version.lines))}
    return [write.event for write in writes if write not in unsure or write in proven], writes


def _of_lines(index: Index, subject: Subject, wanted: Filter, answer: Explanation) -> tuple[list[Event], list[Write]]:
    lines, asked, place = _read(subject), subject.lines or range(0), subject.place
    if not asked or asked[0] < 1 or asked[0] > len(lines):
        raise UsageError(f"{subject.path} has lines 1 to {len(lines)}. Name one of them, or a range as FIRST-LAST.")
    asked = range(asked[0], min(asked[-1], len(lines)) + 1)
    origins = repository.blame(place, subject.path, asked[0], asked[-1])
    names = {origin.path: origin.commit.until for origin in origins.values() if origin.commit}
    writes = _writes_to(index, wanted, names | repository.names_of(place, subject.path))
    answer.code = [lines[number - 1] for number in asked if lines[number - 1].strip()]
    answer.commits = list(dict.fromkeys(origin.commit for origin in origins.values() if origin.commit))
    version, changes = Version(lines if writes else []), []
    earlier = cache(lambda name: Version(repository.content(place, name)))
    for number in asked if writes else ():
        commit, _, previous = origins.get(number, (None, "", ""))
        timely = _up_to(writes, commit.until if commit else FOREVER)
        if found := _authors(version, number - 1, timely, partial(earlier, previous)):
            changes += [write.event for write in found]
            answer.traced += 1
    return changes, writes


def _of_commit(index: Index, subject: Subject, wanted: Filter, answer: Explanation) -> tuple[list[Event], list[Write]]:
    commit, place = subject.commit, subject.place
    assert commit
    answer.commits, changes, all_writes = [commit], [], []
    for path, former in repository.changed_files(place, commit).items():
        if writes := _up_to(_writes_to(index, wanted, dict.fromkeys((path, former), FOREVER)), commit.until):
            changes += _in_commit(place, commit, path, former, writes)
            all_writes += writes
    # git prints `[main 1a2b3c4] subject` in the session that commits.
    for event in _mentioning(index, wanted, f'"{commit.id[:7]}"*', ["command"]):
        printed = re.findall(r"(?m)^\[[^\]\n]+ ([0-9a-f]{7,})\] ", event.text)
        if any(map(commit.id.startswith, printed)):
            changes.append(event)
    return changes, all_writes


def _in_commit(place: Checkout, commit: Commit, path: str, former: str, writes: list[Write]) -> list[Event]:
    after = Version(repository.content(place, f"{commit.id}:{path}"))
    before = Version(repository.content(place, f"{commit.id}^:{former}"))
    added = after.counts - before.counts
    new = [at for at, line in enumerate(after.lines) if line in added and not _had(before, after, at)]
    found = [write for at in new for write in _authors(after, at, writes, lambda: before)]
    for line in filter(before.is_telling, before.counts - after.counts):
        last = [write for write in writes if line in write.removed or line in write.added][-1:]
        # An attempt that a later change replaced is part of the story, and not of the commit.
        found += [write for write in last if line in write.removed and (not write.added or write.added & added.keys())]
    found += [write for write in writes if path != former and write.moved_from == former]
    return [write.event for write in found]


def _had(before: Version, after: Version, at: int) -> bool:
    """Tells whether this is an old one among several equal lines."""
    return after.lines[at] in before.counts and not after.pairs(at).isdisjoint(before.all_pairs)


def _writes_to(index: Index, wanted: Filter, names: dict[str, str]) -> list[Write]:
    """Gives the writes in order of time. `names` grows by the moves that agents made and git has not seen."""
    found: list[Write] = []
    waiting = list(names)
    for name in waiting:
        base = os.path.basename(name)
        events = _mentioning(index, wanted, phrase(base) if has_words(base) else "", ["edit", "command"])
        naming = [event for event in events if base in str(event.data.get("path") or event.data.get("command"))]
        sessions = {session.id: session for session in index.sessions_called({event.session for event in naming})}
        for event in naming:
            writes = writes_of(event, sessions[event.session].cwd, sessions[event.session].root)
            found += [write for write in writes if write.path == name and event.time <= names[name]]
        for write in found:
            if write.moved_from and write.moved_from not in names and not write.event.data.get("exit_code"):
                names[write.moved_from] = write.event.time
                waiting.append(write.moved_from)
    return sorted(found, key=lambda write: write.event.time)


def _mentioning(index: Index, wanted: Filter, expression: str, types: list[str]) -> Iterable[Event]:
    """Gives the oldest first. A filter by type would leave out rewound edits, which may still be in the file."""
    expression = " AND ".join(filter(None, [expression, full_text.any_tag("type", types)]))
    return index.events_by_key(list(index.newest(expression, wanted))[::-1]).values()


def _read(subject: Subject) -> list[str]:
    if not os.path.isfile(subject.file):
        raise CvError(f"There is no file {subject.path} in {subject.place.root}. Check the path.")
    if os.path.getsize(subject.file) > LARGEST_FILE:
        raise CvError(f"{subject.path} is larger than {LARGEST_FILE // 1024**2} MiB, too large to trace by line.")
    return files.read_text(subject.file).removesuffix("\n").split("\n")


def _author(version: Version, number: int, writes: list[Write], earlier: Callable[[], Version]) -> Write | None:
    """Gives the change that brought in the line at `number`, from 0, and after which none took it out.

    `writes` are in order of time. `earlier` gives the file as it was before the line.
    """
    if not (line := version.lines[number]):
        return None
    found = None
    for at, write in enumerate(writes):
        if line in write.removed and version.counts[line] == 1:
            found = None
        elif not found and (_adds(write, version, number) or _swaps_in(write, line, writes[:at], earlier)):
            found = write
    return found


def _authors(version: Version, number: int, writes: list[Write], earlier: Callable[[], Version]) -> list[Write]:
    """As `_author`. A share can state any time, so it never hides what the user's own sessions show."""
    own = [write for write in writes if not write.event.shared_by]
    found = [_author(version, number, each, earlier) for each in ([writes] if own == writes else [writes, own])]
    return list(dict.fromkeys(filter(None, found)))


def _up_to(writes: list[Write], until: str) -> list[Write]:
    """A later change that holds a committed line only repeated it."""
    if until == FOREVER:
        return writes
    late = times.iso(times.seconds(until) + _COMMIT_HOOK_SECONDS)
    return [one for one in writes if one.event.time <= (late if "git commit" in command_of(one.event) else until)]


def _adds(write: Write, version: Version, number: int) -> bool:
    line = version.lines[number]
    if write.script:  # a line that a script only looks for is in it twice: as it was, and as it stays
        return version.is_telling(line) and write.script.count(line) == 1
    if line not in write.added:
        return False
    if version.is_telling(line) or (version.counts[line] == 1 and not write.adjacent):
        return True
    pairs = version.pairs(number)
    shared = pairs & write.adjacent
    return shared == pairs or any(version.counts[other] == 1 for pair in shared for other in pair)


def _swaps_in(write: Write, line: str, before: list[Write], earlier: Callable[[], Version]) -> bool:
    """Undoing the swap must give a line that the file is known to have had."""
    for old, new in write.swaps:
        if new and new in line and new != old:
            for former in {line.replace(new, old), line.replace(new, old, 1)}:
                if any(former in other.added for other in before) or former in earlier().counts:
                    return True
    return False

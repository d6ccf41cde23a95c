"""Reading an Aider conversation from its Markdown, which escapes nothing."""

import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache

from agent.adapter.events import refusal_event, signed, tool_event
from agent.adapter.reader import Batch, Reader
from agent.agents.aider.chats import HISTORY, Part, chat_of, seconds, state_of
from vault import files, ids, times
from vault.events import Event, Session, command_event, edit_event
from vault.projects import checkout, registry
from vault.redaction import is_masked_form
from vault.store import exclusions, session_file
from vault.store.sanitizer import clean_text

_NOTICE = ("> Tokens: ", "> ^C", "> Applied edit to ", "> litellm.")  # never a reply's own quotation
_COMMAND = r"#### (?:!|<blank>|/[\w-]+(?:\s|$))"
_REPLACEMENT = r"(?ms)^<{5,9} SEARCH *\n(.*?)^={5,9} *\n(.*?)^>{5,9} REPLACE"
_AGREED = r"^> (?:Add file|Attempt to fix|Edit the files).*\]: [ya] *$"  # the model is asked again
_ONE_SHOT = r"\n> \S*aider\S* (?:.* )?(?:--message(?:-file)?|--msg|-m|-f)[ =]"


class AiderReader(Reader):
    source = "aider"

    def stamp(self) -> str:
        return state_of(chat_of(self.path))[1]

    def peek(self) -> Session | None:
        first, path = chat_of(self.path)[0], self.path.rpartition("#")[0]
        folder = files.read_json(f"{path}.json", {}).get("folder") or os.path.dirname(path)
        model = re.search(r"\n> (?:Main model|Models?): (\S+)", first.opening)
        return self.new_session(
            first.key if first.wrapped else _scope(first, self._first_folder(first, folder)),
            cwd=folder,
            started_at=times.iso(first.started),
            model=model[1] if model else "",
            interactive=not re.search(_ONE_SHOT, first.opening),
        )

    def _first_folder(self, first: Part, folder: str) -> str:
        """An unwrapped run is known by its start and its folder, which may have been moved or copied since."""
        forgotten = exclusions.forgotten_ids()
        for place in (folder, *sorted(registry.working_folders() - {folder})):
            session = self.new_session(_scope(first, place))
            path = session_file.locate(session)
            if session.id in forgotten or (path and (place == folder or _is_copy(first, place, path))):
                return place
        return folder

    def read(self) -> Iterator[Batch]:
        """All of the conversation, each time."""
        if not (session := self.peek()):
            return
        inputs = os.path.join(checkout.find(session.cwd).root, ".aider.input.history")
        typed_at = _typed_at(inputs, files.stamp(inputs)) if os.path.isfile(inputs) else {}
        chat, folder = chat_of(self.path), session.native_id.partition(" ")[2]
        if not folder and not all(part.wrapped for part in chat):  # a wrapped run that was continued without cv
            folder = session_file.read(path)[0].cwd if (path := session_file.locate(session)) else session.cwd
        for part in chat:
            self.emit_all(session, _events(part, _scope(part, folder), typed_at))
        yield from self.take()


def _is_copy(part: Part, place: str, session_path: str) -> bool:
    """Whether it is the run that was stored from `place`, and not one that began there in the same second."""
    said = {event.id: event.text for event in session_file.read(session_path)[1] if event.type in ("user", "agent")}
    shared = [event for event in _events(part, _scope(part, place), {}) if event.id in said]
    if os.path.exists(os.path.join(place, HISTORY)) and not any(event.type == "agent" for event in shared):
        return False  # a script may give both one prompt
    pairs = ([" ".join(clean_text(text).split()) for text in (said[event.id], event.text)] for event in shared)
    return all(is_masked_form(stored, text) for stored, text in pairs)


def _scope(part: Part, folder: str) -> str:
    return part.key if part.wrapped else f"{part.key} {folder}"


@lru_cache(maxsize=4)
def _typed_at(path: str, stamp: str) -> dict[str, list[float]]:
    """When each prompt was sent, which only the file of input history tells."""
    found: dict[str, list[float]] = {}
    for moment, lines in re.findall(r"(?m)^# (.+)\n((?:\+.*\n?)+)", files.read_text(path).replace("\r\n", "\n")):
        found.setdefault("".join(re.sub(r"(?m)^\+", "", lines).split()), []).append(seconds(moment))
    return {words: sorted(moments) for words, moments in found.items()}


def _events(part: Part, scope: str, typed_at: dict[str, list[float]]) -> Iterator[Event]:
    moment, reply, asked, limited, offered = part.started, "", "", False, False
    passages = list(_passages_of(part.text))
    last_prompt = max((n for n, (speaker, _) in enumerate(passages) if speaker == "user"), default=0)
    for number, (speaker, text) in enumerate(passages):
        if speaker == "user":
            moments = typed_at.get("".join(text.split()), [])
            later = moments[bisect_left(moments, moment) :][:1]
            timely = [sent for sent in later if sent <= part.until + 1 or part.wrapped]
            if timely:
                moment = timely[0]
            elif number == last_prompt and part.is_being_written():
                moment = max(moment, part.until)
            limited = False
        moment += 0.001
        id, when = ids.stable_id("aider", scope, number), times.iso(moment)
        if speaker == "agent":
            reply, limited = text, False
            yield Event(id, "agent", when, text)
        elif speaker == "user":
            if command := re.fullmatch(r"(?s)(?:!|/run |/test |/(?=git ))\s*(.+)", text):
                yield command_event(id, when, command[1], "", None, by="user")
            elif question := re.fullmatch(r"(?s)/(?:ask|code|architect|context|help)\s+(.+)", text):
                yield Event(id, "user", when, asked := question[1])
                continue
            # Aider logs such a question again, and an architect's reply as a prompt to the editor model.
            elif text not in (asked, reply, "<blank>", "") and not re.match(r"/[\w-]+(?:\s|$)", text):
                yield Event(id, "user", when, text)
            asked = ""
        elif text.startswith("Applied edit to "):
            path = text.removeprefix("Applied edit to ")
            yield edit_event(id, when, path, "\n".join(_changes(reply, path)))
        elif text.startswith("Running ") and offered:
            yield command_event(id, when, text.removeprefix("Running "), "", None, by="agent")
        elif text.startswith("Removed: "):
            yield tool_event(id, when, "undo", "", text)
        elif text.startswith("litellm.RateLimitError") and not limited:  # each retry is logged
            limited = True
            yield refusal_event(id, when)
        offered = speaker == "tool" and (offered or text.startswith("Run shell command"))


def _passages_of(text: str) -> Iterator[tuple[str, str]]:
    """Who wrote each stretch: `user`, `agent` or `tool`.

    Replies are not escaped, so a line's `#### ` or `> ` proves little. But Aider ends its own lines in two spaces,
    unless an editor has trimmed them since, and puts blank lines around a reply.
    """
    lines, at, prompted, reply_due = text.split("\n"), 0, False, False
    ending = "  " if re.search(r"(?m)^> .*  $", text) else ""

    def is_prompt(at: int) -> bool:
        return at < len(lines) and f"{lines[at]} ".startswith("#### ") and lines[at].endswith(ending)

    def is_trimmed_prompt(at: int) -> bool:
        """Where a reply is due, such a line is its heading."""
        return lines[at].startswith("#### ") and not lines[at - 1] and at + 1 < len(lines) and not reply_due

    def ends_reply(at: int) -> bool:
        if lines[at - 1] or not lines[at]:
            return False
        if lines[at].startswith(_NOTICE) or (is_prompt(at) and not lines[at - 2]):
            return True
        last = at
        while last + 1 < len(lines) and lines[last + 1].startswith(">"):
            last += 1
        return bool(ending) and lines[at].startswith("> ") and lines[last].endswith(ending)

    while at < len(lines):
        start, at = at, at + 1
        if is_prompt(start) or is_trimmed_prompt(start):
            prompted, reply_due = True, not re.match(_COMMAND, lines[start])
            while at < len(lines) and f"{lines[at]} ".startswith("#### "):
                at += 1
            yield "user", "\n".join(line[5:].removesuffix("  ") for line in lines[start:at]).strip()
        elif f"{lines[start]} ".startswith("> "):
            continues = not lines[start].endswith(ending)  # its further lines have no mark
            ends_turn = lines[start].startswith(_NOTICE)
            reply_due = (reply_due and not ends_turn) or bool(re.search(_AGREED, lines[start]))
            while continues and at < len(lines) and not (is_prompt(at) and not lines[at - 1]):
                if ends_turn and is_trimmed_prompt(at):
                    break
                continues, at = lines[at] != lines[at].rstrip() + ending or not lines[at].strip(), at + 1
            yield "tool", lines[start][2:].strip()
        elif prompted and lines[start].strip() and (ending or not lines[start - 1]):
            while at < len(lines) and not ends_reply(at):
                at += 1
            reply_due = False
            if at < len(lines) or text.endswith("\n\n"):  # else it is still being written
                yield "agent", "\n".join(lines[start:at]).strip()


def _changes(reply: str, path: str) -> Iterator[str]:
    """The reply's SEARCH/REPLACE blocks for that file. A block with no file name above it is for the last one."""
    named, position = "", 0
    for block in re.finditer(_REPLACEMENT, reply):
        lines = reply[position : block.start()].splitlines()
        above = [line.strip("*#`: ") for line in lines if not re.match(r"```|</?\w+>", line)]  # without the fences
        position, named = block.end(), above[-1] if above and above[-1] else named
        if named and (path.endswith(named) or named.endswith(path)):
            yield from signed("-", block[1]) + signed("+", block[2])

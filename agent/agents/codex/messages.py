"""Codex's prompts and replies as events.

A message is recorded as it was shown, as it was sent to or by the model, or as both in either order. The shown form
is preferred, so one that was only sent waits until another event proves that no shown form is coming.
"""

import html
import re
from collections import deque
from collections.abc import Callable, Iterator

from agent.adapter import prompt_history
from agent.adapter.events import (
    Misread,
    answer_event,
    compaction_events,
    corrected,
    expansion_event,
    reply_event,
    slash_command_events,
    tool_event,
)
from agent.adapter.json_lines import HistoryNeededError
from agent.adapter.prompt_history import squeezed
from agent.adapter.reader import Typed
from agent.adapter.records import Record, enclosing_tag, text_of
from agent.agents.codex import prompts, rollouts
from vault import ids
from vault.events import Event, EventData, Session, approved_plan_event

_COMPACTED = "Compact task completed"
_IMPORTED_TOOL = re.compile(r"^\[(external_agent_tool_(?:call|result))\b[^\]\n]*\].*?\[/\1\]$", re.DOTALL | re.M)
_PLAN = re.compile(r"^<proposed_plan>\n(.*?)(?:^</proposed_plan>|\Z)", re.DOTALL | re.M)
_CITATIONS = re.compile(r"<oai-mem-citation>.*", re.DOTALL)
_APPROVAL = "Implement the plan."  # what the terminal's button under a proposed plan sends
_UNPAIRED_KEPT = 50


class Messages:
    def __init__(self, session: Session, home: str, new_id: Callable[[str], str]) -> None:
        self.model = ""
        self.goal = ""
        self.turns = 0  # as a rollback counts them: by what was sent in the user's name
        self.review = ""  # the command whose prompt comes next
        self._session, self._home, self._new_id = session, home, new_id
        self._custom_prompts = prompts.custom_prompts(home)
        self._waiting: Event | None = None  # a message that was only sent. Its type is its role.
        self._unpaired: dict[tuple[str, str], deque[str]] = {}  # squeezed texts, by role and form
        self._replied = True
        self._prompt: Event | None = None  # the latest, until it is answered
        self._proposal: Event | None = None  # a plan, until the next prompt
        self._lost: set[str] = set()  # what a bookmark could not hold: `goal`, and the roles with unpaired texts

    def state(self) -> list[str] | None:
        if self._waiting or self._proposal or self.review:
            return None
        unpaired = {role for (role, _), texts in self._unpaired.items() if texts}
        return sorted(self._lost | unpaired | ({"goal"} if self.goal else set()))

    def restore(self, state: list[str]) -> None:
        self._lost = set(state)

    def history(self) -> list[Typed]:
        return prompt_history.of_session(f"{self._home}/history.jsonl", self._session.native_id)

    def waiting(self) -> list[Event]:
        """What `release` would give."""
        events = self._events(self._waiting) if self._waiting else ()
        return [event for event in events if not isinstance(event, Misread)]

    def release(self) -> list[Event]:
        if not self._waiting:
            return []
        if self._waiting.type in self._lost:
            raise HistoryNeededError
        sent, self._waiting = self._waiting, None
        self._texts(sent.type, "sent").append(squeezed(sent.text))
        return self._noted(sent)

    def has_replied(self) -> bool:
        """In this turn, as far as is known."""
        return self._replied or bool(self._waiting and self._waiting.type == "agent")

    def begin_turn(self) -> list[Event]:
        events, self._replied = self.release(), False
        self._unpaired.clear()
        self._lost &= {"goal"}
        return events

    def shown(self, role: str, time: str, text: str, *, is_plan: bool = False) -> list[Event]:
        if not (text := prompts.without_injected(text) if role == "user" else text.strip()) or text == _COMPACTED:
            return []
        message, key = Event(self._new_id(role), role, time, text, {"plan": True} if is_plan else None), squeezed(text)
        if self._waiting and self._waiting.type == role and _same(squeezed(self._waiting.text), key):
            events: list[Event] = [Misread(event) for event in self.waiting() if event.id == self._waiting.id]
            self._waiting = None
            return events + self._noted(message)
        events = self.release()
        if _paired(self._texts(role, "sent"), key):
            return [*events, Misread(message)]
        self._texts(role, "shown").append(key)
        return events + self._noted(message)

    def sent(self, message: Record, time: str) -> Iterator[Event]:
        if message["role"] == "assistant":
            text = _CITATIONS.sub("", text_of(message["content"]))
            yield from self._hold("agent", time, _PLAN.sub("", text).strip())
            for plan in _PLAN.findall(text):
                yield from self._hold("agent", time, plan.strip(), {"plan": True})
        elif message["role"] == "user":
            typed = []
            for text, by_user in prompts.typed_parts(message):
                if by_user or prompts.answers(text) or (by_user is None and self._is_in_history(text)):
                    typed.append(text)
                elif enclosing_tag(text) == "skill":
                    yield from self._skill(time, text)
                elif not self.goal and (goal := re.search(r"(?s)<(\w*objective)>(.*?)</\1>", text)):
                    yield from self.set_goal(time, html.unescape(goal[2]))
            yield from self._hold("user", time, prompts.without_injected("\n".join(typed)))

    def set_goal(self, time: str, objective: str) -> Iterator[Event]:
        """`/goal` writes no message, and its record is repeated as the work goes on."""
        if "goal" in self._lost:
            raise HistoryNeededError
        earlier, self.goal = self.goal, objective.strip()
        if self.goal != earlier and not (self._prompt and self.goal in self._prompt.text):
            yield from self._hold("user", time, self.goal)

    def compacted(self, id: str, time: str, text: str) -> Iterator[Event]:
        """The reply before it, which was never shown, is the summary."""
        summary = prompts.summary(text)
        if self._waiting and self._waiting.type == "agent" and squeezed(self._waiting.text) in squeezed(text):
            yield Misread(self._waiting)
            summary, self._waiting = self._waiting.text, None
        yield from compaction_events(id, time, summary)

    def _hold(self, role: str, time: str, text: str, data: EventData | None = None) -> Iterator[Event]:
        if text and self._waiting and self._waiting.type != role:
            yield from self.release()
        if text and not _paired(self._texts(role, "shown"), squeezed(text)):
            yield from self.release()
            self._waiting = Event(self._new_id(f"sent {role}"), role, time, text, data)

    def _texts(self, role: str, form: str) -> deque[str]:
        return self._unpaired.setdefault((role, form), deque(maxlen=_UNPAIRED_KEPT))

    def _noted(self, message: Event) -> list[Event]:
        role, events = message.type, self._events(message)
        if role == "user":
            self._prompt = next((event for event in events if event.type == "user"), None)
            self._proposal, self.review, self.turns = None, "", self.turns + 1
        else:
            self._prompt, self._replied = None, True
            self._proposal = events[-1] if message.data.get("plan") else self._proposal
        # Both forms of a message come before the other side speaks. What is alike after that is a new message.
        other = "agent" if role == "user" else "user"
        self._lost.discard(other)
        for form in ("shown", "sent"):
            self._texts(other, form).clear()
        return events

    def _events(self, message: Event) -> list[Event]:
        if message.type == "user":
            kind = "delegation" if self._session.kind == "subagent" else "user"
            plain = Event(message.id, kind, message.time, message.text)
            events = list(self._from_user(plain))
        else:
            plain = reply_event(message.id, message.time, message.text, self.model)
            events = list(_from_agent(plain))
        return events if plain in events else corrected(plain, *events)

    def _from_user(self, plain: Event) -> Iterator[Event]:
        id, time = plain.id, plain.time
        if answers := prompts.answers(plain.text):
            yield answer_event(id, time, answers)
            return
        text, pasted = prompts.request(plain.text, self._home)
        plan, proposal = prompts.approved_plan(text), self._proposal
        if proposal and (text == _APPROVAL or (plan and squeezed(plan) == squeezed(proposal.text))):
            approved = approved_plan_event(proposal.id, proposal.time, proposal.text, proposal.data)
            yield from corrected(proposal, approved) + ([] if plan else [plain])
        elif plan:
            yield approved_plan_event(id, time, plan)
        elif prompts.is_notice(text) and not self._is_in_history(text):
            if (tag := enclosing_tag(text)) == "codex_delegation" or not tag:  # a task from a thread or a schedule
                yield Event(id, "delegation", time, re.sub(r"(?s).*<input>(.*)</input>.*", r"\1", text))
            else:
                yield tool_event(id, time, tag, "", text)
        elif command := self.review or prompts.command_behind(text, time, self.history(), self._custom_prompts):
            _, typed, expansion = slash_command_events(plain, command, text)
            yield from [typed] if text in command else [typed, expansion]
        elif text == plain.text:
            yield plain
        elif text:
            yield Event(id, plain.type, time, text, {"pasted": True} if pasted else None)

    def _skill(self, time: str, block: str) -> Iterator[Event]:
        """Its text follows the prompt that names it. A prompt that starts with its name is a command."""
        yield from self.release()
        name, prompt = block.partition("<name>")[2].partition("</name>")[0], self._prompt
        if prompt and not prompt.data.get("slash") and prompt.text.lstrip("[").startswith(f"${name}"):
            self._prompt = Event(prompt.id, "user", prompt.time, prompt.text, prompt.data | {"slash": True})
            yield from corrected(prompt, self._prompt)
        text = block.removesuffix("</skill>").partition("</path>")[2] or block
        yield expansion_event(self._new_id("skill"), time, text.strip())

    def _is_in_history(self, text: str) -> bool:
        return prompt_history.has(self.history(), text)


def _from_agent(plain: Event) -> Iterator[Event]:
    """Codex's importer writes another agent's tool calls, and a mark where they end, as replies."""
    if plain.text == rollouts.IMPORT_MARKER:
        return
    calls = [found[0] for found in _IMPORTED_TOOL.finditer(plain.text)] if "[external_" in plain.text else []
    if not calls:
        yield plain
        return
    if words := _IMPORTED_TOOL.sub("", plain.text).strip():
        yield Event(plain.id, "agent", plain.time, words, plain.data)
    yield tool_event(ids.stable_id(plain.id, "call"), plain.time, "imported", "", "\n".join(calls))


def _same(one: str, other: str) -> bool:
    """The sent form may have more around it, such as the labels of images."""
    return one in other or other in one


def _paired(unpaired: deque[str], key: str) -> bool:
    """Takes its other form out of `unpaired`, or its parts if each was shown by itself."""
    if key in unpaired:
        unpaired.remove(key)
        return True
    parts = [text for text in unpaired if _same(text, key)]
    for text in parts:
        unpaired.remove(text)
    return bool(parts)

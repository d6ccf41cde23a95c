"""What a record of a conversation, such as an export, adds to the one in the vault.

Two copies may start, stop or branch at different places. A new message takes the first free id for its position.
"""

from itertools import accumulate, count

from vault import ids
from vault.events import Event, rewind_event
from vault.importing.alignment import completes, current_messages, is_partial, match_record, without_brief
from vault.redaction import MARK_START
from vault.store import exclusions
from vault.store.sanitizer import learn_secrets


def additions(session_id: str, incoming: list[Event], stored: list[Event], forgotten: set[str]) -> list[Event]:
    """The incoming events that the vault lacks, each with its id."""
    _learn_secrets(session_id, incoming, stored)
    if all(event.id for event in incoming):
        taken = {event.id for event in stored}
        return [event for event in incoming if event.id not in taken]
    matches = match_record(incoming, stored)
    new = _unmatched(session_id, incoming, stored, matches, forgotten)
    return _behind_pages(session_id, incoming, matches, list(new.values()))


def branch_additions(
    session_id: str, branch: list[Event], stored: list[Event], forgotten: set[str], *, same_start: bool
) -> list[Event]:
    """As `additions`, for a chat's whole active branch. Where it parts from the stored one, the newer is current.

    `same_start` says that the stored copy is known to begin where the chat does, which a page's need not.
    """
    _learn_secrets(session_id, branch, stored)
    current = current_messages(stored)
    matches = match_record(branch, current, timed=True)
    new = _unmatched(session_id, branch, stored, matches, forgotten)
    allowed = {event.id for event in exclusions.allowed(session_id, new.values())} if new and stored else None
    new = {position: event for position, event in new.items() if allowed is None or event.id in allowed}
    if not new or not (fork := _fork(current, matches, new)):
        return _behind_pages(session_id, branch, matches, list(new.values()))
    position, left = fork
    before = [event for at, event in new.items() if at < position]
    # What a page showed has the time of its reading, and gives way to a record that reaches as far.
    reaches = left[-1] in matches.values() or len(branch) - position >= len(left)
    if not (reaches and is_partial(left)) and not _is_newer(branch[position - 1 :], left, stored):
        return before if same_start or matches else list(new.values())
    taken, after, places = {event.id for event in stored}, [], _places(branch)
    for at, event in enumerate(branch[position - 1 :], position):
        if at in matches:  # the same words were said on the branch that it leaves
            event.id, event.text = _free_id(session_id, places[at], taken), matches[at].text
        if at in matches or at in new:
            after.append(event)
    rewind = ids.stable_id(session_id, "rewind", left[0].id)
    _behind_pages(session_id, branch, matches, [*before, *after])
    return [*before, rewind_event(rewind, after[0].time, [event.id for event in left]), *after] if after else before


def _learn_secrets(session_id: str, incoming: list[Event], stored: list[Event]) -> None:
    """Only new messages are stored, and they may repeat a secret that an old one gave away."""
    if any(MARK_START in event.text for event in stored):
        learn_secrets(session_id, incoming)


def _behind_pages(session_id: str, incoming: list[Event], matches: dict[int, Event], added: list[Event]) -> list[Event]:
    """A chat is ordered by time, so what follows a message read from a page must not be dated before that reading."""
    if any(is_partial([match]) for match in matches.values()):
        new, reached = set(exclusions.allowed(session_id, added)), ""  # what was said in a pause keeps its time
        for position, event in enumerate(incoming, 1):
            if event in new:
                event.time = max(event.time, reached)
            elif position in matches and is_partial([matches[position]]):
                reached = max(reached, matches[position].time)
    return added


def _fork(current: list[Event], matches: dict[int, Event], new: dict[int, Event]) -> tuple[int, list[Event]] | None:
    """The first incoming position that takes another turn, and the stored messages from there on."""
    order = {event.id: index for index, event in enumerate(current)}
    matched, reached = {event.id for event in matches.values()}, 0
    for position in sorted({*matches, *new}):
        if reached == len(current):
            break
        if position not in matches:
            fills_a_gap = current[reached].id in matched and new[position].time <= current[reached].time
            if not fills_a_gap:
                return position, current[reached:]
        elif (index := order[matches[position].id]) > reached:
            return position, current[reached:]
        elif index == reached:
            reached += 1
    return None


def _is_newer(turn: list[Event], left: list[Event], stored: list[Event]) -> bool:
    if len(left) == 1 and completes(turn[0].text, left[0].text):
        return True
    if turn[-1].time != left[-1].time:
        return turn[-1].time > left[-1].time
    # With no times to go by, a turn is taken only once, so that importing again adds nothing.
    return len(turn) >= len(left) and not completes(left[0].text, turn[0].text) and not match_record(turn[:1], stored)


def _unmatched(
    session_id: str, incoming: list[Event], stored: list[Event], matches: dict[int, Event], forgotten: set[str]
) -> dict[int, Event]:
    """By position, each with its id."""
    taken = {event.id for event in stored}
    # Only its position names a forgotten message. If positions differ, any message before the last known could be it.
    places = _places(incoming)
    shifted = forgotten and any(event.id != ids.stable_id(session_id, places[at]) for at, event in matches.items())
    has_gaps = shifted and any(ids.stable_id(session_id, n + 1) in forgotten for n in range(len(stored + incoming)))
    added, doubtful_before = {}, max(matches) if has_gaps else 0
    for position, event in enumerate(incoming, 1):
        match = matches.get(position)
        if match and match is stored[-1] and completes(event.text, match.text):
            event.data["ends"] = [match.id]
        elif match or position < doubtful_before or not without_brief(event):
            continue
        event.id = _free_id(session_id, places[position], taken)
        added[position] = event
    return added


def _places(incoming: list[Event]) -> dict[int, int | str]:
    """What each position's id is made from. A report is not counted, since not every copy of a chat has it."""
    numbers = accumulate(not event.data.get("report") for event in incoming)
    counted = enumerate(zip(numbers, incoming, strict=True), 1)
    return {at: f"report {at}" if event.data.get("report") else int(number) for at, (number, event) in counted}


def _free_id(session_id: str, position: int | str, taken: set[str]) -> str:
    if (usual := ids.stable_id(session_id, position)) not in taken:
        return usual
    others = (ids.stable_id(session_id, position, attempt) for attempt in count(1))
    return next(id for id in others if id not in taken)

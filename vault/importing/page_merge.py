"""What a page of a chat adds to the one in the vault."""

import os
from itertools import pairwise

from vault import files, ids, paths, times
from vault.events import FORGOTTEN_MARK, Event, Session
from vault.importing.alignment import Pairs, current_messages, grew, is_partial, match_page, page_marks
from vault.store import exclusions, session_file
from vault.store.sanitizer import clean_together, thread_secrets


def additions(session: Session, shown: list[Event]) -> list[Event]:
    """What the stored copy lacks, with ids. Inside a fuller copy, a difference is only one of wording."""
    path = session_file.locate(session)
    stored = session_file.read(path)[1] if path else []
    known = current_messages(stored)
    shown = clean_together(shown, "", 0, thread_secrets(session.id))
    pairs = match_page(known, shown)
    earlier, later = (_earlier(known, shown, pairs), _later(known, shown, pairs)) if pairs else ([], shown)

    # Ids go by position, as an import's do, so that a message that was forgotten meets its own id again.
    # Those found before the first reading count down from -1.
    barred = exclusions.forgotten_ids() | _withheld()
    reach = 2 * len(stored) + len(barred) + 1
    positions = {ids.stable_id(session.id, n): n for n in range(-reach, reach + 1) if n}
    taken = [0, *(positions[event.id] for event in stored if event.id in positions)]
    last = max(taken) + _masked_after(known, ids.stable_id(session.id, max(taken)))
    for position, event in enumerate(later, last + 1):
        event.id = ids.stable_id(session.id, position)
        event.time = max(event.time, known[-1].time) if known else event.time
    if ids.stable_id(session.id, 1) in barred:  # they could be the opening that is to stay out
        earlier = []
    for position, event in enumerate(earlier, min(taken) - len(earlier)):
        event.id = ids.stable_id(session.id, position)
        event.time = times.iso(times.seconds(known[0].time) - 0.002)
    # What is missing between two readings may be just what is to stay out.
    between = _between(session, known, shown, pairs) if barred.isdisjoint(positions) else []
    return [event for event in earlier + between + later if event.id not in barred]


def _earlier(known: list[Event], shown: list[Event], pairs: Pairs) -> list[Event]:
    """The shown messages that come before all those known. A record has its start already."""
    first_known, first_shown = pairs[0]
    return shown[:first_shown] if first_known == 0 and is_partial(known) else []


def _between(session: Session, known: list[Event], shown: list[Event], pairs: Pairs) -> list[Event]:
    """What lay between two earlier readings of the page."""
    found = []
    for (known_at, shown_at), (next_known, next_shown) in pairwise(pairs):
        before, after = known[known_at], known[next_known]
        if next_known == known_at + 1 and is_partial([before, after]) and before.time < after.time:
            for number, event in enumerate(shown[shown_at + 1 : next_shown]):
                event.id, event.time = ids.stable_id(session.id, before.id, after.id, number), before.time
                found.append(event)
    return found


def _later(known: list[Event], shown: list[Event], pairs: Pairs) -> list[Event]:
    """The shown messages that come after all those known, or that complete or replace the last answer."""
    known_at, shown_at = pairs[-1]
    last_shared, later, rivals = shown[shown_at], shown[shown_at + 1 :], known[known_at + 1 :]
    if not rivals and grew(last_shared, known[-1]):
        last_shared.data["ends"] = [known[-1].id]
        return [last_shared, *later]
    is_regenerated = len(rivals) == 1 and bool(page_marks(known[-2:]) & page_marks([last_shared]))
    for rival in rivals:
        if not later or later[0].type != rival.type:
            break
        if grew(later[0], rival) or (is_regenerated and rival.type == "agent" and is_partial([rival])):
            later[0].data["ends"] = [rival.id]
        if is_partial([rival]) and FORGOTTEN_MARK not in rival.text:
            break  # two pages word a message alike, so this is another turn
        later.pop(0)
    return later


def _masked_after(known: list[Event], event_id: str) -> int:
    """`cv forget --text` takes a message's id from it, but not its position."""
    at = next((at + 1 for at, event in enumerate(known) if event.id == event_id), 0)
    return sum(FORGOTTEN_MARK in event.text for event in known[at:])


def _withheld() -> set[str]:
    if os.path.exists(outside_the_vault := paths.WITHHELD_IDS()):  # where cv 0.1 kept them
        exclusions.withhold(files.read_text(outside_the_vault).split())
        files.remove(outside_the_vault)
    return exclusions.withheld_ids()

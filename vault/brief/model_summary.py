"""A model's summary of a session: points from each part, merged until one call has seen them all."""

from vault import ids, paths
from vault.brief import layout
from vault.brief.lasting import ENTRY_SIZE
from vault.brief.layout import Line
from vault.events import SPOKEN_TYPES, Event, Session
from vault.llm import tasks
from vault.llm.model import Model, ModelError, Progress
from vault.llm.model_choice import Attributed
from vault.llm.reading import Cache, LabelledText, cited_first, read_in_parts
from vault.store.sanitizer import clean_text
from vault.text.lines import clip
from vault.text.words import topic_of

# What each kind of point is called, in the order of their claims on a small page.
_LABELS = {
    "goal": "Goal",
    "rule": "Rule",
    "open": "Open",
    "decision": "Decision",
    "state": "State",
    "failed": "Failed attempt",
    "fact": "Finding",
    "changed": "Changed since",
}
LEAST_SHARED = 0.4  # of a point's words, those that must be in the passage that it cites

Point = LabelledText[Event]  # its label is its kind, and its source is the event that it rests on


class Summary(Attributed):
    """With no points, the brief holds the conversation as usual."""

    def __init__(self) -> None:
        super().__init__()
        self.points: list[Point] = []

    def lines(self) -> list[Line]:
        """By kind, and the newest of a kind first."""
        lines = []
        for order, point in enumerate(self.points):
            place = list(_LABELS).index(point.label) + order / len(self.points)
            text = f"{_LABELS[point.label]}: {clip(clean_text(point.text), ENTRY_SIZE)}"
            lines.append(Line(layout.SUMMARY, place, ids.citation(point.source.id), text))
        return sorted(lines, key=lambda line: (int(line.order), -line.order))


def summarise(session: Session, events: list[Event], *, redo: bool = False, progress: Progress = None) -> Summary:
    """`events` are the session's and those of the sessions that it continues."""
    summary = Summary()
    passages = [LabelledText(event.type, text, event) for event in events if (text := _told(event)).strip()]
    merging = (lambda step: progress(f"{step}, merging")) if progress else None

    def write(model: Model) -> list[Point]:
        cache = Cache(paths.SUMMARIES, model.name, session.id, [session.id, *(event.id for event in events)], redo=redo)
        points, parts, dropped = _points(model, tasks.SUMMARISE, passages, progress, cache)
        while parts > 1:
            merged, parts, _ = _points(model, tasks.MERGE, points, merging, cache)
            if not merged or (parts > 1 and len(merged) >= len(points)):
                break
            points = merged
        cache.drop_unused()
        if not points:
            raise ModelError("Nothing that it wrote could be traced to the session. Try --redo, or another model.")
        if dropped:
            summary.notices.append(f"Points dropped, as they could not be traced to the session: {dropped}.")
        return points

    summary.points = summary.by_first_able(write) or []
    return summary


def _points(
    model: Model, task: str, passages: list[LabelledText[Event]], progress: Progress, cache: Cache
) -> tuple[list[Point], int, int]:
    """The points in order of time, the number of parts read, and the number of points dropped."""
    points: dict[str, Point] = {}
    parts = dropped = 0
    for part, reply in read_in_parts(model, task, tasks.Points, passages, progress, cache):
        parts += 1
        for proposal in reply.points:
            if point := _traced(proposal, part):
                points[point.text] = point
            else:
                dropped += 1
    return sorted(points.values(), key=lambda point: point.source.time), parts, dropped


def _traced(proposal: tasks.Point, part: list[LabelledText[Event]]) -> Point | None:
    text = proposal.text.strip()
    topic = topic_of(text)
    for passage in cited_first(part, proposal.passage) if topic else ():
        if len(topic & topic_of(passage.text)) >= len(topic) * LEAST_SHARED:
            not_the_users = proposal.section in ("rule", "goal") and passage.source.type != "user"
            return Point("fact" if not_the_users else proposal.section, text, passage.source, divisible=False)
    return None


def _told(event: Event) -> str:
    """Of a command or an edit only what was done, since its output may be anyone's words."""
    if event.type == "command":
        command, status = str(event.data.get("command", "")), event.data.get("exit_code")
        return command if status is None else f"{command} (exit {status})"
    if event.type == "edit":
        return str(event.data.get("path", ""))
    return event.text if event.type in (*SPOKEN_TYPES, "plan", "delegation", "document", "output") else ""

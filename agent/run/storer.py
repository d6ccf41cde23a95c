"""Storing a run's transcripts, and telling the user how that went."""

from contextlib import suppress

from agent.adapter.base import Agent, receipts
from agent.run.matcher import Matcher
from agent.run.outcome import AtLimit, Report
from agent.transcripts import drift
from agent.transcripts.follower import Follower
from vault import times, wording
from vault.errors import CvError, explain
from vault.events import Session
from vault.projects import registry
from vault.runs import Run
from vault.store import exclusions, links
from vault.threads import marks


class Storer:
    def __init__(self, agent: Agent, run: Run) -> None:
        self._agent = agent
        self._run = run
        self._follower = Follower(briefed=run.briefed)
        self._unreadable: dict[str, str] = {}
        self.added = 0

    def store(self, *, to_end: bool = False) -> None:
        """Store what is new. If the vault cannot take it, `run.failure` says why."""
        run = self._run
        run.failure = ""
        for transcript in run.transcripts:
            try:
                self._sync(transcript, to_end)
            except (OSError, CvError) as error:
                run.failure = explain(error)
        try:
            self._link()
        except (OSError, CvError) as error:
            run.failure = explain(error)

    def conclude(self, matcher: Matcher) -> Report:
        """Store the rest of a run that has ended, and close it."""
        matcher.search(just_ended=True)
        self.store(to_end=True)
        undelivered = receipts(self._run) == ""
        self.close()
        notices = self.problems() + (self.offer(matcher) or self._outcome()) + self._drift()
        return Report(notices, self.limit(), undelivered)

    def limit(self) -> AtLimit | None:
        """The usage limit that the run's latest conversation met in this run, unless the agent has answered since."""
        run = self._run
        for reader in self._follower.readers():
            progress = self._follower.progress(reader.path)
            limit, is_latest = progress.limit, progress.sessions.keys() & run.sessions[-1:]
            if is_latest and limit and limit.data["reached"] and times.seconds(limit.time) >= run.earliest_start():
                resets_at = times.iso_or(limit.data.get("resets_at"), "")
                return AtLimit(run.sessions[-1], resets_at, is_cut_off=not reader.outlasts_limit)
        return None

    def close(self) -> None:
        """Remove the run's files, and its record too unless something waits to be stored."""
        run = self._run
        run.ended = True
        if run.terminal and run.sessions:
            marks.note_ended(run.terminal, run.sessions[-1])
        if receipts(run) == "":
            run.briefed = ""
        try:
            self._agent.finish(run)
        except OSError as error:  # its files stay for another try
            run.failure = explain(error)
            run.keep_for_later()
            return
        with suppress(OSError):  # a read-only folder
            run.remove_files()
        if run.failure:
            run.keep_for_later()
        else:
            run.unregister()

    def problems(self) -> list[str]:
        progress, title = self._follower.progress(), self._agent.title
        notices = [f"A transcript of {title} could not be read: {cause}" for cause in self._unreadable.values()]
        if self._run.failure:
            later = "The next cv command stores it" if self._run.path else "`cv import --agents` stores it"
            notices.append(f"Not all of this {title} run is stored. {self._run.failure} {later} once that is mended.")
        if progress.damaged:
            notices.append(f"Damaged records in {title}'s transcript: {progress.damaged:,}. The others were read.")
        if progress.unknown:
            kinds = ", ".join(f"{kind} ({count:,})" for kind, count in progress.unknown.most_common(5))
            notices.append(f"{title} wrote records that this cv does not know: {kinds}. A newer cv may read them.")
        return notices

    def offer(self, matcher: Matcher) -> list[str]:
        """Tells of the sessions that may be the run's, and were not taken."""
        if not matcher.unclaimed or exclusions.paused_since():
            return []
        left = f"{wording.count(matcher.unclaimed, 'session')} of this folder"
        return [
            f"{self._agent.title} did not show which session was this run's, so cv left {left} alone. "
            "`cv prepare` offers the latest, and `cv import --agents --project .` takes them all."
        ]

    def _sync(self, transcript: str, to_end: bool) -> None:
        try:
            added = self._follower.sync(self._agent, transcript, to_end=to_end)
        except Exception as error:
            if isinstance(error, OSError | CvError) and transcript not in explain(error):
                raise
            self._unreadable[transcript] = explain(error)  # trying again later would not help
            return
        self._unreadable.pop(transcript, None)
        self.added += added
        run = self._run
        for session in self._conversations(transcript)[-1:]:  # a fork's parent comes before it
            if added or session.id not in run.sessions:
                run.sessions = [*(known for known in run.sessions if known != session.id), session.id]
                run.project = registry.project_of(session).id

    def _conversations(self, *transcripts: str) -> list[Session]:
        sessions = self._follower.progress(*transcripts).sessions.values()
        return [session for session in sessions if session.path and session.kind != "subagent"]

    def _link(self) -> None:
        """Join the session that got the brief to the one that the brief described."""
        run = self._run
        if not run.briefed:
            return
        named = receipts(run)
        for session in self._conversations():
            if session.id in run.sessions and (named is None or session.native_id in named):
                if session.id != run.briefed:
                    links.add_link(registry.project_of(session), run.briefed, session.id, links.HANDED_OFF)
                run.briefed = ""
                return

    def _drift(self) -> list[str]:
        if self._run.failure or exclusions.paused_since():  # not all was read
            return []
        signs = drift.signs(self._agent, self._follower.readers(), times.iso(self._run.earliest_start()))
        return [" ".join([*signs, drift.ADVICE])] if signs else []

    def _outcome(self) -> list[str]:
        if self._run.failure:
            return []
        if exclusions.paused_since():
            return ["Capture is paused, so what was said meanwhile was not stored. `cv resume` ends that."]
        nothing = f"Nothing was captured: {self._agent.title} recorded no conversation in this run."
        return [] if self._run.sessions else [nothing]

from collections import Counter
from contextlib import suppress

from agent import agents, cursors
from service.setup.step import Step
from vault.errors import CvError
from vault.store import exclusions
from vault.wording import count


class History(Step):
    order = 50
    flag = "import-history"
    help = "import your agents' past sessions"
    question = "Import them into your vaults?"

    def changes(self) -> list[str]:
        return [f"Import {title}'s past sessions, from {count(n, 'transcript')}" for title, n in _waiting().items()]

    def apply(self) -> list[str]:
        from agent.backfill import import_history

        report = import_history()
        lines = [f"Imported {count(report.kept, 'session')}. `cv list --all` shows them."]
        if report.skipped:
            lines.append(f"Skipped {count(len(report.skipped), 'transcript')}. `cv import --agents` says why.")
        return lines


def _waiting() -> Counter[str]:
    vault_files, forgotten = cursors.vault_files(), exclusions.forgotten_ids()
    waiting: Counter[str] = Counter()
    for agent in agents.all_agents():
        for path in agent.transcripts():
            with suppress(CvError, OSError):  # `cv import --agents` tells why
                reader = agent.reader(path)
                if cursors.stored_files(path, reader.stamp(), vault_files) is None and (session := reader.peek()):
                    waiting[agent.title] += f"{session.id}.md" not in vault_files and session.id not in forgotten
    return +waiting


STEP = History()

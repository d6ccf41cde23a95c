from collections import Counter

from agent import agents, cursors
from service.setup.step import Step


class History(Step):
    order = 50
    flag = "import-history"
    help = "import your agents' past sessions"
    question = "Import them into your vaults?"

    def changes(self) -> list[str]:
        return [f"Import {title}'s past sessions (transcripts: {number:,})" for title, number in _waiting().items()]

    def apply(self) -> list[str]:
        from agent.backfill import import_history

        report = import_history()
        lines = [f"Sessions imported: {report.kept:,}. `cv list --all` shows them."]
        if report.skipped:
            lines.append(f"Transcripts skipped: {len(report.skipped):,}. `cv import --agents` says why.")
        return lines


def _waiting() -> Counter[str]:
    vault_files = cursors.vault_files()
    return Counter(
        agent.title
        for agent in agents.all_agents()
        for path in agent.transcripts()
        if cursors.stored_files(path, agent.reader(path).stamp(), vault_files) is None
    )


STEP = History()

"""Import your coding agents' history, or files, folders and ZIP archives. Importing again adds only what is new.

Chats       exports of ChatGPT, Claude, Gemini (Takeout), DeepSeek, Perplexity and Copilot. They go to your
            personal vault unless you give --project.
Documents   Markdown, text, source code, PDF and DOCX. They go to the project that they lie in, else to this one.
Vaults      ContextVault's vaults and browser exports, and what `cv export --format zip` writes.
Shares      what a teammate's `cv share -o FILE` wrote. It is credited to them.

With --agents it reads the transcripts on this machine, and puts each session in the project where it ran.
--source, --since and --project then choose which.

Example:
  cv import --agents
  cv import ~/Downloads/export-2026-06-19.zip
  cv import docs/ manual.pdf
  cv import ../old-clone/.contextvault --project shop --dry-run
"""

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from cv_cli.views import import_view
from service.operations import transfers
from vault.dates import parse_date
from vault.errors import CvError, UsageError
from vault.importing.report import ImportReport


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="PATH", help="a file, folder or ZIP archive")
    parser.add_argument("--agents", action="store_true", help="import the coding agents' own transcripts")
    parser.add_argument("--source", action="append", default=[], metavar="A,B", help="with --agents: only these")
    parser.add_argument("--since", metavar="WHEN", help="with --agents: only sessions active since 2w, 2026-12-01, …")
    parser.add_argument("--dry-run", action="store_true", help="tell what would be imported, and store nothing")
    parser.add_argument("--as-it-is", action="store_true", help="take a document whole, although part was forgotten")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    if args.agents == bool(args.words):
        raise UsageError("Name a file, folder or ZIP archive to import, or else give --agents. See `cv import --help`.")
    if not args.agents and (args.source or args.since):
        raise UsageError("--source and --since go with --agents.")
    report = _import(args)
    import_view.print_notices(report)
    if args.json:
        output.print_json(report)
    if not args.agents and not report.understood:
        raise CvError(
            "Found nothing to import. `cv import --help` lists the formats. "
            "Coding agents' transcripts come in with `cv import --agents`."
        )
    if args.agents and not (report.added or report.skipped or report.left_out):
        output.notice(_why_no_transcript(args))
    elif not args.json:
        import_view.print_counts(report, dry_run=args.dry_run)


def _why_no_transcript(args: Arguments) -> str:
    agent = " or ".join(lookup.listed(args.source)) or "any agent"
    when = f" active since {args.since}" if args.since else ""
    if args.project:
        mend = "Without --project, each goes to the project where it ran, and `cv move` moves it."
        return f"No session of {agent}{when} ran in a folder of {args.project}. {mend}"
    return f"Found no session of {agent}{when}. `cv doctor` says where it looks."


def _import(args: Arguments) -> ImportReport:
    caller, progress, named, dry_run = CommandCaller(), import_view.progress, args.project, args.dry_run
    if not args.agents:
        return transfers.import_files(caller, args.words, named, progress, dry_run=dry_run, as_it_is=args.as_it_is)
    sources, since = lookup.listed(args.source), parse_date(args.since) if args.since else ""
    return transfers.import_agents(caller, progress, sources=sources, since=since, named=named, dry_run=dry_run)

"""Print a cited brief of the conversation and where it stands, or of what the vault holds on a subject.

It takes at most 8,000 tokens, unless --budget or the setting brief.budget says otherwise.

Example:
  cv prepare                        # the known facts, then the turns in their own words
  cv prepare --budget 1000 --copy   # at most 4 KB, and on the clipboard
  cv prepare webhook retries        # the evidence on a subject, with the project's memory
  cv prepare --for chatgpt --words 300
  cv prepare --summarize            # written by the model that `cv models` names
"""

from cv_cli import brief_flags, lookup, output
from cv_cli.parser import Arguments, Parser
from vault.brief.layout import TARGETS
from vault.brief.prepare import save
from vault.errors import UsageError, explain

FILTERS = ("type", "source", "since", "until", "limit", "all")


def configure(parser: Parser) -> None:
    add = parser.add_argument
    add("words", nargs="*", metavar="QUERY", help="a subject or a question")
    brief_flags.add_flags(parser)
    add("--copy", action="store_true", help="put the brief on the clipboard too, also over SSH")
    add("--for", dest="target", type=str.lower, choices=list(TARGETS), default="generic", help="shape it for a reader")
    add("--words", dest="most_words", type=int, metavar="N", help="the most words that the brief may take")
    add("--summarize", "--summarise", action="store_true", help="have your model write a summary of the turns")
    add("--redo", action="store_true", help="summarize afresh, without the cached summary")
    add("--no-personal", action="store_true", help="leave out your personal preferences and style")
    parser.add_filters()


def run(args: Arguments) -> None:
    query = " ".join(args.words).strip()
    if not query and (given := [name for name in FILTERS if getattr(args, name)]):
        raise UsageError(f"--{given[0]} narrows a query, and there is none. To pick a session, use --session ID.")
    summarize = args.summarize or args.redo
    brief = brief_flags.make_brief(
        args,
        query,
        wanted=lookup.filter_from(args) if query else None,
        words=args.most_words,
        target=args.target,
        personal=not args.no_personal,
        summarize=summarize,
        redo=args.redo,
        progress=output.notice,
    ).brief
    if not brief:
        nothing = "Nothing has been captured here yet. Start with `cv run codex`, or `cv import --agents`."
        output.notice(f"Nothing in the vault bears on '{query}'. Try other words, or --all." if query else nothing)
        if args.json:
            output.print_json(None)
        return
    if summarize:
        output.notice(f"Written by {brief.written_by}.")
    try:
        path = save(brief)
    except OSError as error:
        path = None
        output.notice(f"The brief was not saved. {explain(error)}")
    if args.json:
        output.print_json(brief.as_json() | {"path": path})
    else:
        with output.paged(wanted=not args.copy):
            output.say(brief.text.removesuffix("\n"))
    if args.copy:
        from cv_cli import clipboard

        output.notice(clipboard.copy(brief.text))

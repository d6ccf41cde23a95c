"""Answer a question from the vault, with checked citations. With no model named, print the evidence.

Example:
  cv ask why did we drop Redis
  cv ask --all --since 2w "what did I decide about retries?"
"""

import sys

from cv_cli import lookup, output
from cv_cli.parser import Arguments, Parser
from vault import answers


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="+", metavar="QUESTION")
    parser.add_argument("--no-personal", action="store_true", help="leave out your personal preferences and style")
    parser.add_filters(limit=answers.MOST_HITS)


def run(args: Arguments) -> None:
    index, wanted = lookup.begin(args)
    wanted = wanted._replace(limit=wanted.limit or sys.maxsize)
    answer = answers.ask(index, " ".join(args.words), wanted, personal=not args.no_personal, progress=output.notice)
    output.notices(answer.notices)
    output.notice(f"Answered by {answer.written_by}{'' if answer.text else ': here is the evidence'}.")
    if args.json:
        output.print_json(answer)
    elif answer.text:
        output.say(answer.text, "\n" if answer.claims else "")
        quotes = [(claim.citation, " ".join(claim.quote.split())) for claim in answer.claims]
        for citation, quote in dict.fromkeys(quotes):
            output.say(output.styled(f"[{citation}]", output.CYAN), f" “{quote}”")
    else:
        for evidence in answer.evidence:
            label = output.styled(f" {evidence.label}: ", output.DIM)
            output.say(output.styled(f"[{evidence.citation}]", output.CYAN), label, " ".join(evidence.excerpt.split()))

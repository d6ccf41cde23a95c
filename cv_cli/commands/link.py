"""Link two sessions, so that a brief about one can mention the other. With no ids, list the links.

Example:
  cv link 4f7kq2m 9xw3tcd followed up in
  cv link 4f7kq2m 9xw3tcd --remove
"""

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from service.operations import references
from vault.edit import user_links
from vault.errors import UsageError
from vault.store.links import read_links


def configure(parser: Parser) -> None:
    parser.add_argument("words", nargs="*", metavar="FROM TO [RELATIONSHIP]", help="two sessions, and any words")
    parser.add_argument("--remove", action="store_true", help="remove the link")
    parser.add_project()
    parser.add_json()


def run(args: Arguments) -> None:
    lookup.store_waiting()
    near = lookup.chosen_projects(args)
    if len(args.words) >= 2:
        origin, target = (references.find_session(CommandCaller(), word, near) for word in args.words[:2])
        change = user_links.unlink if args.remove else user_links.link
        changed = change(origin, target, " ".join(args.words[2:]))
        if not args.json:
            told = ("There is no link from", "Removed the link from") if args.remove else ("Already linked:", "Linked")
            output.say(f"{told[changed]} '{origin.title}' to '{target.title}'.")
            return
    elif args.words or args.remove:
        raise UsageError("Name two sessions: `cv link FROM TO`. `cv list` shows their ids.")
    links = [link for project in near for link in read_links(project)]
    if args.json:
        output.print_json(links)
    elif links:
        columns = ("from", "relationship", "to")
        output.table([[name.upper() for name in columns], *([link[name] for name in columns] for link in links)])
    else:
        output.notice("No links. `cv link FROM TO` adds one.")

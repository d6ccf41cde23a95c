"""List, add and review what agents should always know. No model is needed.

Alone, it brings the project's memory.md up to date and prints it, and then the entries. A type is project, decision,
preference, style or person. A preference or style applies to every project, unless you add --here.

Example:
  cv memory add decision "Amounts are integer cents" --entities billing
  cv memory add preference "Answer briefly"
  cv memory list --status suggested
  cv memory accept 4f7kq2m         # or: reject, show
  cv memory edit 4f7kq2m "Amounts are decimals" --tags money
  cv memory conflicts              # then: cv memory settle KEEP OTHER
  cv memory graph                  # the entries, by the entities that they name
  $EDITOR "$(cv memory --path)"    # your own text in memory.md
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from cv_cli import lookup, output
from cv_cli.caller import CommandCaller
from cv_cli.parser import Arguments, Parser
from cv_cli.views import memory_view
from service.operations import memory, references
from vault import files
from vault.errors import UsageError
from vault.events import Event
from vault.memory import entry_changes, generated_block, memory_file, relations, store
from vault.memory.conflicts import conflicts
from vault.memory.entry import PERSONAL_TYPES, STATUSES, TYPES, Entry
from vault.projects import registry
from vault.projects.registry import PERSONAL_ID, Project
from vault.store.sanitizer import clean_text

Action = Callable[[Arguments], None]


def configure(parser: Parser) -> None:
    def action(name: str, function: Action, summary: str, *more: Callable[[Parser], None]) -> Parser:
        added = parser.add_action(name, partial(_caught_up, function), summary)
        for add_flags in (*more, Parser.add_project, Parser.add_json):
            add_flags(added)
        return added

    parser.set_defaults(run=partial(_caught_up, _update_and_print))
    for add_flags in (_add_path, Parser.add_project, Parser.add_json):
        add_flags(parser)

    add = action("list", _list, "list the accepted and suggested entries", _add_names, _add_places).add_argument
    add("words", nargs="*", metavar="WORDS", help="only those that bear on these")
    add("--type", type=str.lower, choices=TYPES, metavar="TYPE", help="only this type")
    add("--status", type=str.lower, choices=(*STATUSES, "all"), help="list these instead")

    action("show", _show, "print an entry", _add_path).add_argument("entry", metavar="ID")

    add = action("add", _add, "add an entry", _add_fields, _add_places).add_argument
    add("type", type=str.lower, choices=TYPES, metavar="TYPE")
    add("words", nargs="+", metavar="TEXT")
    add("--evidence", metavar="ID", help="the event that it rests on")
    add("--quote", default="", metavar="TEXT", help="the words of that event (default: all of them)")

    add = action("edit", _edit, "change an entry", _add_fields, _add_places).add_argument
    add("entry", metavar="ID")
    add("words", nargs="*", metavar="TEXT")
    add("--type", type=str.lower, choices=TYPES, metavar="TYPE", help="change it to this type")

    add = action("accept", _accept, "let suggestions reach briefs", _add_places).add_argument
    add("entries", nargs="+", metavar="ID")
    action("reject", _reject, "turn entries down").add_argument("entries", nargs="+", metavar="ID")

    add = action("conflicts", _conflicts, "list the entries that contradict each other").add_argument
    add("--check", action="store_true", help="have your models look for conflicts of meaning too")

    add = action("settle", _settle, "keep one of two entries in conflict").add_argument
    add("entry", metavar="KEEP")
    add("other", metavar="OTHER")
    add("--both", action="store_true", help="keep both")

    action("graph", _graph, "list the entries by the entities that they name")


def _add_path(parser: Parser) -> None:
    parser.add_argument("--path", action="store_true", help="print only where the file is")


def _add_names(parser: Parser) -> None:
    add = parser.add_argument
    add("--entities", "--entity", action="append", metavar="A,B", help="the things and people that it is about")
    add("--tags", "--tag", action="append", metavar="A,B", help="your own labels")


def _add_fields(parser: Parser) -> None:
    parser.add_argument("--title", help="a short name for the entry")
    parser.add_argument("--confidence", metavar="0..1", help="how sure it is")
    _add_names(parser)


def _add_places(parser: Parser) -> None:
    add = parser.one_of()
    add("--personal", action="store_true", help="for every project")
    add("--here", action="store_true", help="for this project alone")


def _caught_up(function: Action, args: Arguments) -> None:
    lookup.store_waiting()
    function(args)


def _update_and_print(args: Arguments) -> None:
    project = CommandCaller().project_to_write(args.project)
    events = generated_block.update(lookup.open_checked([project]), project)
    path = project.file(memory_file.MEMORY_FILE)
    if args.path and not args.json:
        output.say(path)
        return
    entries = [entry for entry in _applying(args) if entry.is_open]
    if args.json:
        text = memory_file.read_users_part(project)
        output.print_json({"path": path, "text": text, "events": events, "entries": entries})
        return
    output.say(clean_text(files.read_text(path)).rstrip())
    if entries:
        output.say("\n## Entries\n")
        memory_view.print_list(entries, among=entries)


def _list(args: Arguments) -> None:
    among = _applying(args)
    entries = [entry for entry in among if _is_wanted(entry, args)]
    if args.words:
        notices: list[str] = []
        entries = list(relations.bearing(entries, " ".join(args.words), notices))
        output.notices(notices)
    if args.json:
        output.print_json(entries)
    elif entries:
        memory_view.print_list(entries, among)
    else:
        output.notice("No entry matches." if among else "No entries yet. `cv memory add` and `cv distill` make them.")


def _is_wanted(entry: Entry, args: Arguments) -> bool:
    def has(names: list[str], typed: list[str] | None) -> bool:
        return set(map(str.casefold, _names(typed or []))) <= set(map(str.casefold, names))

    return (
        (args.status in ("all", entry.status) if args.status else entry.is_open)
        and args.type in (None, entry.type)
        and not (args.here if entry.personal else args.personal)
        and has(entry.entities, args.entities)
        and has(entry.tags, args.tags)
    )


def _show(args: Arguments) -> None:
    entry = _find(args.entry)
    if args.json:
        output.print_json(entry)
    elif args.path:
        output.say(entry.path)
    else:
        memory_view.print_entry(entry)
        if related := relations.related(entry, store.applying(entry.project)):
            memory_view.print_group("\nAbout the same entities:", related)


def _add(args: Arguments) -> None:
    caller = CommandCaller()
    source = references.find(caller, args.evidence, lookup.chosen_projects(args)) if args.evidence else None
    if source and not isinstance(source, Event):
        raise UsageError(f"{args.evidence} is a session. Give --evidence the id of one of its events.")
    personal = args.personal or (args.type in PERSONAL_TYPES and not (args.here or args.project))
    details: dict[str, Any] = _fields(args) | {"source": source, "evidence": args.quote}
    _report(args, [memory.add(caller, args.project, text=" ".join(args.words), personal=personal, **details)])


def _edit(args: Arguments) -> None:
    fields = _fields(args) | ({"summary": " ".join(args.words)} if args.words else {})
    if not (fields or args.personal or args.here):
        raise UsageError("Give the new text, or a flag such as --title. `cv memory show ID --path` names the file.")
    entry = _find(args.entry)
    _report(args, [_placed(args, entry_changes.edit(entry, **fields))])


def _accept(args: Arguments) -> None:
    entries = {entry.id: entry for entry in map(_find, args.entries)}
    accepted = [entry_changes.accept(_placed(args, entry)) for entry in entries.values()]
    _report(args, accepted)
    for reason in filter(None, (memory.why_not_in_force(CommandCaller(), _project(args), entry) for entry in accepted)):
        output.notice(reason)
    if not args.here and any(entry.type in PERSONAL_TYPES and not entry.personal for entry in accepted):
        output.notice("Add --personal to apply a preference or style to every project.")


def _reject(args: Arguments) -> None:
    entries = [_find(word) for word in args.entries]
    _report(args, list(map(entry_changes.reject, entries)))


def _conflicts(args: Arguments) -> None:
    if args.check:
        from vault.memory import conflict_judge

        checked = conflict_judge.check(_project(args), progress=output.notice)
        output.notices([*checked.notices, f"Checked by {checked.written_by}."])
    found = conflicts(_applying(args))
    if args.json:
        output.print_json(found)
    elif found:
        memory_view.print_conflicts(found)
    else:
        output.notice("No conflicts.")


def _settle(args: Arguments) -> None:
    _report(args, [entry_changes.settle(_find(args.entry), _find(args.other), both=args.both)])


def _graph(args: Arguments) -> None:
    entries = [entry for entry in _applying(args) if entry.is_open]
    if args.json:
        output.print_json(relations.graph(entries))
    elif named := relations.by_entity(entries):
        for name, members in named.items():
            memory_view.print_group(output.styled(name, output.BOLD), members)
    else:
        output.notice("No entry names an entity. `cv memory edit ID --entities A,B` adds them.")


def _report(args: Arguments, entries: list[Entry]) -> None:
    if args.json:
        output.print_json(entries if args.action in ("accept", "reject") else entries[0])
        return
    for entry in entries:
        memory_view.print_line(entry)
    changed = {entry.id for entry in entries}
    memory_view.print_conflicts([one for one in conflicts(_applying(args)) if changed & {one.first.id, one.second.id}])


def _project(args: Arguments) -> Project:
    """A folder with no project yet still has the personal entries."""
    return CommandCaller().project_if_any(args.project) or Project(PERSONAL_ID)


def _applying(args: Arguments) -> list[Entry]:
    skipped: list[str] = []
    entries = memory.applying(CommandCaller(), [_project(args)], skipped=skipped)
    output.notices(skipped)
    return entries


def _find(reference: str) -> Entry:
    return store.find(reference, registry.all_projects())


def _placed(args: Arguments, entry: Entry) -> Entry:
    if args.personal:
        return entry_changes.move(entry, registry.personal())
    return entry_changes.move(entry, CommandCaller().project_to_write(args.project)) if args.here else entry


def _fields(args: Arguments) -> dict[str, Any]:
    given = {name: value for name in entry_changes.EDITABLE if (value := getattr(args, name, None)) is not None}
    return given | {name: _names(given[name]) for name in ("entities", "tags") if name in given}


def _names(typed: list[str]) -> list[str]:
    return [name.strip() for value in typed for name in value.split(",") if name.strip()]

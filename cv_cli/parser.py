"""The parser that every command declares its arguments on."""

import argparse
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NoReturn, Self

from vault.errors import UsageError

Arguments = argparse.Namespace  # what a command is run with


class Parser(argparse.ArgumentParser):
    """It keeps a list of what was declared, of which argparse has no public view, for Tab and the reference."""

    def __init__(self, **options: Any) -> None:
        self.arguments: list[argparse.Action] = []
        self.actions: dict[str, Parser] = {}
        self.summary = ""  # of an action
        # A fixed width spares argparse from importing shutil on every run.
        options["formatter_class"] = lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100)
        super().__init__(**options, allow_abbrev=False)

    @property
    def flags(self) -> dict[str, argparse.Action]:
        return {flag: argument for argument in self.arguments for flag in argument.option_strings}

    @property
    def operands(self) -> list[argparse.Action]:
        return [argument for argument in self.arguments if not argument.option_strings]

    def add_argument(self, *names: str, **options: Any) -> argparse.Action:
        if options.get("nargs") == "*":  # or, before 3.12, argparse names it among the missing arguments
            options.setdefault("default", [])
        return self._noted(super().add_argument(*names, **options))

    def one_of(self) -> Callable[..., argparse.Action]:
        """Gives an `add_argument` for flags that exclude each other."""
        group = self.add_mutually_exclusive_group()
        return lambda *names, **options: self._noted(group.add_argument(*names, **options))

    def add_json(self) -> None:
        """Where there are actions, each of them gets the flag."""
        for parser in self.actions.values() or [self]:
            parser.add_argument("--json", action="store_true", help="print JSON")

    def add_project(self) -> None:
        self.add_argument("--project", default="", metavar="NAME|PATH", help="this project, not the current folder's")

    def add_filters(self, *, limit: int | None = None) -> None:
        """These flags mean the same in every look-up."""
        add, at_most = self.add_argument, f"at most N results (default: {limit or 'all'}; 0 for all)"
        add("--type", "--types", action="append", default=[], metavar="A,B", help="only these types of event")
        add("--source", "--sources", action="append", default=[], metavar="A,B", help="only these agents or sites")
        add("--since", metavar="WHEN", help="from this time: 2w, yesterday, 2026-12-01, '1 Dec 2026'")
        add("--until", metavar="WHEN", help="up to this time")
        add("--limit", type=int, default=limit, metavar="N", help=at_most)
        self.add_project()
        add("--all", action="store_true", help="every project")
        self.add_json()

    def add_action(
        self, name: str, run: Callable[[Arguments], int | None], summary: str, default: bool = False
    ) -> Self:
        """Adds a subparser. The `default` one runs if none is typed."""
        if not self.actions:
            self._add_parser = self.add_subparsers(dest="action", metavar="ACTION").add_parser
        if default:
            self.set_defaults(action=name)
            summary += " (the default)"
        added = self._add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        added.summary = summary
        added.set_defaults(run=run)
        self.actions[name] = added
        return added

    def parse(self, arguments: list[str]) -> Arguments:
        """Flags may stand before, between and after an action and its operands, or a command's `words`."""
        action, arguments = self._action_first(arguments) if self.actions else ([], arguments)
        chosen = self.actions.get("".join(action), self)
        takes_words = any(operand.dest == "words" for operand in chosen.operands)
        if takes_words or (action and chosen.operands):
            arguments = chosen._flags_first(arguments)
        args, extra = self.parse_known_args([*action, *arguments])
        if unknown := [word for word in extra if word != "--"]:
            if action and not unknown[0].startswith("-"):  # it is not repeated, since it may be a pasted key
                chosen.error("too many arguments")
            hint = " (to use it as a word, put -- before it)" if takes_words else ""
            chosen.error(f"unknown argument {unknown[0]}{hint}")
        return args

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")

    def _noted(self, argument: argparse.Action) -> argparse.Action:
        self.arguments.append(argument)
        return argument

    def _action_first(self, arguments: list[str]) -> tuple[list[str], list[str]]:
        """Gives the action, if there is one, and the other arguments."""
        parsers = (self, *self.actions.values())
        valued = {flag for parser in parsers for flag, argument in parser.flags.items() if argument.nargs != 0}
        for place, (before, word) in enumerate(pairwise(["", *arguments])):
            if not word.startswith("-") and before not in valued:
                return [word.lower()], arguments[:place] + arguments[place + 1 :]
        default = None if {"-h", "--help"} & set(arguments) else self.get_default("action")
        return [default] if default else [], arguments

    def _flags_first(self, arguments: list[str]) -> list[str]:
        """Moves the operands behind a `--`, where argparse takes even `-hook` for a word and not for `-h`."""
        known, flags, operands, waiting = self.flags, [], [], arguments[::-1]
        while waiting and (word := waiting.pop()) != "--":
            if word in known:
                flags.append(word)
                is_optional = known[word].nargs == "?"
                if waiting and known[word].nargs != 0 and not (is_optional and waiting[-1] in (*known, "--")):
                    flags.append(waiting.pop())
            elif word.startswith("--") and (" " not in word or word.partition("=")[0] in known):
                flags.append(word)
            else:
                operands.append(word)
        operands += waiting[::-1]
        return [*flags, "--", *operands] if operands else flags

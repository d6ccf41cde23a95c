"""Show and change settings. Comments in config.toml are kept, and a wrong value is never saved.

Example:
  cv config
  cv config set brief.budget 4000
  cv config edit
"""

from dataclasses import asdict

from cv_cli import output
from cv_cli.parser import Arguments, Parser
from service.operations import configuration
from service.operations.configuration import as_toml
from vault import paths
from vault.errors import UsageError


def configure(parser: Parser) -> None:
    parser.add_action("list", _list, "show every setting", default=True)
    parser.add_action("get", _get, "print one value").add_argument("key", metavar="KEY")
    add = parser.add_action("set", _set, "change one").add_argument
    add("key", metavar="KEY")
    add("words", nargs="*", metavar="VALUE", help="a list of values takes commas")
    parser.add_action("unset", _unset, "go back to its default").add_argument("key", metavar="KEY")
    parser.add_action("edit", _edit, "open config.toml in your editor")
    parser.add_action("path", lambda _: output.say(paths.CONFIG()), "print where config.toml is")
    parser.add_json()


def _list(args: Arguments) -> None:
    settings = configuration.listed()
    if args.json:
        output.print_json([asdict(setting) for setting in settings])
        return
    for setting in settings:
        changed = f"  (default: {as_toml(setting.default)})" if setting.value != setting.default else ""
        output.say(f"{setting.key} = {as_toml(setting.value)}", output.styled(changed, output.DIM))


def _get(args: Arguments) -> None:
    value = configuration.get(args.key).value
    output.result(value, value if isinstance(value, str) else as_toml(value), as_json=args.json)


def _set(args: Arguments) -> None:
    from service.operations import config_changes

    if not args.words and "=" not in args.key:
        raise UsageError("Write it as `cv config set KEY VALUE`.")
    key, typed = (args.key, " ".join(args.words)) if args.words else args.key.split("=", 1)
    setting = config_changes.change(key, typed)
    output.say(f"{setting.key} = {as_toml(setting.value)}")


def _unset(args: Arguments) -> None:
    from service.operations import config_changes

    config_changes.reset(args.key)
    output.say(f"{args.key} is no longer set.")


def _edit(_: Arguments) -> None:
    from service.operations import config_changes

    output.say("Saved." if config_changes.edit(_try_again) else "Nothing changed.")


def _try_again(problem: str) -> bool:
    return output.can_ask() and output.confirm(f"{problem} Edit it again?", yes=False, default=True)

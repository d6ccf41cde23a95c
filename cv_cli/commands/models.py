"""Name the models that `cv distill`, `cv ask` and `cv prepare --summarize` may use. None is, until you do.

They are tried in order: Ollama on this device, then your key, then no model. A key is asked for, or read from standard
input, and kept in the OS keyring. A hosted model is sent the vault's text that those commands work on.

Example:
  cv models use ollama             # Gemma, or: cv models use ollama MODEL
  cv models use embeddings         # an Ollama model that finds memory by meaning
  cv models use anthropic          # or openai, gemini, openrouter; a model's name may follow
  cv models test                   # send each a greeting
  cv models off                    # all of them, or one kind; a key is deleted
"""

from functools import partial

from cv_cli import output, standard_input
from cv_cli.parser import Arguments, Parser
from vault.errors import UsageError
from vault.llm import model_choice
from vault.settings import settings

KEY_PROMPT = "API key (not shown; Enter keeps a stored one): "
GEMINI_WARNING = "On Gemini's unpaid tier, Google may train on what is sent, and people may read it."


def configure(parser: Parser) -> None:
    parser.add_action("list", _list, "list them in the order in which they are tried", default=True)
    add = parser.add_action("use", _use, "name a model").add_argument
    add("kind", type=str.lower, metavar="KIND")
    add("model", nargs="?", default="", metavar="MODEL")
    add("--url", default="", help="where Ollama listens, or a gateway's address")
    parser.add_action("test", _test, "send each a greeting")
    add = parser.add_action("off", _off, "stop using one kind, or all").add_argument
    add("kind", nargs="?", type=str.lower, metavar="KIND")
    parser.add_json()


def _list(args: Arguments) -> None:
    order, embedding = model_choice.described(), settings().models.embedding_model
    names = [*order, f"{model_choice.NO_MODEL}: quotes chosen by their wording"]
    lines = [f"{number}. {name}" for number, name in enumerate(names, 1)]
    if embedding:
        lines.append(f"Memory is also found by meaning, with {embedding} (Ollama).")
    output.result({"order": order, "embeddings": embedding or None}, *lines, as_json=args.json)


def _use(args: Arguments) -> None:
    from vault.llm import model_settings

    if _checked(args.kind) in (model_settings.OLLAMA, model_settings.EMBEDDINGS):
        model_settings.use_ollama(args.kind, args.model, args.url)
    else:
        if args.kind == "gemini":
            output.notice(GEMINI_WARNING)
        model_settings.use_hosted(args.kind, args.model, args.url, partial(standard_input.secret, KEY_PROMPT))
    output.notice("Saved. `cv models test` checks that it answers.")
    _list(args)


def _off(args: Arguments) -> None:
    from vault.llm import model_settings

    model_settings.switch_off(list(model_settings.KINDS) if args.kind is None else [_checked(args.kind)])
    _list(args)


def _checked(kind: str) -> str:
    """argparse's own check would repeat the word, which may be a pasted key."""
    from vault.llm.model_settings import KINDS

    if kind not in KINDS:
        raise UsageError(f"The kind must be one of {', '.join(KINDS)}.")
    return kind


def _test(args: Arguments) -> int:
    from vault.llm import model_settings

    results = list(model_settings.try_each())
    lines = [f"{name}: {failure or 'it answers.'}" for name, failure in results]
    facts = [{"model": name, "failure": failure or None} for name, failure in results]
    output.result(facts, *lines, as_json=args.json)
    if not results:
        output.notice("No model is named, so none was called.")
    return int(any(failure for _, failure in results))

"""What was typed, as full-text expressions. Nothing typed is ever taken for FTS5's own syntax."""

from vault.errors import UsageError
from vault.text.tokens import parts, spaced, tokens

LONGEST_QUERY = 20_000
MOST_PARTS = 200
_QUOTES = str.maketrans("“”„", '"""')


def open_ended(text: str) -> str:
    """Gives the query whose last word may go on."""
    return f"{text}*" if text[-1:].isalnum() else text


def phrase(text: str) -> str:
    return '"' + spaced(" ".join(tokens(text))) + '"'


def any_casing(word: str) -> str:
    """Matches an identifier as `max_retries`, `maxRetries` or `MAX-RETRIES`, whichever was typed."""
    spellings = [word, " ".join(parts(word)), "".join(tokens(word))]
    # A start is stemmed too: `key` to `kei`, which `keyboard` does not start with. A final e shields it from that.
    if word.lower().endswith(("y*", "ys*", "ed*", "ing*")):
        spellings += [spelling.rstrip("*") + "e" for spelling in spellings]
    star = "*" if is_start(word) else ""
    return f"({' OR '.join(dict.fromkeys(phrase(spelling) + star for spelling in spellings))})"


def is_start(word: str) -> bool:
    """Tells whether it stands for all words that start so: `migr*`, or the start of a commit's hash."""
    is_hash = len(word) >= 7 and not word.strip("0123456789abcdef") and not (word.isalpha() or word.isdigit())
    return is_hash or (word.endswith("*") and word[-2:-1].isalnum() and word[0] != "*")


def has_words(text: str) -> bool:
    return any(letter.isalnum() for letter in text)


def cleaned(text: str) -> str:
    if len(text) > LONGEST_QUERY:
        raise UsageError(f"The query has more than {LONGEST_QUERY:,} characters. Give its most telling part.")
    return text.encode(errors="replace").decode().replace("\0", " ").strip()


def from_arguments(arguments: list[str]) -> str:
    """Among several arguments, one with a space is a phrase whose quotes the shell took. One alone is a whole query."""

    def requoted(argument: str) -> str:
        if len(arguments) == 1 or len(argument.split()) < 2 or '"' in argument:
            return argument
        return f'-"{argument[1:]}"' if argument[0] == "-" and argument[1].isalpha() else f'"{argument}"'

    return " ".join(map(requoted, arguments))


class Query:
    """`words` match in any form and casing, `phrases` as written, and `symbols` character for character."""

    def __init__(self, text: str) -> None:
        self.text = cleaned(text)
        self.words: list[str] = []
        self.phrases: list[str] = []
        self.symbols: list[str] = []
        self.excluded: list[str] = []
        self.excluded_symbols: list[str] = []
        for piece, quoted, negated in _pieces(self.text.translate(_QUOTES))[:MOST_PARTS]:
            if negated:
                (self.excluded_symbols if _is_symbolic(piece) else self.excluded).append(piece)
                continue
            if has_words(piece):
                (self.phrases if quoted else self.words).append(piece)
            if _is_symbolic(piece):
                self.symbols.append(piece.rstrip(",.;:?!") or piece)
        if self.words or self.phrases:  # between words, a dash or an arrow is only punctuation
            self.symbols = [symbol for symbol in self.symbols if has_words(symbol) or _is_picture(symbol)]
        self.starts = list(dict.fromkeys(word for word in self.words if word.endswith("*") and is_start(word)))
        self.endings: dict[str, list[str]] = {}
        self.common_starts: list[str] = []  # which `all_words` leaves out

    def all_words(self) -> str:
        return self._all_but(self.common_starts)

    def quick_words(self, start: str) -> str:
        """Matches the whole words, and those of the starts before this one that are not common."""
        return self._all_but([*self.common_starts, *self.starts[self.starts.index(start) :]])

    def _all_but(self, left_out: list[str]) -> str:
        indexed = [self.any_form(word) for word in self.words if word not in left_out]
        return " AND ".join([*indexed, *map(phrase, self.phrases)])

    def any_form(self, word: str) -> str:
        completed = [word.rstrip("*") + ending for ending in self.endings.get(word, ())]
        return f"({' OR '.join(map(any_casing, [word, *completed]))})"

    def closeness(self) -> list[str]:
        """Gives ever looser ways to match: in a row, near each other, anywhere in the event."""
        pieces = [*self.words, *self.phrases]
        if len(pieces) < 2:
            return [self.all_words()]
        near = f"NEAR({' '.join(map(phrase, pieces))}, {4 + 2 * len(pieces)})"
        in_a_row = [] if self.phrases else [phrase(" ".join(self.words))]
        return [*in_a_row, near, self.all_words()]

    def without_excluded(self, expression: str) -> str:
        return f"({expression}) NOT ({' OR '.join(map(any_casing, self.excluded))})" if self.excluded else expression


def _is_symbolic(piece: str) -> bool:
    """Tells whether the index, which knows only letters and digits, would miss the point: `=>`, `C++`, `F#`."""
    return not has_words(piece) or piece.rstrip(",.;:?!").endswith(("++", "#"))


def _is_picture(symbol: str) -> bool:
    return max(symbol) >= "\u2600"


def _pieces(text: str) -> list[tuple[str, bool, bool]]:
    """Gives each word or phrase, whether it was quoted, and whether a minus stood before it."""
    found = []
    while text := text.lstrip():
        negated = text[0] == "-" and (text[1:2].isalpha() or text[1:2] == '"')
        text = text[negated:]
        inside, closed, rest = text[1:].partition('"') if text[0] == '"' else ("", "", "")
        if closed and inside.strip():
            found.append((inside.strip(), True, negated))
            text = rest
        else:
            word = text.split(None, 1)[0]
            found.append((word, False, negated))
            text = text[len(word) :]
    return found

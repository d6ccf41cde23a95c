"""What a word is, for the index, for queries and for quotes.

The index stores what `spaced`, `unaccented` and `humps` give, so a change to them or the scripts needs a new VERSION.
"""

from unicodedata import category, normalize

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, whose words are not set apart by spaces.
_UNSPACED = (
    ("\u0e00", "\u0eff"),
    ("\u1000", "\u109f"),
    ("\u1780", "\u17ff"),
    ("\u3005", "\u3007"),
    ("\u3040", "\u30ff"),
    ("\u3400", "\u9fff"),
    ("\uac00", "\ud7af"),
    ("\uf900", "\ufaff"),
    ("\U00020000", "\U000323af"),
)
# The same scripts, to go between the brackets of a regular expression.
UNSPACED_RANGES = "".join(f"{first}-{last}" for first, last in _UNSPACED)
_NO_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_ASCII = "".join(map(chr, range(128)))


def tokens(text: str) -> list[str]:
    """Gives the runs of letters and digits, with their accents and vowel signs."""
    return blanked(text).split()


def parts(text: str) -> list[str]:
    """Gives the tokens, with camelCase words in parts."""
    return [hump for token in tokens(text) for hump in humps(token)]


def blanked(text: str, keep: str = "") -> str:
    """Puts a space for each character that is not a letter, a digit, a mark on one of those, or in `keep`."""
    for letter in set(text):
        if not (letter.isalnum() or letter in keep or _is_mark(letter)):
            text = text.replace(letter, " ")
    return text


def _is_mark(letter: str) -> bool:
    if letter.isascii():
        return False
    return category(letter)[0] == "M"


def pairs(run: str) -> list[str]:
    """Where words cannot be told apart, each pair of characters stands for one."""
    return [run[at : at + 2] for at in range(max(len(run) - 1, 1))]


def is_unspaced(letter: str) -> bool:
    return letter >= "\u0e00" and any(first <= letter <= last for first, last in _UNSPACED)


def spaced(text: str) -> str:
    """One spelling for equal characters, and each character of an unspaced script as a word of its own."""
    if text.isascii():
        return text
    # Symbols such as ™ would turn into letters and join a word. Icon fonts and tags use private characters.
    text = normalize("NFKC", blanked(text, keep=_ASCII)).casefold()
    unspaced = {ord(letter): f" {letter} " for letter in set(text) if is_unspaced(letter)}
    return text.translate(unspaced) if unspaced else text


def folded(text: str) -> str:
    """Gives the text in lower case and without accents, with each character still in its place."""
    if text.isascii():
        return text.lower()
    plain = {
        ord(letter): (normalize("NFKD", letter) if letter.isalnum() and not is_unspaced(letter) else letter).lower()[0]
        for letter in set(text)
    }
    return text.translate(plain)


def unaccented(text: str) -> str:
    """Gives one spelling for a name in any case and with any accents, for a filter to compare."""
    if text.isascii():
        return text.lower()
    return normalize("NFKD", text).casefold().translate(_NO_ACCENTS)


def humps(word: str) -> list[str]:
    """`parseHTTPReply` is parse, HTTP and Reply."""
    starts = [0, *(at for at in range(1, len(word)) if starts_hump(word, at))]
    return [word[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def starts_hump(text: str, at: int) -> bool:
    if not text[at].isupper():
        return False
    after = text[at + 1 : at + 3]
    # The end of `URLs` is a plural, and no hump.
    return not text[at - 1].isupper() or (after[:1].islower() and (after[0] != "s" or after[1:].islower()))

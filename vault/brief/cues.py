"""Words that hint at what a sentence does. Structure does most of the ranking, so other languages still work."""

from __future__ import annotations

from functools import lru_cache

RULE, PERMISSION, DECISION, CHOICE, CAUSE, FINDING = "rule", "permission", "decision", "choice", "cause", "finding"
FAILURE, TROUBLE, OPEN, REVERSAL, REJECTION = "failure", "trouble", "open", "reversal", "rejection"
NARRATION, STATUS, GUESS, OPTIONS, NEGATION = "narration", "status", "guess", "options", "negation"
ASSENT, FOLLOWS, FILLER, CHANGE, INSTRUCTED = "assent", "follows", "filler", "change", "instructed"
WISH, REMARK, NEW_TASK = "wish", "remark", "new task"
RETREAT, FAULT = "retreat", "fault"
PICK, SWAP, LIMIT, REMEDY = "pick", "swap", "limit", "remedy"

# Phrases are matched as whole words. `^` ties one to the start of a sentence.
_PHRASES = {
    RULE: """do not, don't, dont, never, always, must, mustn't, shouldn't, should not, should only, avoid, make sure,
        be sure, ^ensure, ^only, only use, use only, only ever, no need to, no new, no more, ^no other, ^keep,
        please keep, and keep, but keep, ^leave, but leave, and leave, ^stop, stick to, stick with, prefer,
        from now on, going forward, remember, ask me, ask before, check with me, wait for, has to,
        have to stay, not allowed, off limits, ^use, and use, but use, please use, ^rule, ^constraint, ^important,
        at each, after each, every time, whenever, without adding, without changing, without breaking,
        without touching, without asking, ^follow, unchanged, untouched, as is, as it is, not want, better not,
        i told you,
        were told, i said, should always, should never, should stay, should match, nunca, siempre, no uses, no toques,
        no cambies, no añadas, no agregues, debe, jamais, toujours, ne pas, n'utilise, n'ajoute, ne modifie, ne touche,
        deben, doivent, müssen, dürfen,
        doit, niemals, nie, immer, keine, keinen, muss, darf, bitte nicht, sempre, não use, não altere, deve,
        non usare, никогда, всегда, нельзя, не используй, не трогай, не меняй, не добавляй, 不要, 必须, 禁止, 不能,
        务必, 不得, ないで, 必ず, 하지 마, 반드시""",
    WISH: """only, without, exactly, ensure, should, need, needs, want, at most, at least, required, let's, not, i'll,
        sin, solo, sans, ohne, nur, только, без, 只""",
    NEW_TASK: """^new task, ^next task, ^another task, ^different task, ^different thing, ^new topic, ^next up,
        ^unrelated, ^separately, ^switching gears, ^moving on, ^now something else, ^something different, ^otra cosa,
        ^autre chose, ^neue aufgabe, ^anderes thema, ^новая задача""",
    REMARK: """don't know, don't think, don't see, don't have, don't understand, don't get, don't believe, don't seem,
        don't remember, don't work, do not know, do not see, do not understand, don't worry, never mind, they don't,
        keep in mind, i don't need, i dont need, dont know, dont think, dont see, dont have, i shouldn't""",
    PERMISSION: """^you can, ^you may, you can now, you may now, actually you can, now you can, feel free, is fine now,
        are fine now, is ok now, is okay now, fine after all, allowed now, now allowed, fine to""",
    DECISION: """decided, ^decision, ^decisions, the decision is, design decision, design decisions, key decisions,
        going with, go with, went with, settled on, chose, opted, agreed on, we agreed, we'll use, we will use,
        let's use, lets use, i'll use, i will use, let's keep, we'll keep, we'll stay, stick with, sticking with,
        switch to, switching to, switched to, decidimos, decidí, usaremos, vamos a usar, décidé, on utilise,
        entschieden, wir nehmen, решили, решил, 决定, 采用, 改用, にします, 決定, 결정""",
    PICK: """use, usa, utilise, verwende, nehmen wir, используй""",
    SWAP: """^actually use, ^no use, instead of, rather than, en vez de, en lugar de,
        au lieu de, anstatt, em vez de, вместо, change of plan, changed my mind, scratch that, second thought""",
    CHOICE: """instead of, rather than, instead, approach, the design, the plan, the fix, solution, so i'll, so i will,
        so we, on purpose, deliberately, intentionally, by design, trade off, tradeoff, recommend, out of scope,
        cleanest, simplest, i'll keep, i'll leave, i'll put, i kept, i left, no longer""",
    CAUSE: """root cause, the cause, caused by, ^the bug, ^the problem, ^the issue, ^the reason, the culprit,
        the bug is, the bug was, problem is, problem was, issue is, issue was, the reason is, real bug, real problem,
        real issue, found the bug, found the problem, see the problem, problem occurs, turns out, turned out,
        fails because, failed because, failing because, breaks because, happens because, that's why, which is why,
        ^found it, that explains,
        la causa, el problema, la cause, le problème, ursache, das problem, o problema, причина,
        проблема, 原因, 问题是, 问题在, 원인""",
    FINDING: """because, found, confirmed, confirms, verified, discovered, means, cannot, can't, never, only, already,
        doesn't, does not, isn't, is not, aren't, won't, requires, must, ignores, key, important, note, caveat,
        constraint, gotcha, however, but, bug, missing, wrong, porque, parce que, weil, потому что, 因为, 发现,
        ため""",
    LIMIT: """cannot, can't, doesn't have, doesn't exist, doesn't support, does not exist, does not support,
        not supported, not possible, no way to""",
    REMEDY: """^fix, ^the fix, ^solution, ^the solution, ^workaround, ^the workaround""",
    CHANGE: """added, moved, renamed, replaced, removed, changed, extracted, implemented, merged, is now, are now""",
    INSTRUCTED: """your rule, your rules, your instructions, your preference, you asked, you said, you wanted,
        as requested, claude.md, agents.md, project's conventions""",
    FAILURE: """didn't work, did not work, doesn't work, does not work, won't work, not working, didn't help,
        did not help, doesn't help, didn't fix, did not fix, still fails, still failing, still broken, no effect,
        no difference, dead end, reverted, reverting, rolled back, backed out, i tried, we tried, a mistake,
        my mistake, i was wrong, ruled out, gave up, i abandoned, made it worse, no funcionó, no funciona,
        n'a pas marché, ne marche pas, ne fonctionne pas, funktioniert nicht, nicht geholfen, não funcionou,
        nicht funktioniert, не помогло,
        не работает, не сработало, 没有用, 不行, 没有效果, 无效, うまくいか, 効果がな""",
    FAULT: """fails, failing, crashes, crashing, broken, hangs, panics""",
    TROUBLE: """error, errors, fails, failed, failing, fail, failure, fatal, panic, exception, traceback, crash,
        crashes, broken, denied, cannot, not found, timeout, timed out, undefined, assertionerror""",
    OPEN: """todo, next step, next steps, ^remaining, remaining work, what remains, still need, still needs, still to,
        not yet, haven't, have not, left to do, follow up, open question, unresolved, blocked on, still pending,
        for later, untested, pendiente, falta, reste à, noch offen, осталось, 下一步, 还需要, 尚未, 残り""",
    REVERSAL: """^actually, instead, no longer, any more, anymore, scratch that, change of plan, change of plans,
        changed my mind, on second thought, on second thoughts, never mind, nevermind, forget, disregard, after all,
        ignore what, ignore my, switch to, switching to, switched to, go back to, revert, reverted, undo, ^drop,
        let's drop, i was wrong, a mistake, my mistake, correction, ^wait, rather than, turns out, turned out,
        ^mejor, scrap that, ^scrap, ^ditch, let's scrap, let's ditch, anstatt, au lieu de,
        ruled out, en vez de, en lugar de, olvida, finalement, plutôt, oublie, stattdessen, statt, doch, vergiss,
        em vez de, вместо, забудь, 改用, 改成, 改为, 算了, やっぱり, 代わりに, 대신""",
    REJECTION: """^no, ^nope, ^wrong, ^nein, ^non, ^нет, that's wrong, not true, that's not, that is not, not right,
        not what, still fails, still failing, still broken, still not, still doesn't, still getting, still seeing,
        same error, didn't work, did not work, doesn't work, not working, didn't help, didn't fix, you didn't, 不对,
        还是不, 違う""",
    RETREAT: """revert that, revert it, revert this, revert my, undo that, undo it, undo my, back that out,
        i was wrong, my mistake, i assumed""",
    NARRATION: """let me, ^let's, ^now let's, ^now i'll, ^now i need, ^now i have, ^now i can, ^now for, ^now the,
        ^now update, ^now add, ^now fix, ^now run, ^i'll start, ^i'll check, ^i'll look, ^i'll read, ^i'll run,
        ^i'll first, ^i'll now, ^first i'll, ^next i'll, ^i need to check, ^i need to read, ^i now have, ^i'm going to,
        ^checking, ^looking, ^reading, ^running, ^starting, ^searching, i'm checking, i'm reading, here's, here is,
        voy a, je vais, 让我""",
    STATUS: """tests pass, test passes, checks pass, tests passed, tests passing, all pass, all green, all clean,
        all good, all done, is clean, builds clean, compiles, lint clean, linter clean,
        lint pass, lint passes, 0 issues, ^done, ^clean""",
    GUESS: """maybe, might, perhaps, probably, possibly, i think, i suspect, could be, could happen, likely, seems,
        ^if, whether,
        my guess, first guess, i guess""",
    OPTIONS: """options, option, alternatives, alternatively, approaches, choices, ways, either, opciones, 方案""",
    NEGATION: """not, no, never, don't, dont, doesn't, didn't, isn't, aren't, won't, can't, cannot, shouldn't, mustn't,
        without, avoid, stop, nunca, sin, pas, jamais, nicht, keine, nie, não, не, нельзя, 不, ない""",
    ASSENT: """^yes, ^yeah, ^yep, ^yup, ^y, ^sure, ^ok, ^okay, ^k, ^agreed, ^approved, ^correct, ^do it, ^do that,
        go ahead, go for it, sounds good, looks good, please do, ^lgtm, ^both, ^sí, ^si, ^vale, ^oui, ^d'accord, ^ja,
        ^sim, ^да, 好的, 可以, 是的, はい, 네""",
    FOLLOWS: """^this, ^that, ^that's, ^these, ^those, ^it, ^it's, ^they, ^they're, ^so, ^but, ^and, ^or, ^then,
        ^which, ^instead, ^otherwise, ^both, ^same, ^however, ^therefore, ^because, ^without it, ^neither""",
    FILLER: """you're right, you're absolutely, you are right, good question, great question, great questions,
        good catch, good call, good point, i apologize, sorry, ^perfect, ^excellent, ^got it, ^understood, ^thanks,
        ^thank you, let me know, full picture""",
}
_LEAD_INS = frozenset(
    {"also", "and", "but", "just", "oh", "ok", "okay", "please", "pls", "plz", "btw", "plus", "so", "hmm", "uh", "um"}
)
_SHOUTED = frozenset({"ONLY", "NEVER", "ALWAYS", "MUST", "EXACTLY"})
_COMMON = """a about actually add after again all also always an and any are as at be because been before being both but
by can can't could did didn't do does doesn't don't done each for from get go going good got had has have here how i
i'd i'll i'm i've if in instead into is isn't it it's its just keep know let let's like look make may me more must my
need needs never new no not now of off ok okay on one only or other our out over please rather really right same see
should so some still sure than that that's the their them then there there's these they think this those to too up us
use used uses using very want was way we we'll we're well were what when where which while who why will with without
won't would yes you you're your der die das und ist nicht mit für den ein eine el la los las de del que en un una por
decided chose switch switching con para le les des du et est pas pour dans не на что это для"""
COMMON_WORDS = frozenset(_COMMON.split())

_UNSPACED_FROM = "\u3040"  # kana, Han and Hangul come after it
_SENTENCE_ENDS = b".!?\n"
_WORDS_AND_ENDS = bytes(
    ord("^") if byte in _SENTENCE_ENDS else byte if bytes([byte]).isalnum() else ord(" ") for byte in range(256)
)
_BEFORE_A_START = {b"^", *map(str.encode, _LEAD_INS)}


def _listed(cue: str) -> list[str]:
    return [phrase.strip() for phrase in _PHRASES[cue].split(",")]


def _rarest(words: list[str]) -> str:
    """Phrases are filed under the word that the fewest sentences are likely to have."""
    return words[0] if len(words) == 1 else max(words, key=lambda word: (word not in COMMON_WORDS, len(word)))


_by_word: dict[str, list[tuple[str, str]]] = {}
_unspaced: list[tuple[str, str]] = []
for _cue in _PHRASES:
    for _phrase in _listed(_cue):
        if _phrase >= _UNSPACED_FROM:
            _unspaced.append((_phrase, _cue))
        else:
            _padded = f"^ {_phrase[1:]} " if _phrase[0] == "^" else f" {_phrase} "
            _by_word.setdefault(_rarest(_phrase.lstrip("^").split()), []).append((_padded, _cue))


def cues_in(text: str, words: list[str]) -> set[str]:
    """Of one sentence. `words` are its own, from `prose.words_of`."""
    spaced = f"^ {' '.join(words)} "
    if words and words[0] in _LEAD_INS:
        start = next((place for place, word in enumerate(words[:4]) if word not in _LEAD_INS), 0)
        spaced += f"^ {' '.join(words[start : start + 4])} "
    found = {cue for word in _by_word.keys() & words for phrase, cue in _by_word[word] if phrase in spaced}
    if not _SHOUTED.isdisjoint(text.split()):
        found.add(RULE)
    if not text.isascii() and max(text) >= _UNSPACED_FROM:
        found.update(cue for phrase, cue in _unspaced if phrase in text)
    return found


class Hint:
    """Tells whether a text may hold one of some cues, many times sooner than its sentences could be worked out."""

    def __init__(self, *cues: str) -> None:
        listed = [phrase for cue in cues for phrase in _listed(cue)]
        self.phrases = [phrase.lstrip("^") for phrase in listed]
        self._foreign = [phrase for phrase in self.phrases if not phrase.isascii()]
        self._by_word: dict[bytes, list[tuple[bytes, bool]]] = {}
        for phrase in filter(str.isascii, listed):
            letters = phrase.encode().translate(_WORDS_AND_ENDS).strip()
            word = _rarest(letters.decode().split()).encode()
            self._by_word.setdefault(word, []).append((b" %b " % letters, phrase[0] == "^"))
        self._words = frozenset(self._by_word)

    def is_in(self, text: str) -> bool:
        letters = text.encode(errors="replace").lower().translate(_WORDS_AND_ENDS).replace(b"^", b" ^ ")
        if shared := self._words.intersection(words := letters.split()):
            spaced = b"^ %b " % b" ".join(words)
            for phrase, opens in (pair for word in shared for pair in self._by_word[word]):
                for before in spaced.split(phrase)[:-1]:
                    word = before.rpartition(b" ")[2]
                    if not opens or word in _BEFORE_A_START or word.isdigit():
                        return True
        return not text.isascii() and any(map(text.lower().__contains__, self._foreign))


def topic_of(words: list[str]) -> frozenset[str]:
    """The words that say what a sentence is about, with plurals and tenses roughly levelled."""
    return frozenset(map(_stem, set(words) - COMMON_WORDS))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    if len(word) < 5:
        return word.removesuffix("s") if len(word) == 4 else word
    word = word.removesuffix("'s").removesuffix("s").removesuffix("ing").removesuffix("ed")
    return word.rstrip("eiy") or word

"""Made-up names that sort as the real ones do.

Kueue breaks ties by name, by `namespace/name` and by UID, and names turn up inside other
names, in label values and in messages. So it is not names that are replaced, but the words
that they are made of: every word gets an alias of one fixed length, in the words' own
order, and the punctuation between words stays. The punctuation of Kubernetes' names (- . /)
sorts before every letter and digit, so any two strings then compare as they did before.
"""

import re

from scheduler_core.intake.redaction.vocabulary import KEYS

_SYLLABLES = [consonant + vowel for consonant in "bdklmstvz" for vowel in "aeiou"]
# What is not a word of the user's: an effect or tag after a colon, any address, and the kind in a node group's id.
_PART = re.compile(
    r"""
    (?<=:) (?:latest|NoSchedule|PreferNoSchedule|NoExecute) \b
    | ^0\.0\.0\.0$
    | ^Machine(?:Deployment|Set|Pool)(?=/)
    | (?P<word>\w+)
    """,
    re.VERBOSE,
)
_KEY = re.compile(r"((?<![\w./-])[\w.-]+/[\w.-]+(?![\w./-]))")


class Aliases:
    """Used twice over the same strings: once to learn their words, and after `settle` to replace them."""

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}
        self._renamed: dict[str, str] = {}

    def settle(self) -> None:
        words = sorted(self._aliases)
        length = 2
        while len(_SYLLABLES) ** length < len(words):
            length += 1
        # Spread unevenly over the alphabet, neighbours are easier to tell apart.
        room = len(_SYLLABLES) ** length // max(len(words), 1)
        self._aliases = {word: _spelt(n * room + n * 17 % room, length) for n, word in enumerate(words)}
        self._renamed.clear()

    def rename(self, text: str) -> str:
        if text not in self._renamed:
            pieces = _KEY.split(text)
            kept = (piece if "/" in piece and piece in KEYS else _PART.sub(self._alias, piece) for piece in pieces)
            self._renamed[text] = "".join(kept)
        return self._renamed[text]

    def _alias(self, part: re.Match[str]) -> str:
        return part[0] if part["word"] is None else self._aliases.setdefault(part["word"], "")


def _spelt(number: int, length: int) -> str:
    base = len(_SYLLABLES)
    return "".join(_SYLLABLES[number // base**place % base] for place in reversed(range(length)))

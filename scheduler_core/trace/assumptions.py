"""What a replay takes for granted. Programs go by an assumption's kind, and people read its text."""

from collections.abc import Iterable

from msgspec import Struct

# Release 0.1.0 stored bare sentences. These are the ones whose kind something depends on, by how they open.
_OPENINGS = {
    "The input has no Kueue Configuration,": "no-configuration",
    "Manifests were submitted": "submission-order",
    "Fair sharing was switched": "fair-sharing-switched",
}


class Assumption(Struct, frozen=True, omit_defaults=True, gc=False):
    kind: str  # Lowercase words with dashes, which stay as they are when the text is rewritten.
    text: str
    id: str = ""  # Only in a report: its kind, with a number from the second of that kind on.

    def __str__(self) -> str:
        return self.text


def from_sentences(sentences: Iterable[str]) -> tuple[Assumption, ...]:
    """The assumptions that release 0.1.0 stored."""
    return tuple(
        Assumption(next((kind for opening, kind in _OPENINGS.items() if text.startswith(opening)), "other"), text)
        for text in sentences
    )

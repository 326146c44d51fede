"""The rest block that `--reference` names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers.text.keys import key_of
from gazestate_models.sittings.labelling import from_column
from gazestate_models.sittings.markers import from_markers
from gazestate_models.sittings.survey import Survey
from gazestate_models.sittings.trials import Trial

WHOLE_SITTING = "sitting"
SPAN = re.compile(r"(\d+(?:\.\d+)?)\s*s?\s*(?:-|:|\.\.)\s*(\d+(?:\.\d+)?)\s*s?")


@dataclass(frozen=True, slots=True)
class RestBlock:
    """`30-90` in seconds, a label, `COLUMN=VALUE`, a marker's glob, or `sitting`."""

    text: str

    @classmethod
    def parse(cls, text: str) -> Self:
        span = SPAN.fullmatch(text := text.strip())
        if not text or (span and float(span[1]) >= float(span[2])):
            raise GazestateError(
                f"--reference {text!r} names no rest block. Give a label, a marker, or its start "
                "and end in seconds, as in 30-90."
            )
        return cls(text)

    def span(self, survey: Survey, trials: Sequence[Trial] = ()) -> tuple[float, float] | None:
        """The start and end of the first block that fits; None for the whole sitting."""
        if self.text == WHOLE_SITTING:
            return None
        if span := SPAN.fullmatch(self.text):
            return float(span[1]), float(span[2])
        for block in self._blocks(survey, trials):
            return block.start_s, block.end_s
        raise GazestateError(
            f"no label, column or marker says {self.text!r}, so it has no such rest block. "
            "Check --reference."
        )

    def _blocks(self, survey: Survey, trials: Sequence[Trial]) -> Iterator[Trial]:
        glob = self.text.removeprefix("marker:")
        if glob == self.text:
            name, _, value = self.text.rpartition("=")
            key = key_of(name)
            yield from (t for t in trials if (t.columns.get(key) if key else t.label) == value)
            for each, column in survey.columns.items():
                if key in ("", each) and value in column.texts:
                    yield from (t for t in from_column(survey, each) if t.label == value)
            yield from (t for t in trials if not key and value in t.columns.values())
        yield from from_markers(
            survey.markers, lambda text: text if fnmatchcase(text, glob) else "", survey.end_s
        )

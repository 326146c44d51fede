"""What the user chose. Each field of `Measuring`, `Rules` and `Comparing` is a flag."""

import hashlib
import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from typer import Option

from gazestate.offline import keywords
from gazestate.trial_options import People, Trials
from gazestate_drivers.errors import GazestateError

if TYPE_CHECKING:
    from gazestate.config import Config
    from gazestate.offline.study.rectangles import RegionTable
    from gazestate_models.model_file import Model
    from gazestate_models.sittings.labelling import Labelling
    from gazestate_models.sittings.rest import RestBlock

FORMAT_VERSION = 2  # of settings.json, and of the tables beside it
USUAL_BASELINE_S = (-1.0, 0.0)
MAX_BASELINE_S = 120.0
EXPORTS = ("epochs", "fixations", "saccades", "blinks", "markers")
OWN_PREFIX = "own_"  # for a column of the user's that has the name of one of ours


@dataclass(frozen=True)
class Measuring:
    """How a trial's pupil is measured."""

    baseline: Annotated[
        str,
        Option(
            metavar="START,END",
            help="Seconds from a trial's start, as in -0.5,0; or `reference`. `auto` is -1,0 "
            "unless that lies in another trial.",
        ),
    ] = "auto"
    settle: Annotated[
        float,
        Option(metavar="SECONDS", min=0, help="Left out of a trial's means, as the pupil lags."),
    ] = 1.0
    max_gap: Annotated[
        float,
        Option(metavar="SECONDS", min=0.1, max=10, help="Bridge gaps in the pupil up to this."),
    ] = 1.0
    epoch_rate: Annotated[
        float, Option(metavar="HZ", min=2, max=500, help="Steps a second in the pupil's course.")
    ] = 20.0

    def __post_init__(self) -> None:
        if not -MAX_BASELINE_S <= self.baseline_s[0] < self.baseline_s[1] <= MAX_BASELINE_S:
            raise GazestateError(
                f"--baseline {self.baseline!r} is no start and later end within "
                f"{MAX_BASELINE_S:g} s of a trial's start. Write as in -0.5,0, or `reference`."
            )

    @property
    def baseline_s(self) -> tuple[float, float]:
        if self.baseline in ("auto", "reference"):
            return USUAL_BASELINE_S
        try:
            start_s, end_s = map(float, self.baseline.split(","))
        except ValueError:
            return math.nan, math.nan
        return start_s, end_s


@dataclass(frozen=True)
class Rules:
    """Which trials and people are left out of the comparisons."""

    min_valid: Annotated[
        float, Option(metavar="SHARE", min=0, max=1, help="Of a trial that must have a pupil.")
    ] = 0.5
    min_duration: Annotated[
        float, Option(metavar="SECONDS", min=0, help="Exclude shorter trials.")
    ] = 1.0
    min_trials: Annotated[
        int, Option(metavar="N", min=1, help="That a person needs for a condition to count.")
    ] = 1
    max_excluded: Annotated[
        float,
        Option(metavar="SHARE", min=0, max=1, help="Exclude a person who loses more trials."),
    ] = 0.5
    exclude: Annotated[
        list[str] | None,
        Option(metavar="PERSON[:TRIAL]", help="Exclude a person or a trial. Repeatable."),
    ] = None


@dataclass(frozen=True)
class Comparing:
    """What is compared."""

    labels: Annotated[str, Option(metavar="A,B", help="Only these levels, the easiest first.")] = ""
    measure: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Test only these, not the pupil; the first leads. Repeatable."),
    ] = None
    correlate: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Correlate it with the tested measures. Repeatable."),
    ] = None

    @property
    def levels(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(str.strip, self.labels.split(",")))))


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to measure one person."""

    config: "Config"
    labelling: "Labelling"
    reference: "RestBlock | None" = (
        None  # None is one that was fixed live, or else the whole sitting
    )
    measuring: Measuring = field(default_factory=Measuring)
    rules: Rules = field(default_factory=Rules)
    comparing: Comparing = field(default_factory=Comparing)
    feature_sets: tuple[str, ...] = ()
    exports: tuple[str, ...] = ()
    regions: "RegionTable | None" = None
    person_pattern: str | None = None

    @classmethod
    def of(
        cls,
        condition: keywords.Names = (),
        between: keywords.Names = (),
        features: keywords.Names = (),
        export: keywords.Names = (),
        regions: str | Path | None = None,
        **options: Any,
    ) -> Self:
        """From the options of `gazestate study`, by their names."""
        from gazestate.model_choice import feature_sets
        from gazestate.offline.study.rectangles import RegionTable
        from gazestate_drivers.readers.text.keys import key_of

        conditions, groups = keywords.listed(condition), keywords.listed(between)
        keys = [key_of(name) for name in (*conditions, *groups)]
        if not keys or not all(keys):
            raise GazestateError("Say what to compare by, with --condition NAME or --between NAME.")
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise GazestateError(f"{twice[0]!r} is named twice among --condition and --between.")
        exports = [name.strip() for each in keywords.listed(export) for name in each.split(",")]
        if unknown := set(exports) - set(EXPORTS):
            raise GazestateError(
                f"Cannot export {min(unknown)!r}. Choose from: {', '.join(EXPORTS)}."
            )
        trials, people = keywords.take(Trials, options), keywords.take(People, options)
        measuring, rules = keywords.take(Measuring, options), keywords.take(Rules, options)
        comparing = keywords.take(Comparing, options)
        first, *more = conditions or [""]
        return cls(
            keywords.config_of(options, "files", also={"model"}),
            trials.labelling(first, more_factors=more, between=groups),
            people.rest(),
            measuring,
            rules,
            comparing,
            feature_sets(keywords.listed(features)),
            tuple(dict.fromkeys(exports)),
            RegionTable.read(Path(regions)) if regions else None,
            people.person,
        )

    @property
    def conditions(self) -> tuple[str, ...]:
        """The factors within people, as the user names them."""
        return (self.labelling.name, *self.labelling.more_factors) if self.labelling.name else ()

    def record(self, command: str, models: Iterable["Model"]) -> dict[str, Any]:
        """How a result was made. `made_by` says it in one line, which begins with `stamp`."""
        from importlib.metadata import version

        from gazestate.config import FileOptions

        labelling, log = self.labelling, self.labelling.log
        file_options = FileOptions.model_fields.keys() - {"config"}
        chosen = {
            "condition": list(self.conditions) if labelling.more_factors else labelling.name,
            "between": list(labelling.between),
            "people": labelling.people and labelling.people.path.name,
            "regions": self.regions and self.regions.path.name,
            "trials": log and Path(log.path).name,
            "trials_clock": log and log.clock,
            "marker": [f"{label}={glob}" for glob, label in labelling.markers.items()],
            "start_marker": labelling.start_marker,
            "end_marker": labelling.end_marker,
            "reference": self.reference and self.reference.text,
            **asdict(self.measuring),
            **(asdict(self.rules) | asdict(self.comparing) if command == "study" else {}),
            "features": list(self.feature_sets),
            **self.config.model_dump(mode="json", include=file_options, exclude_defaults=True),
        }
        settings = {name: value for name, value in chosen.items() if value or value == 0}
        cards = {m.card.state: {"name": m.card.name, "sha256": m.sha256} for m in models}
        digest = hashlib.sha256(json.dumps([settings, cards]).encode()).hexdigest()[:8]
        stamp = f"gazestate {version('gazestate')} {command} {digest}"
        said = [f"{name}={value}" for name, value in settings.items()]
        said += [f"model={card['name']}@{card['sha256'][:8]}" for card in cards.values()]
        return {
            "stamp": stamp,
            "format_version": FORMAT_VERSION,
            "version": version("gazestate"),
            "settings": settings,
            "models": cards,
            "made_by": " ".join([stamp, *said]),
        }

"""The flags that find trials, people and rest blocks, and those that cut trials into windows."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from gazestate.cli.options import configure, given
from gazestate_drivers.errors import GazestateError

if TYPE_CHECKING:
    from gazestate_models.sittings.labelling import Labelling
    from gazestate_models.sittings.rest import Reference
    from gazestate_models.training.data.corpus import Corpus
    from gazestate_models.training.evaluation.served import Serving
    from gazestate_models.training.methods.method import Learner

Recordings = Annotated[
    list[Path],
    typer.Argument(metavar="RECORDINGS...", help="Files, or folders. Each folder is a study."),
]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, metavar="N", help="Of folds and fits.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Processes to use (one for each core).")
]
METHOD_HELP = "FEATURES:CLASSIFIER[:RANKING[-N]], as marshall:mlp5 or its:simplenet. Or `default`."
PROTOCOL_HELP = (
    "people, tasks, studies, within-trials, within-time, or the optimistic shuffled and "
    "within-shuffled (people; for one person, within-trials). Repeatable."
)


def _flag(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False, **limits)


@dataclass(frozen=True)
class Trials:
    """Where the trials are, if not in a column or in markers NAME=LABEL."""

    marker: Annotated[
        list[str] | None, _flag("LABEL=GLOB", "Markers that start this label. Repeatable.")
    ] = None
    start_marker: Annotated[str | None, _flag("GLOB", "Markers that start any trial.")] = None
    end_marker: Annotated[
        str | None, _flag("GLOB", "Markers that end one (the next start; with --marker, any).")
    ] = None
    trials: Annotated[
        Path | None, _flag("FILE.csv", "A trial log, with start and end times or trial names.")
    ] = None
    trials_clock: Annotated[
        Literal["first-sample", "recording"] | None,
        _flag("first-sample|recording", "What the log's times count from (whichever fits)."),
    ] = None

    def labelling(self, name: str, column: str | None = None) -> "Labelling":
        from gazestate_models.sittings.labelling import Labelling
        from gazestate_models.sittings.trial_log import TrialLog

        if self.marker and (column or self.trials or self.start_marker):
            raise GazestateError(
                "Labels have one source. --marker excludes --column, --trials and --start-marker."
            )
        return Labelling(
            name,
            column,
            dict(map(_glob_and_label, self.marker or [])),
            self.start_marker,
            self.end_marker,
            TrialLog.read(Path(self.trials), self.trials_clock) if self.trials else None,
        )


@dataclass(frozen=True)
class People:
    """Whose a recording is, and when they were at rest."""

    person: Annotated[
        str | None, _flag("REGEX", "Finds the person in a path (as the file says, else its name).")
    ] = None
    reference: Annotated[
        str | None,
        _flag(
            "BLOCK",
            "Take a rest block as the pupil's reference: a label, COLUMN=VALUE, a marker, or "
            "seconds as in 30-90. `sitting` takes the whole recording.",
        ),
    ] = None

    def rest(self) -> "Reference | None":
        from gazestate_models.sittings.rest import Reference

        return None if self.reference is None else Reference.parse(self.reference)


@dataclass(frozen=True)
class Windows:
    """What `train` and `evaluate` learn from."""

    column: Annotated[str | None, _flag("NAME", "The column of labels (the state's name).")] = None
    intervals: Annotated[
        Path | None, _flag("FILE.csv", "As --trials, in seconds since the first sample.")
    ] = None
    labels: Annotated[
        str, _flag("A,B", "Only these labels; of two, the score is the second's.")
    ] = ""
    bins: Annotated[
        str, _flag("N[,N]", "Ratings are low below the first number, and high from the last on.")
    ] = ""
    window: Annotated[float | None, _flag("SECONDS", "The length of a window (10; effort 3).")] = (
        None
    )
    stride: Annotated[
        float | None, _flag("SECONDS", "From one window to the next (its length).")
    ] = None
    image_size: Annotated[int, _flag("PIXELS", "Of a network's images (48).", min=4, max=128)] = 48
    epochs: Annotated[
        float, _flag("N", "Passes of a network over the windows (10).", min=0.01, max=1e4)
    ] = 10

    def method(self, name: str, state: str) -> "Learner":
        from gazestate_models.training.evaluation.judging import default_method
        from gazestate_models.training.methods.method import Method

        if name == "default":
            return default_method(state)
        return Method.parse(name, self.image_size, self.epochs)


@dataclass(frozen=True)
class AsServed:
    """Which seconds count when the label is judged as applications get it."""

    served: Annotated[bool, typer.Option(help="Also judge the label second by second.")] = True
    lag: Annotated[
        float | None,
        _flag(
            "SECONDS", "Skip this much of each label (workload 15, effort 4, else a window).", min=0
        ),
    ] = None
    warm_up: Annotated[float, _flag("SECONDS", "Skip this much of each recording (60).", min=0)] = (
        60
    )


def serving(context: typer.Context, state: str) -> "Serving | None":
    """For a command that shares `AsServed` and the settings' flags."""
    from gazestate_models.training.evaluation.served import HOP_S, LAGS_S, Serving

    flags, settings = given(context, AsServed), configure(context).settings({"hop_s": HOP_S})
    lag_s = LAGS_S.get(state) if flags.lag is None else flags.lag
    return Serving(settings, lag_s, flags.warm_up) if flags.served else None


def usual_window_s(state: str, otherwise_s: float = 10.0) -> float:
    from gazestate_models.training.methods.recipe import RECIPES

    return RECIPES[state].window_s if state in RECIPES else otherwise_s


def find_corpus(
    context: typer.Context, paths: list[Path], state: str, window_s: float, jobs: int
) -> "Corpus":
    """For a command that shares `Trials`, `People`, `Windows` and the files' flags."""
    from gazestate_models.training.data.corpus import Corpus, Selection

    trials, people, windows = (
        given(context, Trials),
        given(context, People),
        given(context, Windows),
    )
    if not state.strip():
        raise GazestateError("--state is empty. Name what the labels are of, as in workload.")
    if windows.intervals:
        trials = replace(trials, trials=windows.intervals, trials_clock="first-sample")
    selection = Selection(
        trials.labelling(state, windows.column),
        window_s if windows.window is None else windows.window,
        windows.stride,
        tuple(filter(None, map(str.strip, windows.labels.split(",")))),
        people.person,
        configure(context).screen(),
        people.rest(),
        _edges(windows.bins),
    )
    return Corpus.find(paths, selection, jobs)


def _edges(text: str) -> tuple[float, ...]:
    with suppress(ValueError):
        edges = [float(part) for part in text.split(",") if text]
        if len(edges) <= 2 and edges == sorted(edges) and all(map(math.isfinite, edges)):
            return tuple(edges)
    raise GazestateError(f"--bins {text!r} is not one number, or two that rise, as in 40,60.")


def _glob_and_label(rule: str) -> tuple[str, str]:
    label, _, glob = rule.partition("=")
    if not label or not glob:
        raise GazestateError(f"--marker {rule!r} is not LABEL=GLOB. Write as in high='hard*'.")
    return glob, label

"""The flags that `train` and `evaluate` share: which windows to take, and which seconds count."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazestate.cli.options import configure, given
from gazestate.trial_options import People, Trials, flag
from gazestate_drivers.errors import GazestateError

if TYPE_CHECKING:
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


@dataclass(frozen=True)
class Windows:
    """What `train` and `evaluate` learn from."""

    column: Annotated[str | None, flag("NAME", "The column of labels (the state's name).")] = None
    labels: Annotated[str, flag("A,B", "Only these labels; of two, the score is the second's.")] = (
        ""
    )
    bins: Annotated[
        str, flag("N[,N]", "Ratings are low below the first number, and high from the last on.")
    ] = ""
    window: Annotated[float | None, flag("SECONDS", "The length of a window (10; effort 3).")] = (
        None
    )
    stride: Annotated[
        float | None, flag("SECONDS", "From one window to the next (its length).")
    ] = None
    image_size: Annotated[int, flag("PIXELS", "Of a network's images (48).", min=4, max=128)] = 48
    epochs: Annotated[
        float, flag("N", "Passes of a network over the windows (10).", min=0.01, max=1e4)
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
        flag(
            "SECONDS", "Skip this much of each label (workload 15, effort 4, else a window).", min=0
        ),
    ] = None
    warm_up: Annotated[float, flag("SECONDS", "Skip this much of each recording (60).", min=0)] = 60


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

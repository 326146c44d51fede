"""A method names its inputs and its classifier: `marshall:puk`, `summary:forest:anova-20`."""

import importlib.util
import re
from dataclasses import dataclass
from typing import Literal, Protocol, Self, cast

import numpy as np

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models import features
from gazestate_models.card import Images, Signal
from gazestate_models.engine.model_inputs import Inputs, Values
from gazestate_models.features.summary import IN_PUPIL_UNIT
from gazestate_models.training.data.corpus import Corpus
from gazestate_models.training.data.examples import WindowSet

IMAGE_KINDS = ("its", "heatmap")
NETWORKS = ("simplenet", "alexnet")
MAX_IMAGES_GIB = 4  # half of a small laptop's memory
RANKINGS = {"anova": ("anova",), "mi": ("mi",), "best": ("anova", "mi")}
SYNTAX = re.compile(rf"([\w+]+):(\w+)(?::({'|'.join(RANKINGS)})(?:-([1-9]\d*))?)?")
LEFT_CHANNELS = [index for index, name in enumerate(features.IMAGE_NAMES) if "left" in name]
UNIT_BOUND = frozenset(f"summary.{name}" for name in IN_PUPIL_UNIT)


class Fitted(Protocol):
    def predict(self, values: Values, /) -> Floats: ...

    def graph(self) -> bytes: ...


class Learner(Protocol):
    """Whatever can be fitted in a fold: a `Method`, or the recipe of a default model."""

    @property
    def name(self) -> str: ...

    def inputs(self, corpus: Corpus) -> Inputs: ...

    def fit(self, batch: WindowSet, seed: int) -> Fitted: ...


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    sources: tuple[str, ...]  # feature sets, or one kind of image
    classifier: str
    rankings: tuple[str, ...] = ()
    top: int | None = None
    image_size: int = 48
    epochs: float = 10

    @classmethod
    def parse(cls, name: str, image_size: int = 48, epochs: float = 10) -> Self:
        # scikit-learn takes two seconds to import, which a ready model can do without.
        from gazestate_models.training.methods.classifiers import CLASSIFIERS

        parts = SYNTAX.fullmatch(name)
        if parts is None:
            raise GazestateError(
                f"{name!r} is no method. Write FEATURES:CLASSIFIER, as in marshall:mlp5, "
                "its:simplenet or summary:forest:anova-20."
            )
        source, classifier, ranking, top = parts.groups()
        sources = tuple(dict.fromkeys(source.split("+")))
        if source in IMAGE_KINDS:
            _check_network(source, classifier, ranking)
        elif not set(sources) <= set(features.SETS):
            raise GazestateError(
                f"{source!r} names no features. Choose from {', '.join(features.SETS)} "
                f"(joined by +), or one of {', '.join(IMAGE_KINDS)}."
            )
        elif classifier not in CLASSIFIERS:
            raise GazestateError(
                f"{classifier!r} does not classify features. Use {', '.join(CLASSIFIERS)}."
            )
        rankings = RANKINGS.get(ranking, ())
        return cls(
            name, sources, classifier, rankings, int(top) if top else None, image_size, epochs
        )

    @property
    def is_network(self) -> bool:
        return self.classifier in NETWORKS

    def inputs(self, corpus: Corpus) -> Inputs:
        """What the method can take from the signals that this corpus has."""
        signals, units = corpus.signals, corpus.pupil_units
        window_s = corpus.selection.window_s
        if self.is_network and importlib.util.find_spec("torch") is None:
            raise GazestateError(
                'A network needs torch. In the checkout, run: pip install ".[cnn]"'
            )
        if self.is_network and "gaze" in signals:
            kind = cast(Literal["its", "heatmap"], self.sources[0])
            images = Images(kind=kind, size=self.image_size, rate_hz=corpus.rate_hz)
            _check_memory(images, len(corpus.windows))
            binocular = kind == "its" and "vergence" in signals
            return Inputs(window_s, ("vergence",) if binocular else ("gaze",), images=images)
        names = tuple(
            name
            for source in (() if self.is_network else self.sources)
            for name in features.names(source)
            if signals.issuperset(needs_of([name], signals))
            and (name not in UNIT_BOUND or len(units) == 1)
        )
        if not names:
            raise GazestateError(
                "It has nothing to work on: the recordings share "
                f"{', '.join(sorted(signals)) or 'no signal'}. Choose other features."
            )
        unit = next(iter(units)) if UNIT_BOUND.intersection(names) else None
        return Inputs(window_s, needs_of(list(names), signals), names, pupil_unit=unit)

    def fit(self, batch: WindowSet, seed: int) -> Fitted:
        inputs, values, y = batch.inputs, batch.values, batch.truth
        if not self.is_network:
            from gazestate_models.training.methods.tabular import fit_tabular

            rows = np.asarray(values, float)
            return fit_tabular(self.classifier, self.rankings, self.top, rows, y, seed)
        from gazestate_models.training.methods.networks import Network

        # With one gaze, the right eye's images only repeat the left's.
        one_gaze = self.sources == ("its",) and "vergence" not in inputs.needs
        channels = LEFT_CHANNELS if one_gaze else list(range(values.shape[1]))
        return Network.fit(self.classifier, values, y, channels, self.epochs, seed)


def needs_of(names: list[str], available: frozenset[Signal]) -> tuple[Signal, ...]:
    """The signals behind these features. The papers' blinks show in pupil and gaze alike."""
    found: set[Signal] = set()
    for name in names:
        for signal in features.needs(name):
            if signal not in available and name.startswith(("marshall.blink", "summary.blink")):
                signal = cast(Signal, "pupil" if signal == "gaze" else signal[:-5] + "gaze")
            found.add(signal)
    return tuple(sorted(found))


def _check_memory(images: Images, windows: int) -> None:
    channels = len(features.IMAGE_NAMES) if images.kind == "its" else 1
    size_gib = windows * channels * images.size**2 * 4 / 2**30
    if size_gib > MAX_IMAGES_GIB:
        raise GazestateError(
            f"The images of {windows} windows take {size_gib:.1f} GiB, over the limit of "
            f"{MAX_IMAGES_GIB}. Choose a longer --stride or a smaller --image-size."
        )


def _check_network(source: str, classifier: str, ranking: str | None) -> None:
    if classifier not in NETWORKS or ranking:
        raise GazestateError(f"Images take a network: {source}:simplenet or {source}:alexnet.")

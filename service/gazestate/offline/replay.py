"""One recording through the engine, as fast as it goes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gazestate import model_choice
from gazestate.config import Config
from gazestate_drivers.inputs import Item, Marker
from gazestate_drivers.readers import read_recording
from gazestate_drivers.readers.timeline import markers_outside
from gazestate_drivers.samples import Block
from gazestate_models.engine import Engine
from gazestate_models.messages import Message

if TYPE_CHECKING:
    from gazestate_models.engine.offline import Hindsight


class Rerun:
    """With the models and settings that it was recorded with, unless the user names others."""

    def __init__(
        self,
        path: Path,
        config: Config,
        feature_sets: Sequence[str] = (),
        hindsight: "Hindsight | None" = None,
    ) -> None:
        models = model_choice.ModelLayers(config)
        self.recording = read_recording(path, config.screen())
        settings = model_choice.recorded_settings(config, self.recording, models.pinned)
        self.engine = Engine(
            models.served.values(),
            settings,
            feature_sets,
            screen=self.recording.screen,
            scale_is_stated=self.recording.states_scale,
        )
        self._pinned, self._hindsight = models.pinned, hindsight
        self._states = 0
        self._markers_t: list[float] = []
        self._samples_t: list[float] = []  # the first and the last

    def items(self) -> Iterator[Item]:
        """What the engine gets."""
        items = model_choice.without_swaps(self.recording.items(), self._pinned)
        return self._hindsight.items(items) if self._hindsight else items

    def messages(self, items: Iterable[Item] | None = None) -> Iterator[Message]:
        """Once only. `items` are for a caller that wants to see them pass."""
        for message in self.engine.run(self._noting(items or self.items())):
            self._states += message["type"] == "state"
            yield message

    def notes(self) -> list[str]:
        """What there is to say after the messages."""
        dropped = self.engine.dropped + sum(self.recording.dropped.values())
        problems = {"samples dropped": dropped, "model errors": self.engine.model_errors}
        counts = [f"{self._states} states", *(f"{n} {name}" for name, n in problems.items() if n)]
        outside = self._samples_t and markers_outside(self._markers_t, *self._samples_t)
        lines = (*self.recording.notes, outside, ", ".join(counts) + ".")
        return [f"{self.recording.path.name}: {line}" for line in lines if line]

    def _noting(self, items: Iterable[Item]) -> Iterator[Item]:
        for item in items:
            if isinstance(item, Marker):
                self._markers_t.append(item.t)
            elif isinstance(item, Block) and len(item):
                self._samples_t = [(self._samples_t or item.t)[0], item.t[-1]]
            yield item

"""Keeps the engine's input in memory while a calibration runs."""

from gazestate_drivers.inputs import Item, ModelSwap, NewPerson, Silence
from gazestate_drivers.samples import Block

MAX_HOURS = 2
JOIN_EVERY = 512  # a live block holds a sample or two, and costs far more than they do


class Capture:
    def __init__(self) -> None:
        self.spoilt: str | None = None  # why it can no longer be used
        self._items: list[Item] = []
        self._loose: list[Block] = []
        self._first_t: float | None = None

    def add(self, item: Item) -> None:
        if self.spoilt or isinstance(item, ModelSwap | Silence):
            return
        if isinstance(item, NewPerson):
            self._spoil("A new participant was started during the calibration. Repeat it.")
        elif not isinstance(item, Block):
            self._join()
            self._items.append(item)
        elif len(item):
            self._add_samples(item)

    def items(self) -> list[Item]:
        self._join()
        return self._items

    @property
    def has_samples(self) -> bool:
        return self._first_t is not None

    def _add_samples(self, block: Block) -> None:
        if self._first_t is None:
            self._first_t = float(block.t[0])
        if block.t[-1] - self._first_t > MAX_HOURS * 3600:
            self._spoil(f"The calibration went past the limit of {MAX_HOURS} hours. Repeat it.")
            return
        if len(self._loose) == JOIN_EVERY or (
            self._loose and self._loose[0].pupil_unit != block.pupil_unit
        ):
            self._join()
        self._loose.append(block)

    def _join(self) -> None:
        if self._loose:
            self._items.append(Block.join(self._loose))
            self._loose = []

    def _spoil(self, cause: str) -> None:
        self.spoilt, self._items, self._loose = cause, [], []

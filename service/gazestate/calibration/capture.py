"""Keeps the engine's input in memory while a calibration or a check runs."""

from gazestate_drivers.inputs import Item, ModelSwap, NewPerson, Silence
from gazestate_drivers.samples import Block

JOIN_EVERY = 512  # a live block holds a sample or two, and costs far more than they do


class Capture:
    def __init__(self, purpose: str, max_minutes: float) -> None:
        self._purpose, self._max_minutes = purpose, max_minutes
        self.spoilt: str | None = None  # why it can no longer be used
        self._items: list[Item] = []
        self._loose: list[Block] = []
        self._first_t: float | None = None

    def add(self, item: Item) -> None:
        if self.spoilt or isinstance(item, ModelSwap | Silence):
            return
        if isinstance(item, NewPerson):
            self._spoil(f"A new participant was started during the {self._purpose}.")
        elif not isinstance(item, Block):
            self._join()
            self._items.append(item)
        elif len(item):
            self._add_samples(item)

    def items(self) -> list[Item]:
        self._join()
        return self._items

    def clear(self) -> None:
        self._items, self._loose = [], []

    @property
    def has_samples(self) -> bool:
        return self._first_t is not None

    def _add_samples(self, block: Block) -> None:
        if self._first_t is None:
            self._first_t = float(block.t[0])
        if block.t[-1] - self._first_t > self._max_minutes * 60:
            self._spoil(f"The {self._purpose} went past its limit of {self._max_minutes} minutes.")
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
        self.spoilt = f"{cause} Repeat it."
        self.clear()

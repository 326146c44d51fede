"""The ways to split windows into those that train and those that test."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazestate_drivers.errors import GazestateError
from gazestate_models.features.series import Indices
from gazestate_models.training.data.examples import Examples, Texts

FOLDS = 5  # as Vortmann et al.
SHUFFLED_FOLDS = SHUFFLED_REPEATS = 10  # as Dijkstra

Fold = tuple[Indices, Indices]  # rows to train on, and to test
Split = Callable[[Examples, Indices, np.random.Generator], Iterator[Fold]]


@dataclass(frozen=True, slots=True)
class CrossValidation:
    description: str
    split: Split
    personal: bool = False  # each person has models of their own
    optimistic: bool = False
    parts: Callable[[Examples], Texts] = lambda examples: examples.study  # reported one by one

    def folds(self, examples: Examples, seed: int) -> list[Fold]:
        rng, people = np.random.default_rng(seed), examples.person
        pools = [np.arange(len(examples))]
        if self.personal:
            pools = [np.flatnonzero(people == person) for person in np.unique(people)]
        folds = [fold for rows in pools for fold in self.split(examples, rows, rng)]
        return [(train, test) for train, test in folds if len(test)]


def _by_number(rows: Indices, numbers: NDArray[Any]) -> Iterator[Fold]:
    for number in np.unique(numbers):
        yield rows[numbers != number], rows[numbers == number]


def _assigned(groups: NDArray[Any], count: int, rng: np.random.Generator) -> Indices:
    """A fold number for each row, the same within a group."""
    names, members = np.unique(groups, return_inverse=True)
    return rng.permutation(len(names))[members] % count


def _stratified(
    truth: Indices, groups: NDArray[Any], count: int, rng: np.random.Generator
) -> Indices:
    numbers = np.empty(len(truth), np.intp)
    for label in np.unique(truth):
        numbers[truth == label] = _assigned(groups[truth == label], count, rng)
    return numbers


def _several(groups: NDArray[Any], what: str, remedy: str) -> NDArray[Any]:
    if len(np.unique(groups)) < 2:
        raise GazestateError(f"Testing across {what} needs at least two. {remedy}")
    return groups


def _people(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    # Namesakes in two studies stay together, since they may be one person.
    names = _several(examples.name, "people", "Add recordings, or use --protocol within-trials.")
    return _by_number(rows, _assigned(names, FOLDS, rng))


def _tasks(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    remedy = "Name them in a column `task`, or as task=NAME in the markers."
    return _by_number(rows, _several(examples.task, "tasks", remedy))


def _studies(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    return _by_number(rows, _several(examples.study, "studies", "Give a folder for each."))


def _trials(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    return _by_number(rows, _stratified(examples.truth[rows], examples.trial[rows], FOLDS, rng))


def _halves(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    window_s, train, test = examples.corpus.selection.window_s, [], []
    for label in np.unique(examples.truth[rows]):
        earlier, later = np.array_split(rows[examples.truth[rows] == label], 2)
        overlaps = (examples.trial[later] == examples.trial[earlier[-1]]) & (
            examples.end_s[later] - examples.end_s[earlier[-1]] < window_s - 1e-3
        )
        train.append(earlier)
        test.append(later[~overlaps])
    yield np.sort(np.concatenate(train)), np.sort(np.concatenate(test))


def _shuffled(examples: Examples, rows: Indices, rng: np.random.Generator) -> Iterator[Fold]:
    for _ in range(SHUFFLED_REPEATS):
        yield from _by_number(rows, _stratified(examples.truth[rows], rows, SHUFFLED_FOLDS, rng))


PROTOCOLS = {
    "people": CrossValidation("unseen people", _people),
    "tasks": CrossValidation("an unseen task", _tasks, parts=lambda examples: examples.task),
    "studies": CrossValidation("an unseen study", _studies),
    "within-trials": CrossValidation("unseen trials of the same person", _trials, personal=True),
    "within-time": CrossValidation("the later half of the same person", _halves, personal=True),
    "shuffled": CrossValidation("shuffled windows (optimistic)", _shuffled, optimistic=True),
    "within-shuffled": CrossValidation(
        "shuffled windows of the same person (optimistic)", _shuffled, True, optimistic=True
    ),
}


def check_names(names: list[str]) -> None:
    for name in names:
        if name not in PROTOCOLS:
            raise GazestateError(f"{name!r} is no protocol. Choose from {', '.join(PROTOCOLS)}.")


def usual_protocol(examples: Examples) -> str:
    """The most demanding one that the data allows, short of tasks and studies."""
    if len(set(examples.name)) > 1:
        return "people"
    trials = [len(set(examples.trial[examples.truth == n])) for n in np.unique(examples.truth)]
    return "within-trials" if min(trials) > 1 else "within-time"

"""Tests over people. Each person counts once, however many trials they have.

Importing `scipy.stats` takes longer than a small study, so these use `scipy.special`.
"""

from gazestate.offline.statistics.correlation import centred, within_correlation
from gazestate.offline.statistics.design import CellMeans, Design, cell_means
from gazestate.offline.statistics.differences import (
    ALPHA,
    CONFIDENCE,
    holm,
    paired,
    t_factor,
    unpaired,
)
from gazestate.offline.statistics.effects import anova, pairwise
from gazestate.offline.statistics.permutation import PERMUTATIONS, clusters

__all__ = [
    "ALPHA",
    "CONFIDENCE",
    "PERMUTATIONS",
    "CellMeans",
    "Design",
    "anova",
    "cell_means",
    "centred",
    "clusters",
    "holm",
    "paired",
    "pairwise",
    "t_factor",
    "unpaired",
    "within_correlation",
]

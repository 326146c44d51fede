"""Rebuilds the default models and prints their results: python -m tools.defaults CORPORA"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from gazestate_models.model_file import PRETRAINED, SUFFIX
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.baseline import Baseline
from gazestate_models.training.evaluation.figures import MethodComparison
from gazestate_models.training.methods.recipe import RECIPES
from tools.defaults.build import find_corpus, tested_on, train
from tools.defaults.cards import STUDIES, TEST_STUDIES

HEADER = """\
| Method | Data | AUC | Raised if true | Raised if not | Delay, s | Changes a minute | No answer |
|---|---|---|---|---|---|---|---|"""


def print_rows(name: str, state: str, studies: Sequence[str], comparison: MethodComparison) -> None:
    """The label as served, in each study."""
    (whole,), (usual, raised) = comparison.scores, RECIPES[state].labels
    for study in studies:
        if served := whole.left_out.get(study, whole).served:
            shares = (f"{served.shares[true].get(raised, 0):.0%}" for true in (raised, usual))
            pace = f"{served.delay_s[raised]:.0f}", f"{served.changes_per_minute:.1f}"
            print(f"| {name} | {study} | {served.auc}", *shares, *pace, sep=" | ", end=" | ")
            print(f"{served.abstained:.0%} |", flush=True)


def rebuild(state: str, corpora: Path, seed: int) -> None:
    corpus = find_corpus(state, [corpora / name for name in STUDIES[state]], jobs=-1)
    model, evaluation = train(state, corpus, seed, jobs=-1)
    hardest = evaluation.comparisons[-1]
    print_rows(state, state, STUDIES[state], hardest)
    if study := TEST_STUDIES.get(state):
        model, test = tested_on(model, find_corpus(state, [corpora / study], jobs=-1), jobs=-1)
        print_rows(state, state, [study], test.comparisons[0])
    (PRETRAINED / f"{state}{SUFFIX}").write_bytes(model.archive)
    if RECIPES[state].signal == "pupil":
        rival = judging.evaluate(corpus, [Baseline.for_state(state)], [hardest.protocol], jobs=-1)
        print_rows("baseline", state, STUDIES[state], rival.evaluation.comparisons[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--state", choices=STUDIES, action="append")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print(HEADER)
    for state in options.state or STUDIES:
        rebuild(state, options.corpora, options.seed)

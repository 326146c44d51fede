"""Trains a default model and measures it on people and studies that it did not see."""

import io
import zipfile
from collections.abc import Sequence
from pathlib import Path

from gazestate_models.model_file import GRAPH, Model, pack
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.figures import Evaluation
from gazestate_models.training.evaluation.protocols import PROTOCOLS
from gazestate_models.training.methods.recipe import RECIPES
from tools.defaults import cards


def find_corpus(state: str, folders: Sequence[Path], jobs: int = 1) -> Corpus:
    labelling = Labelling(state, column=cards.LABEL_COLUMNS.get(state, state))
    return Corpus.find(folders, Selection(labelling, RECIPES[state].window_s), jobs)


def train(state: str, corpus: Corpus, seed: int = 0, jobs: int = 1) -> tuple[Model, Evaluation]:
    """The evaluation's last comparison is the hardest that the corpus allows."""
    about = trainer.About(state, cards.DESCRIPTIONS[state], cards.CREDITS, cards.LIMITS[state])
    several = len(corpus.studies) > 1
    protocols = ["people", "studies"] if several else ["people"]
    return trainer.train(RECIPES[state], corpus, about, protocols, seed, jobs)


def tested_on(model: Model, corpus: Corpus, jobs: int = 1) -> tuple[Model, Evaluation]:
    """The model, with its results on a study that it was not trained on added to its card."""
    evaluation, examples, _ = judging.evaluate(corpus, [model], jobs=jobs)
    results = [
        result.model_copy(update={"protocol": PROTOCOLS["studies"].description})
        for result in trainer.card_results(examples, evaluation.comparisons[0])
    ]
    card = model.card.model_copy(update={"results": [*model.card.results, *results]})
    graph = zipfile.Path(io.BytesIO(model.archive), GRAPH).read_bytes()
    return Model(pack(card, graph)), evaluation

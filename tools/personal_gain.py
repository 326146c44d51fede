"""What a calibration gains: `python -m tools.personal_gain CORPORA`.

The n-back study's four runs with a second task are cut into trials, and correct a model that was
trained on the other workload studies. Both models are then scored on the three later runs.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import typer
from numpy.typing import ArrayLike

from gazestate.calibration import personal
from gazestate_drivers.errors import GazestateError
from gazestate_drivers.inputs import Marker
from gazestate_models.model_file import Model
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.survey import Survey
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation.metrics import mean_recall
from gazestate_models.training.methods.logistic import Logistic
from gazestate_models.training.methods.recipe import RECIPES

STUDY, OTHER_STUDIES = "nback", ("driving", "vr-shopping")
TRIALS_A_RUN = 4  # of about 45 s


def as_calibration(survey: Survey) -> Survey:
    """With the markers that a calibration would have written, in place of the label column."""
    markers = []
    for run in Labelling("workload").trials(survey):
        *starts_s, end_s = np.linspace(run.start_s, run.end_s, TRIALS_A_RUN + 1)
        markers += [Marker(t, f"workload={run.label} task={run.task}") for t in starts_s]
        markers.append(Marker(end_s, "workload="))
    return replace(survey, markers=markers, columns={})


def measure(base: Model, path: Path) -> tuple[float, float, bool]:
    """Both models' balanced accuracy, and whether the page would recommend the personal one."""
    batch, _ = personal.collect(base.card, as_calibration(Survey.read(path)))
    early, late = batch[batch.task == batch.task[0]], batch[batch.task != batch.task[0]]
    if any(len(set(part.truth)) < 2 for part in (early, late)):
        raise GazestateError("One half has usable windows of only one label.")
    prior = Logistic.of(base.card)
    return (
        mean_recall(late.truth, prior.predict(late.values)),
        mean_recall(late.truth, personal.correct(prior, early).predict(late.values)),
        personal.compare(prior, early, len(set(early.trial))).recommended,
    )


def summary(values: ArrayLike) -> str:
    """The mean over people, with its 95% bootstrap interval."""
    people = np.asarray(values)
    means = np.random.default_rng(0).choice(people, (10_000, len(people))).mean(1)
    return "{:.3f} ({:.3f} to {:.3f})".format(people.mean(), *np.percentile(means, (2.5, 97.5)))


def main(corpora: Path) -> None:
    others = Corpus.find([corpora / s for s in OTHER_STUDIES], Selection(Labelling("workload")))
    base, _ = trainer.train(RECIPES["workload"], others, trainer.About("base"), protocols=())
    rows = []
    for path in sorted((corpora / STUDY).glob("*.parquet")):
        try:
            rows.append(measure(base, path))
        except GazestateError as error:
            print(f"{path.stem} is left out: {error}")
    pretrained, fitted, recommended = np.array(rows).T
    print(f"people       {len(rows)}")
    print(f"pretrained   {summary(pretrained)}")
    print(f"personal     {summary(fitted)}")
    print(f"gain         {summary(fitted - pretrained)}")
    print(f"better for   {(fitted > pretrained).sum()}, worse for {(fitted < pretrained).sum()}")
    print(f"recommended  to {recommended.sum():.0f}")
    print(f"as advised   {summary(np.where(recommended, fitted, pretrained))}")


if __name__ == "__main__":
    typer.run(main)

import polars as pl
import pytest

from gazestate.offline import results
from gazestate_drivers.errors import GazestateError
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.rest import RestBlock
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.served import Serving
from gazestate_models.training.methods.method import Method
from tests.constructed import sitting, write_study

LDA, ABOUT = Method.parse("marshall:lda"), trainer.About("test")


def corpus_of(*paths, state="fatigue", **options):
    return Corpus.find(paths, Selection(Labelling(state), 3, **options))


def test_the_card_has_each_studys_credit_and_figures(tmp_path):
    studies = [write_study(tmp_path / name, 1, seed) for seed, name in enumerate(("lab", "field"))]
    about = trainer.About("test", credits={"lab": ("Our lab", "CC0")})
    model, _ = trainer.train(
        LDA, corpus_of(*studies), about, ["studies"], serving=Serving(warm_up_s=0)
    )
    assert [(data.name, data.credit) for data in model.card.training_data] == [
        ("field", ""),
        ("lab", "Our lab"),
    ]
    areas = {each.data: each.value for each in model.card.results if each.metric == "served auc"}
    assert list(areas) == ["all", "field", "lab"]
    assert min(areas.values()) > 0.8


def test_a_model_that_answered_nothing_is_refused(tmp_path):
    sitting(0, trials=4, rate_hz=30).write_parquet(tmp_path / "p.parquet")
    with pytest.raises(GazestateError, match=r"answered for no window \(too_few"):
        trainer.train(LDA, corpus_of(tmp_path), ABOUT)
    assert "not measured" in trainer.train(LDA, corpus_of(tmp_path), ABOUT, ())[0].card.limits[-2]


def test_ratings_are_refused_with_bins_that_work(tmp_path):
    rating = pl.col("trial") + 50 * (pl.col("fatigue") == "fatigued")
    sitting(0, rate_hz=30).with_columns(tlx=rating).write_parquet(tmp_path / "p.parquet")
    with pytest.raises(GazestateError, match=r"8 numbers from 0 to 57.* --bins 51 .* --bins 6,53 "):
        corpus_of(tmp_path, state="tlx")
    for bins, expected in (((51,), ["low", "high"] * 4), ((4, 55), ["low", "low", "high", "high"])):
        windows = corpus_of(tmp_path, state="tlx", bins=bins).windows
        assert windows.unique("trial", maintain_order=True)["label"].to_list() == expected


def test_nobody_is_tested_on_their_own_other_file(tmp_path):
    for number, name in enumerate(["Ann", "Ann", "Bo", "Bo"]):
        table = sitting(number, trials=4, rate_hz=30).with_columns(participant=pl.lit(name))
        table.write_parquet(tmp_path / f"file{number}.parquet")
    evaluation = judging.evaluate(corpus_of(tmp_path), [LDA], serving=None).evaluation
    assert (evaluation.people, evaluation.comparisons[0].folds) == (2, 2)
    assert [each.person for each in evaluation.recordings] == ["Ann", "Ann", "Bo", "Bo"]


def test_an_unusable_method_is_named_and_the_others_go_on(tmp_path):
    for person in range(2):
        sitting(person, rate_hz=30).drop("^.*pupil.*$").write_parquet(
            tmp_path / f"{person}.parquet"
        )
    corpus, blind = corpus_of(tmp_path), Method.parse("pupil:lda")
    evaluation = judging.evaluate(corpus, [blind, LDA], serving=None).evaluation
    assert [score.method for score in evaluation.comparisons[0].scores] == ["marshall:lda"]
    assert results.warnings(evaluation)[0].startswith("pupil:lda was left out. It has nothing")
    with pytest.raises(GazestateError, match="Cannot use pupil:lda"):
        judging.evaluate(corpus, [blind])


def test_a_persons_files_are_one_sitting_with_one_rest_block(tmp_path):
    for seed, label in enumerate(("rest", "alert", "fatigued")):
        table = sitting(seed, trials=1, trial_s=12, rate_hz=30).with_columns(fatigue=pl.lit(label))
        table.with_columns(pl.col("t") + 20 * seed).write_parquet(tmp_path / f"p1_{label}.parquet")
    corpus = corpus_of(tmp_path, labels=("alert", "fatigued"), reference=RestBlock("rest"))
    (whole,) = corpus.sittings
    assert whole.rest_s == pytest.approx((0, 12))
    assert corpus.windows["end_s"].round().to_list() == [23, 26, 29, 32, 43, 46, 49, 52]

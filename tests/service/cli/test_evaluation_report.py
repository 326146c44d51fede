"""`evaluate --report`, as a browser shows it."""

from dataclasses import replace

import polars as pl
import pytest

from gazestate.offline.results_page import evaluation_page
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.served import Serving
from gazestate_models.training.methods.method import Method
from tests.constructed import sitting
from tests.web.conftest import browser, page  # noqa: F401


class Misled(Method):
    def fit(self, batch, seed):
        return super().fit(replace(batch, truth=1 - batch.truth), seed)


GOOD, AS_GOOD = Method.parse("marshall:lda"), Method.parse("marshall:logistic")
BAD = Misled("misled", ("marshall",), "lda")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Seven people, whose last trial has no label."""
    folder = tmp_path_factory.mktemp("lab")
    for person in range(7):
        table = sitting(person, trials=3, rate_hz=30)
        label = pl.when(pl.col("trial") < 2).then("fatigue")
        table.with_columns(label).write_parquet(folder / f"p{person}.parquet")
    return Corpus.find([folder], Selection(Labelling("fatigue"), 3))


@pytest.fixture
def show(page, corpus, tmp_path):  # noqa: F811
    def show(*candidates, serving=None):
        judged = judging.evaluate(corpus, candidates, serving=serving)
        (tmp_path / "report.html").write_text(evaluation_page(*judged), "utf-8")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    return show


def test_a_model_that_has_seen_the_data_is_set_apart(show, corpus):
    model, _ = trainer.train(GOOD, corpus, trainer.About("ours"), protocols=())
    report = show(BAD, model, serving=Serving(warm_up_s=0))
    verdict = report.inner_text(".verdict")
    assert verdict.startswith(f"On unseen people, {BAD.name} called")
    assert "ours was trained on this data" in verdict
    assert "unseen" not in " ".join(report.locator("h2").all_inner_texts())
    for section in (".served", ".comparison"):
        rows = report.locator(f"{section} table").first.locator("tbody tr").all_inner_texts()
        assert [row.split("\t")[:2] for row in rows[:2]] == [
            [BAD.name, "unseen people"],
            ["ours", "data that it was trained on"],
        ]


def test_a_winner_is_named_only_if_there_is_one(show):
    assert show(BAD, GOOD).inner_text(".verdict").startswith(f"{GOOD.name} did best")
    verdict = show(BAD, GOOD, AS_GOOD).inner_text(".verdict")
    assert verdict.startswith("No method is clearly the best: marshall:")
    assert "did best" not in verdict


def test_rows_are_one_line_high_and_keep_their_names_on_a_phone(show):
    report = show(GOOD)
    assert max(row.bounding_box()["height"] for row in report.locator("tr").all()) < 40
    report.set_viewport_size({"width": 360, "height": 740})
    name = report.locator(".figures tbody th").first
    left_px = name.bounding_box()["x"]
    assert report.locator(".scroll").first.evaluate("box => (box.scrollLeft = 999, box.scrollLeft)")
    assert name.bounding_box()["x"] == left_px


def test_every_trial_that_is_left_out_is_named(show):
    report = show(GOOD)
    report.click("#omissions summary")
    reasons = report.locator("#omissions p").all_inner_texts()
    assert len(reasons) == 7
    assert reasons[6].endswith("p6.parquet: the trial '2' at 12.0 s has no `fatigue`.")

"""Every classifier and network, from recordings to the engine's messages."""

import numpy as np
import polars as pl
import pytest

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.readers import read_recording
from gazestate_models.card import Card, Feature
from gazestate_models.engine import Engine
from gazestate_models.engine.model_inputs import Inputs
from gazestate_models.engine.offline import windows_at
from gazestate_models.settings import Settings
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.methods import export, tabular
from gazestate_models.training.methods.classifiers import CLASSIFIERS
from gazestate_models.training.methods.method import Method
from gazestate_models.training.methods.svm import puk
from tests import needs
from tests.constructed import sitting, viewing, write_study

LABELS = ("alert", "fatigued", "asleep")


def prepared(folder, *methods):
    corpus = Corpus.find([folder], Selection(Labelling("fatigue"), 3))
    return judging.prepare(corpus, methods)


def train(method, examples):
    return trainer.train_model(method, examples, trainer.About("test"))


def served(model, items):
    engine = Engine([model], Settings(hop_s=3))
    messages = [each for item in items for each in engine.push(item) if each["type"] == "state"]
    return [message["states"][model.card.state] for message in messages]


def check_served_like_trained(method, examples, monkeypatch):
    """On a person who was not in training. Returns the share of windows called right."""
    fits, fit = [], Method.fit
    monkeypatch.setattr(Method, "fit", lambda *args: fits.append(fit(*args)) or fits[-1])
    model, labels = train(method, examples), examples.corpus.labels
    path = examples.corpus.recordings[0].path.parent.parent / "new.parquet"
    sitting(99, LABELS[: len(labels)], trials=3).write_parquet(path)
    items = list(read_recording(path).items())

    inputs = method.inputs(examples.corpus)
    values = np.stack([inputs.values(window) for window in windows_at(items, range(3, 16, 3), 3)])
    answers = [list(state["probabilities"].values()) for state in served(model, items)]
    np.testing.assert_allclose(answers, fits[0].predict(values), rtol=0, atol=1e-4)
    truth = [LABELS[window // 2 % len(labels)] for window in range(5)]
    return np.mean(np.array(labels)[np.argmax(answers, axis=1)] == truth)


@pytest.fixture(scope="module", params=[2, 3], ids=["two labels", "three labels"])
def examples(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fatigue") / "study"
    # Uneven counts, so that the correction for the labels' frequencies is exported too.
    write_study(folder, labels=LABELS[: request.param], trials=7)
    return prepared(folder, Method.parse("marshall+summary+pupil:lda"))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_a_classifier_learns_and_is_served_as_trained(examples, classifier, monkeypatch):
    method = Method.parse(f"marshall+summary+pupil:{classifier}:anova-10")
    chance = 1 / len(examples.corpus.labels)
    assert check_served_like_trained(method, examples, monkeypatch) > chance + 0.25


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("count", [2, 3])
def test_exports_agree_on_overlapping_labels_with_ties(classifier, count):
    rng = np.random.default_rng(0)
    truth = rng.permutation(np.arange(60) % (count + 1) % count)
    values = rng.integers(0, 3, (160, 3)).astype(float)
    values[:60, 0] += truth
    values[::7, 1] = np.nan
    fitted = tabular.fit_tabular(classifier, (), None, values[:60], truth, 0)
    features = fitted.features(["pupil.ipa", "pupil.lhipa", "pupil.ripa2"])
    card = Card(
        name="x", state="x", labels=list("abc"[:count]), window_s=1, needs=[], features=features
    )
    model = export.checked_model(card, fitted.graph(), values, fitted.predict(values))
    assert np.ptp(model.predict(model.scaled(values))[:, 1]) > 0.01


@pytest.mark.parametrize(
    ("name", "size", "epochs", "least"),
    [
        ("its:simplenet", 48, 1, 0),
        ("its:simplenet", 12, 30, 0.8),
        ("heatmap:simplenet", 24, 1, 0),
        ("its:alexnet", 48, 0.1, 0),
    ],
)
def test_a_network_is_served_as_trained(tmp_path, monkeypatch, name, size, epochs, least):
    needs.module("torch")
    method = Method.parse(name, size, epochs)
    examples = prepared(write_study(tmp_path / "study"), method)
    assert check_served_like_trained(method, examples, monkeypatch) >= least


def test_the_networks_have_the_papers_parameter_counts():
    torch = needs.module("torch")
    from gazestate_models.training.methods.networks import alexnet, simplenet

    with torch.device("meta"):
        counts = [
            sum(p.numel() for p in net(12, 48, 2).parameters()) for net in (simplenet, alexnet)
        ]
    assert counts == [1_364_942, 57_081_730]


def test_the_puk_kernel_is_wekas():
    assert puk(np.zeros((1, 2)), np.array([[0, 0], [0.3, 0.4], [3, 4]])).tolist() == [
        [1, 0.5, 1 / 101]
    ]


@pytest.mark.parametrize(
    ("rankings", "found"), [(["anova"], False), (["mi"], True), (["anova", "mi"], True)]
)
def test_only_mutual_information_finds_a_feature_with_equal_means(rankings, found):
    rng = np.random.default_rng(0)
    truth, values = np.arange(120) % 2, rng.normal(size=(120, 30))
    values[:, 7] = np.tile([0, -3, 0, 3], 30) + rng.normal(0, 0.1, 120)
    fitted = tabular.fit_tabular("bayes", rankings, None if found else 10, values, truth, 0)
    assert (7 in fitted.scaling.columns[:10]) == found


def test_a_rare_label_is_not_outvoted():
    truth = (np.arange(2000) % 10 == 0).astype(int)
    values = np.random.default_rng(0).normal(size=(2000, 1)) + truth[:, None]
    for classifier in ("lda", "logistic", "svm", "bayes"):
        fitted = tabular.fit_tabular(classifier, (), None, values, truth, 0)
        assert fitted.predict(np.array([[0.5]]))[0, 1] == pytest.approx(0.5, abs=0.07)


def test_an_export_that_differs_is_refused():
    card = Card(
        name="x",
        state="x",
        labels=["a", "b"],
        window_s=1,
        needs=[],
        features=[Feature(name="pupil.ipa")],
    )
    values = np.arange(8.0)[:, None]
    fitted = tabular.fit_tabular("logistic", (), None, values, np.arange(8) // 4, 0)
    with pytest.raises(GazestateError, match="differs"):  # the card lacks the scaling
        export.checked_model(card, fitted.graph(), values, fitted.predict(values))


@pytest.mark.parametrize(
    ("dropped", "needed", "reason"),
    [
        ("^right.*$", ["left_gaze", "left_pupil"], "no_pupil"),
        ("^.*pupil.*$", ["left_gaze", "right_gaze", "vergence"], "no_gaze"),
        ("^.*deg$", ["left_pupil", "right_pupil"], "no_pupil"),
    ],
)
def test_partial_data_trains_on_what_it_has_and_serving_needs_that(
    tmp_path, dropped, needed, reason
):
    sitting(0).drop(dropped).write_parquet(tmp_path / "p.parquet")
    method = Method.parse("marshall:lda")
    model = train(method, prepared(tmp_path, method))
    assert model.card.needs == needed
    assert served(model, read_recording(tmp_path / "p.parquet").items())[-1]["reason"] is None
    block = viewing()
    (block.pupil if reason == "no_pupil" else block.gaze_deg)[:, 0] = np.nan
    assert served(model, [block])[-1]["reason"] == reason


def test_a_one_eyed_network_ignores_the_other_eye(tmp_path):
    needs.module("torch")
    sitting(0).drop("^right.*$").write_parquet(tmp_path / "p.parquet")
    method = Method.parse("its:simplenet", 16, 2)
    model, block = train(method, prepared(tmp_path, method)), viewing()
    both = served(model, [block])
    block.gaze_deg[:, 1] = np.nan
    assert model.card.needs == ["gaze"]
    assert [state["score"] for state in served(model, [block])] == [
        state["score"] for state in both
    ]


def test_too_many_images_are_refused_before_they_are_made(tmp_path):
    needs.module("torch")
    sitting(0, trials=2, trial_s=300, rate_hz=30).write_parquet(tmp_path / "p.parquet")
    corpus = Corpus.find([tmp_path], Selection(Labelling("fatigue"), 3, stride_s=0.1))
    with pytest.raises(GazestateError, match="over the limit of 4"):
        judging.prepare(corpus, [Method.parse("its:simplenet", image_size=128)])


def test_pupil_sizes_are_never_compared_across_units(tmp_path):
    method = Method.parse("summary:logistic")
    table = sitting(0)
    table.write_parquet(tmp_path / "mm.parquet")
    model = train(method, prepared(tmp_path, method))
    in_px = table.with_columns(pl.col("^.*mm$") * 10).rename(lambda name: name.replace("mm", "px"))
    in_px.write_parquet(tmp_path / "px.parquet")
    items = read_recording(tmp_path / "px.parquet").items()
    assert served(model, items)[-1]["reason"] == "other_pupil_unit"
    mixed = train(method, prepared(tmp_path, method)).card
    assert mixed.pupil_unit is None
    assert "summary.pupil_diameter_mean" not in Inputs.of(mixed).names


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("forest", "no method"),
        ("gaze:lda", "names no features"),
        ("summary:alexnet", "classif"),
        ("its:lda", "take a network"),
    ],
)
def test_a_wrong_method_is_explained(name, cause):
    with pytest.raises(GazestateError, match=cause):
        Method.parse(name)

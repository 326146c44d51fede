"""The figures as served, on eyes whose served label is known."""

from itertools import pairwise

import numpy as np
import pytest

from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.settings import Settings
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.sittings.rest import RestBlock
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.baseline import Baseline
from gazestate_models.training.evaluation.figures import NO_ANSWER, Evaluation
from gazestate_models.training.evaluation.served import Serving
from gazestate_models.training.methods.method import Method
from tests.constructed import as_table, blink, sitting, viewing

SECONDS = np.arange(240)
HARD = (SECONDS >= 120) & (SECONDS < 180)


def write(path, seed=0, widened=1.2):
    """Easy, hard for a minute from 120 s, and easy again, with the eyes shut from 90 to 96 s."""
    block = viewing(seed, len(SECONDS), rate_hz=30)
    hard = HARD[block.t.astype(int)]
    block.pupil[:] = 3.5 + 0.1 * (block.pupil - 3.5)
    block.pupil[hard] *= widened
    blink(block, 90, 96)
    path.parent.mkdir(exist_ok=True)
    as_table(block, workload=np.where(hard, "high", "low")).write_parquet(path)


def corpus_of(*paths, state="workload", window_s=10, **options):
    return Corpus.find(paths, Selection(Labelling(state, **options), window_s))


def served(corpus, candidate, protocol=None, **serving):
    judged = judging.evaluate(corpus, [candidate], protocol and [protocol], Serving(**serving))
    return judged.evaluation.comparisons[0].scores[0].served


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for person in range(2):
        write(folder / f"p{person}.parquet", person)
    return corpus_of(folder)


def test_the_figures_are_those_of_the_engines_own_messages(corpus):
    model, labels = load_model("workload"), []
    for each in corpus.sittings:
        engine = Engine([model], Settings(hop_s=1))
        states = (m for item in each.items() for m in engine.push(item) if m["type"] == "state")
        labels.append([None, *(message["states"]["workload"]["label"] for message in states)])
    labels = np.array(labels)
    easy, hard = labels[:, np.r_[60:120, 195:240]], labels[:, 135:180]

    found = served(corpus, model)
    assert found.seconds == easy.size + hard.size
    assert found.lead.value == pytest.approx(np.mean(hard == "high") - np.mean(easy == "high"))
    assert found.shares["low"][NO_ANSWER] == np.mean(np.equal(easy, None))
    assert found.shares["low"]["medium"] == np.mean(easy == "medium")
    assert found.delay_s["high"] == np.median((labels[:, 120:] == "high").argmax(1))


@pytest.mark.parametrize("hop_s", [1, 0.25])
def test_changes_count_those_to_and_from_no_label(corpus, hop_s):
    model, changes, lapses = load_model("effort"), 0, 0
    for each in corpus.sittings:
        engine = Engine([model], Settings(hop_s=hop_s))
        states = (m for item in each.items() for m in engine.push(item) if m["type"] == "state")
        labels = [m["states"]["effort"]["label"] for m in states if 60 <= m["t"] < 239]
        changes += sum(before != after for before, after in pairwise(labels))
        lapses += labels.count(None)
    found = served(corpus, model, settings=Settings(hop_s=hop_s))
    assert lapses
    assert found.changes_per_minute == pytest.approx(changes / 6)  # in twice three minutes


def test_the_dwell_and_the_thresholds_are_the_users(corpus):
    def delay_s(**settings):
        found = served(corpus, load_model("workload"), settings=Settings(hop_s=1, **settings))
        return found.delay_s.get("high")

    assert delay_s(dwell_s=13) == delay_s(dwell_s=3) + 10
    assert delay_s(high_above=0.999) is None


def test_the_baseline_follows_the_pupil_and_its_lag_is_a_false_alarm(corpus):
    quick, slow = (served(corpus, Baseline(smoothing_s)) for smoothing_s in (1, 10))
    assert (quick.lead.value, quick.auc.value, quick.false_alarms_per_minute) == (1, 1, 0)
    assert quick.delay_s["high"] == 1
    # A rise of 0.18 takes 22 s to fade below 0.02: one alarm in each 105 s that count as easy.
    assert slow.shares["low"]["high"] == pytest.approx(7.5 / 105, abs=0.01)
    assert slow.false_alarms_per_minute == pytest.approx(60 / 105)


def test_each_person_is_served_by_a_model_that_never_saw_them(tmp_path):
    """The two respond in opposite ways, so only a model of their own could be right."""
    write(tmp_path / "p0.parquet", 0, widened=1.2)
    write(tmp_path / "p1.parquet", 1, widened=1 / 1.2)
    corpus, method = corpus_of(tmp_path), Method.parse("summary:logistic:anova-1")
    assert served(corpus, method, "people").auc.value < 0.3


def test_within_a_person_only_untrained_seconds_count(tmp_path):
    sitting(0, trials=2, trial_s=40, rate_hz=30).write_parquet(tmp_path / "p.parquet")
    corpus, method = corpus_of(tmp_path, state="fatigue", window_s=4), Method.parse("marshall:lda")
    assert served(corpus, method, "within-time", warm_up_s=0).seconds == 40
    assert served(corpus, method, "within-time", warm_up_s=80) is None


def test_a_quick_state_is_judged_on_another_states_column(corpus):
    paths = [each.path for each in corpus.recordings]
    effort = corpus_of(*paths, state="effort", window_s=3, column="workload")
    evaluation = judging.evaluate(effort, [load_model("effort")]).evaluation
    assert evaluation.lag_s == 4
    assert evaluation.comparisons[0].scores[0].served.delay_s["high"] <= 3
    assert Evaluation.model_validate_json(evaluation.model_dump_json()) == evaluation


def test_a_named_rest_block_is_the_reference_of_windows_and_seconds_alike(corpus):
    """Against the hard minute, the easy ones are low from the start."""
    paths = [each.path for each in corpus.recordings]
    selection = Selection(Labelling("workload"), reference=RestBlock.parse("high"))
    judged = judging.evaluate(Corpus.find(paths, selection), [load_model("workload")])
    (score,) = judged.evaluation.comparisons[0].scores
    assert (
        score.served.shares["low"]["low"]
        > 0.9
        > served(corpus, load_model("workload")).shares["low"]["low"]
    )
    assert score.confusion[0][1] == 0
    assert "reference is `high`" in judged.evaluation.notes[-1]

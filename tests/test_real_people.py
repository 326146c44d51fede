"""The shipped models on the people of the n-back study, whom workload was also trained on."""

import polars as pl
import pytest

import gazestate
from gazestate_drivers.readers import read_recording
from gazestate_models.engine import Engine
from gazestate_models.model_file import load_model
from gazestate_models.settings import Settings
from tests.daemon import Daemon

HOP_S = 2


@pytest.fixture
def people(shared):
    return sorted((shared / "corpora/nback").glob("*.parquet"))


def served(path, state):
    engine = Engine([load_model(state)], Settings(hop_s=HOP_S), follows_gaze=False)
    messages = engine.run(read_recording(path).items())
    return pl.DataFrame(
        [{"t": m["t"], **m["states"][state]} for m in messages if m["type"] == "state"],
        infer_schema_length=None,
    )


def labelled_seconds(path):
    """From 15 s into each run, and from a minute into the sitting."""
    table = pl.read_parquet(path).with_columns(pl.col("t") - pl.col("t").first())
    runs = table.group_by("segment", "workload").agg(
        start=pl.col("t").min() + 15, end=pl.col("t").max()
    )
    seconds = served(path, "workload").select("t", "label", person=pl.lit(path.stem))
    within = pl.col("t").is_between("start", "end") & (pl.col("t") > 60)
    return seconds.join(runs, how="cross").filter(within, pl.col("workload") != "")


def test_workload_follows_the_task_over_the_corpus(people):
    seconds = pl.concat(map(labelled_seconds, people))
    high = pl.col("label").eq_missing("high")
    shares = {
        truth: high.filter(pl.col("workload") == level).mean()
        for truth, level in (("hard", "high"), ("easy", "low"))
    }
    pooled, each = seconds.select(**shares), seconds.group_by("person").agg(**shares)
    assert pooled["hard"].item() > 0.55
    assert pooled["easy"].item() < 0.2
    assert (each["hard"] > each["easy"]).mean() > 0.8
    assert seconds["label"].is_not_null().mean() > 0.95


def test_the_noise_of_their_tracker_is_not_eye_movement(people):
    """They watch one spot, through a tracker whose gaze wanders by half a degree."""
    causes = pl.concat(served(path, "attention")["because"] for path in people[::4])
    texts = causes.explode().drop_nulls().struct.field("text")
    assert (texts == "few eye movements").sum() > 2 * (texts == "frequent eye movements").sum()


def test_a_client_of_the_daemon_sees_the_labels_that_the_engine_gives(people):
    expected = dict(served(people[0], "workload").select("t", "label").iter_rows())
    labels = {}
    with (
        Daemon(people[0], "--speed", 100, "--hop", HOP_S) as daemon,
        gazestate.subscribe(daemon.url) as client,
    ):
        for state in client:
            if state.t:
                labels[state.t] = state.workload.label
                if state.t > 700:
                    break
    assert len(set(labels.values()) - {None}) > 1
    # A daemon that falls behind skips states, which can move a change by a hop.
    assert sum(label == expected[t] for t, label in labels.items()) > 0.95 * len(labels) > 100

"""Small recordings and models for the daemon's tests."""

import json
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from onnx import TensorProto, helper, numpy_helper

from gazestate.config import Config
from gazestate.offline.analysis import Analysis
from gazestate_models import features
from gazestate_models.card import Card, Feature
from gazestate_models.model_file import pack
from tests.tracker import simulated_block, table_columns


def write_table(path, duration_s=40, rate_hz=60, gap=None):
    """A simulated recording; `gap` is when one begins and how long it is."""
    block = simulated_block(duration_s, rate_hz)
    t = block.t + (gap[1] * (block.t >= gap[0]) if gap else 0)
    table = pl.DataFrame(table_columns(block) | {"t": t})
    (table.write_csv if path.suffix == ".csv" else table.write_parquet)(path)
    return path


def model_archive(state="mood", labels=("calm", "tense"), second=0.9, throws=False):
    """A model whose answer is fixed. One that throws does so on any input but zeros."""
    answers = np.array([[1 - second, second]], np.float32)
    constants = {
        "answers": answers,
        "step": np.float32(1e6 if throws else 0),
        "axis": np.array([1]),
    }
    nodes = [
        helper.make_node("Mul", ["input", "step"], ["scaled"]),
        helper.make_node("ReduceSum", ["scaled", "axis"], ["sum"], keepdims=0),
        helper.make_node("Cast", ["sum"], ["row"], to=TensorProto.INT64),
        helper.make_node("Gather", ["answers", "row"], ["probabilities"]),
    ]
    graph = helper.make_graph(
        nodes,
        state,
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, [None, 1])],
        [helper.make_tensor_value_info("probabilities", TensorProto.FLOAT, [None, 2])],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    card = Card(
        name=f"fixed {state}",
        state=state,
        labels=labels,
        window_s=1,
        features=[Feature(name=features.names("marshall")[0], centre=-1)],
        needs=["gaze"],
    )
    return pack(card, model.SerializeToString())


def write_model(path, **options):
    path.write_bytes(model_archive(**options))
    return path


def analyzed(path, out, sets=(), **config):
    """The messages of `analyze`, without the cost of a process."""
    Analysis(Path(path), Config(**config), sets, None).write(out, "jsonl", None)
    return [json.loads(line) for line in out.read_text("utf-8").splitlines()]


@contextmanager
def running(station):
    with closing(station.source), closing(station):
        station.start()
        yield station


def states_of(messages):
    """By `seq`, and without `unix`, which only a daemon has."""
    return {m["seq"]: m | {"unix": None} for m in messages if m["type"] == "state"}


def read_until(connection, done):
    """Every message up to and including the first for which `done` holds."""
    messages = []
    while not messages or not done(messages[-1]):
        messages.append(json.loads(connection.recv(60)))
    return messages


def assert_short_error(result, *words):
    assert result.returncode != 0
    assert 1 <= len(result.stderr.splitlines()) <= 2, result.stderr
    assert all(word in result.stderr for word in words), result.stderr
    assert not result.stdout

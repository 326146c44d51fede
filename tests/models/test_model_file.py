import io
import json
import zipfile

import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gazestate_models import model_file
from gazestate_models.model_file import Model, ModelError, load_model, pretrained_names


def members():
    with zipfile.ZipFile(io.BytesIO(load_model("workload").archive)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def card_with(**fields):
    return json.dumps(json.loads(members()["card.json"]) | fields)


def write(path, contents):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents.items():
            if content is not None:
                archive.writestr(name, content)
    return path


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda: {"card.json": None}, "no card.json"),
        (lambda: {"model.onnx": b"not a graph"}, "graph does not run"),
        (lambda: {"card.json": " " * 3 * 2**20}, "card.json unpacks to more than .* 2 MiB"),
        (lambda: {"card.json": "[" * 50_000}, "damaged"),
        (lambda: {"card.json": "{"}, "damaged"),
        (lambda: {"card.json": card_with(format_version=4)}, "newer gazestate"),
        (lambda: {"card.json": card_with(window_s=121)}, "window_s.*120"),
        (lambda: {"card.json": card_with(labels=["low", "high", "more"])}, "each label"),
        (lambda: {"card.json": card_with(features=[{"name": "os.path"}])}, "unknown feature"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, change, cause):
    with pytest.raises(ModelError, match=cause) as refusal:
        load_model(write(tmp_path / "bad.gsm", members() | change()))
    assert "bad.gsm" in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_an_unknown_name_lists_the_shipped_models():
    with pytest.raises(ModelError, match=r"attention.*workload"):
        load_model("worklaod")


def test_a_small_archive_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    path = write(tmp_path / "large.gsm", members() | {"model.onnx": bytes(3 * 2**20)})
    monkeypatch.setattr(model_file, "MAX_UNPACKED_MIB", 2)
    with pytest.raises(ModelError, match="limit of 2 MiB"):
        load_model(path)


def test_a_graph_that_reads_another_file_is_refused(tmp_path, monkeypatch):
    graph = onnx.load_from_string(members()["model.onnx"])
    onnx.save(graph, tmp_path / "graph.onnx", save_as_external_data=True, size_threshold=0)
    monkeypatch.chdir(tmp_path)
    contents = members() | {"model.onnx": (tmp_path / "graph.onnx").read_bytes()}
    with pytest.raises(ModelError, match="another file"):
        load_model(write(tmp_path / "reads.gsm", contents))


@given(st.data())
def test_damage_is_noticed_or_harmless(data):
    whole = load_model("workload")
    damaged = bytearray(whole.archive)
    damaged[data.draw(st.integers(0, len(damaged) - 1))] ^= data.draw(st.integers(1, 255))
    try:
        model = Model(bytes(damaged))
    except ModelError:
        return
    assert model.card == whole.card
    assert (model.predict([[1]]) == whole.predict([[1]])).all()


@pytest.mark.parametrize("name", pretrained_names())
def test_a_shipped_card_has_credit_results_and_limits(name):
    card = load_model(name).card
    assert card.training_data
    assert all(data.credit and data.licence for data in card.training_data)
    assert any(r.protocol == "unseen people" and r.interval for r in card.results)
    assert any("medical" in limit for limit in card.limits)

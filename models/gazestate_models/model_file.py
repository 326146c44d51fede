"""A model file: a zip of `card.json` and `model.onnx`. It is data; nothing in it is executed."""

import hashlib
import io
import json
import os
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from gazestate_drivers.errors import GazestateError
from gazestate_drivers.samples import Floats
from gazestate_models import features
from gazestate_models.card import FORMAT_VERSION, Card

PRETRAINED = Path(__file__).with_name("pretrained")
SUFFIX = ".gsm"
DEFAULT_NAMES = ("workload", "effort", "attention")
MAX_UNPACKED_MIB = 512
MAX_CARD_MIB = 2
# The key by which an ONNX tensor names another file, after its length in any spelling.
EXTERNAL_DATA = re.compile(rb"(?:\x08|\x88\x80{0,8}\x00)location")
CARD, GRAPH = "card.json", "model.onnx"


class ModelError(GazestateError):
    """A model file cannot be used."""


class Model:
    """A checked model file, ready to predict."""

    def __init__(self, archive: bytes) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        self.archive = archive
        self.sha256 = hashlib.sha256(archive).hexdigest()
        self.card, graph = _unpack(archive)
        self._centre = np.array([feature.centre for feature in self.card.features])
        self._scale = np.array([feature.scale for feature in self.card.features])

        options = onnxruntime.SessionOptions()
        # Idle worker threads would spin.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
            (graph_input,) = self._session.get_inputs()
            self._input_name = graph_input.name
            self._output_names = [self._session.get_outputs()[0].name]
            shape = graph_input.shape[1:] if self.card.images else self._centre.shape
            self.predict(np.zeros((1, *shape)))
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(f"its graph does not run: {str(error).splitlines()[0]}") from error

    def scaled(self, values: ArrayLike) -> Floats:
        """Feature values (..., features) as the graph takes them."""
        scaled = (np.asarray(values, float) - self._centre) / self._scale
        return np.where(np.isfinite(scaled), scaled, 0.0)

    def probabilities(self, values: ArrayLike) -> Floats:
        """(n, labels) for rows of features as they are computed, or for images."""
        return self.predict(values if self.card.images else self.scaled(values))

    def predict(self, inputs: ArrayLike) -> Floats:
        """Probabilities (n, labels) for rows of scaled features, or for images."""
        batch = np.asarray(inputs, np.float32)
        (output,) = self._session.run(self._output_names, {self._input_name: batch})
        probabilities = np.asarray(output, float)
        if probabilities.shape != (len(batch), len(self.card.labels)):
            raise ModelError("the output is not one probability for each label of the card")
        if all(0 <= each <= 1 for each in probabilities.flat):  # quicker than NumPy, for few
            return probabilities
        if not (np.abs(probabilities - 0.5) <= 0.5001).all():
            raise ModelError("the output is not between 0 and 1")
        return probabilities.clip(0, 1)


def pack(card: Card, graph: bytes) -> bytes:
    """A model file's bytes; the same input gives the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in ((CARD, card.model_dump_json(indent=1).encode()), (GRAPH, graph)):
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def pretrained_names() -> list[str]:
    return sorted(path.stem for path in PRETRAINED.glob(f"*{SUFFIX}"))


def load_model(name_or_path: str | Path) -> Model:
    """A shipped model by its name, or a model file."""
    shipped = name_or_path in pretrained_names()
    path = PRETRAINED / f"{name_or_path}{SUFFIX}" if shipped else Path(name_or_path)
    try:
        _check_size(path.stat().st_size)
        return Model(path.read_bytes())
    except OSError as error:
        raise ModelError(
            f"Cannot read the model {path}: {error.strerror}. "
            f"Give a model file or one of: {', '.join(pretrained_names())}."
        ) from error
    except ModelError as error:
        raise ModelError(
            f"Cannot use the model {path}: {error}. Use a file made by `gazestate train`."
        ) from error


def default_models() -> list[Model]:
    """The models that are served unless the user names others."""
    return [load_model(name) for name in DEFAULT_NAMES]


def _check_size(size_bytes: int) -> None:
    if size_bytes > MAX_UNPACKED_MIB * 2**20:
        raise ModelError(f"it unpacks to more than the limit of {MAX_UNPACKED_MIB} MiB")


def _unpack(content: bytes) -> tuple[Card, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
            card = _parse_card(_read(archive, CARD, MAX_CARD_MIB))
            graph = _read(archive, GRAPH, MAX_UNPACKED_MIB)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise ModelError(f"it is damaged or not a model file ({error})") from error
    if b"location" in graph and EXTERNAL_DATA.search(graph):
        raise ModelError("its graph refers to data in another file, which is never read")
    return card, graph


def _read(archive: zipfile.ZipFile, name: str, limit_mib: int) -> bytes:
    if name not in archive.namelist():
        raise ModelError(f"it has no {name}")
    if archive.getinfo(name).file_size > limit_mib * 2**20:
        raise ModelError(f"its {name} unpacks to more than the limit of {limit_mib} MiB")
    with archive.open(name) as member:
        # With a size given, a member that lies about its size is never inflated in full.
        return member.read(archive.getinfo(name).file_size)


def _parse_card(text: bytes) -> Card:
    fields = json.loads(text)
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise ModelError(f"its format version {version} needs a newer gazestate")
    try:
        card = Card.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise ModelError(f"its card is invalid ({place}: {first['msg']})") from error
    for feature in card.features:
        set_name = feature.name.partition(".")[0]
        if set_name not in features.SETS or feature.name not in features.names(set_name):
            raise ModelError(f"it needs the unknown feature {feature.name}")
    return card

"""The papers' two shipped models: python -m tools.paper_models CORPORA"""

import argparse
import io
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from gazestate_drivers.readers import find_recordings, read_recording
from gazestate_models.card import Result
from gazestate_models.engine import Engine
from gazestate_models.model_file import GRAPH, PRETRAINED, SUFFIX, Model, pack
from gazestate_models.settings import Settings
from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training import trainer
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.methods.method import Method
from tools.defaults.cards import CREDITS

SEED = 0
MAX_NOISE_DEG = 0.25
MARSHALL = trainer.About(
    "marshall-mlp",
    "Dijkstra's perceptron with five hidden units, on Marshall's seven features and their means "
    "and standard deviations over 10 s. For comparing methods; `workload` is more accurate.",
    CREDITS,
    (
        "Little better than chance on unseen people, and never tested on another study.",
        "Trained on rest against mental multiplication with the gaze fixed on the centre. It has "
        "not seen free viewing, and has no reference of the person and no guard against light.",
    ),
)
ITS = trainer.About(
    "its-simplenet",
    "Vortmann et al.'s SimpleNet on Imaging Time Series of one eye's gaze. For comparing "
    "methods; `attention` is more accurate.",
    CREDITS,
    (
        "Trained on watching videos against watching them again while counting backwards. It "
        "cannot tell inward attention from workload, or from a second viewing.",
        "Each viewing was given up to 0.25 degrees of noise and a rate of 31, 62 or 125 Hz, in "
        "training and in the test on unseen people.",
        "It uses the left eye, or the right where there is no left, and so no vergence.",
    ),
)


def _train(folder: Path, state: str, method: Method, about: trainer.About, jobs: int) -> Model:
    corpus = Corpus.find([folder], Selection(Labelling(state)), jobs)
    return trainer.train(method, corpus, about, ["people"], SEED, jobs, serving=None)[0]


def marshall_mlp(corpora: Path, jobs: int) -> Model:
    return _train(corpora / "arithmetic", "workload", Method.parse("marshall:mlp5"), MARSHALL, jobs)


def _as_tracked(viewing: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """The videos' gaze is drawn without noise. Give one viewing a tracker's noise and rate."""
    viewing = viewing.gather_every(rng.choice([1, 1, 2, 4]))
    noise_deg = rng.normal(0, rng.uniform(0, MAX_NOISE_DEG), (2, len(viewing)))
    return viewing.with_columns(
        pl.col("left_x_deg") + noise_deg[0], pl.col("left_y_deg") + noise_deg[1]
    )


def _false_alarms(model: Model, folder: Path) -> Result:
    scores = []
    for path in find_recordings(folder):
        engine = Engine([model], Settings(hop_s=model.card.window_s), follows_gaze=False)
        messages = (each for item in read_recording(path).items() for each in engine.push(item))
        scores += [m["states"]["attention"]["score"] for m in messages if m["type"] == "state"]
    return Result(
        data=folder.name,
        protocol="an unseen study with outward attention only",
        metric="share called internal",
        value=float(np.mean([score > 0.5 for score in scores if score is not None])),
    )


def its_simplenet(corpora: Path, jobs: int) -> Model:
    rng = np.random.default_rng(SEED)
    with TemporaryDirectory() as scratch:
        folder = Path(scratch, "videos")
        folder.mkdir()
        for path in find_recordings(corpora / "videos"):
            viewings = pl.read_parquet(path).partition_by("segment")
            pl.concat(_as_tracked(each, rng) for each in viewings).write_parquet(folder / path.name)
        model = _train(folder, "attention", Method.parse("its:simplenet", epochs=3), ITS, jobs)
    results = [*model.card.results, _false_alarms(model, corpora / "ar-activities")]
    graph = zipfile.ZipFile(io.BytesIO(model.archive)).read(GRAPH)
    return Model(pack(model.card.model_copy(update={"results": results}), graph))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="with arithmetic, videos and ar-activities")
    parser.add_argument("--out", type=Path, default=PRETRAINED)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    for make in (marshall_mlp, its_simplenet):
        model = make(args.corpora, args.jobs)
        (args.out / f"{model.card.name}{SUFFIX}").write_bytes(model.archive)
        for result in model.card.results:
            print(f"{model.card.name}, {result.data}, {result.metric}: {result.value:.3f}")


if __name__ == "__main__":
    main()

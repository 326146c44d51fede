"""The figure and table of docs/papers.md: python -m tools.comparison CORPORA RESULTS

What is measured into RESULTS replaces its row in docs/papers.csv, from which both are made.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import polars as pl

from gazestate_models.sittings.labelling import Labelling
from gazestate_models.training.data.corpus import Corpus, Selection
from gazestate_models.training.evaluation import judging
from gazestate_models.training.evaluation.figures import MethodScore
from gazestate_models.training.methods.method import Learner, Method
from gazestate_models.training.methods.recipe import RECIPES

DOCS = Path(__file__).parents[1] / "docs"
KEY = ("method", "window_s", "study", "protocol")
FIGURES = ("accuracy", "low", "high", "auc")
SEED = 0


@dataclass(frozen=True, slots=True)
class Test:
    study: str
    state: str  # whose recipe is the default here
    label_column: str
    protocol: str
    epochs: int  # what two cores afford; the papers state none
    alexnet_epochs: int = 0


@dataclass(frozen=True, slots=True)
class Row:
    method: str
    window_s: int = 10
    within: bool = True


TESTS = (
    Test("arithmetic", "effort", "workload", "within-trials", epochs=10),
    Test("arithmetic", "effort", "workload", "people", epochs=10, alexnet_epochs=5),
    Test("videos", "attention", "attention", "within-time", epochs=10),
    Test("videos", "attention", "attention", "people", epochs=3, alexnet_epochs=1),
)
ROWS = (
    Row("marshall:mlp5", window_s=1),
    Row("marshall:puk", window_s=1),
    Row("marshall:lda", window_s=1),
    Row("marshall:mlp5"),
    Row("marshall:puk"),
    Row("marshall:lda"),
    Row("summary:bayes:anova-30"),
    Row("summary:logistic:anova-30"),
    Row("summary:forest:anova-30"),
    Row("summary:knn:anova-30"),
    Row("summary:svm:anova-30"),
    Row("summary:mlp:anova-30"),
    Row("summary:adaboost:anova-30"),
    Row("summary:logistic:best", within=False),
    Row("its:simplenet"),
    Row("its:alexnet", within=False),
    Row("heatmap:simplenet", within=False),
    Row("pupil:logistic"),
    Row("default"),
)
Cell = tuple[Row, Test]
Key = tuple[str, int, str, str]
Table = dict[Key, list[float]]  # the FIGURES by KEY


def _method(row: Row, test: Test) -> Learner:
    if row.method == "default":
        return RECIPES[test.state]
    alexnet = row.method.endswith("alexnet")
    return Method.parse(row.method, epochs=test.alexnet_epochs if alexnet else test.epochs)


def _file(folder: Path, row: Row, test: Test) -> Path:
    name = f"{test.study}_{test.protocol}_{row.method.replace(':', '-')}_{row.window_s}s"
    return folder / f"{name}.json"


def _applies(row: Row, test: Test) -> bool:
    pupil_free = test.study == "videos" and row.method.startswith("pupil")
    return not pupil_free and (row.within or test.protocol == "people")


def _measure(corpora: Path, folder: Path, cells: list[Cell], jobs: int) -> None:
    """Cells of one study and window length. Each is saved as soon as it is done."""
    row, test = cells[0]
    # Every tenth second of the videos is as many windows as the other rows have.
    stride_s = 10 if test.study == "videos" else None
    selection = Selection(Labelling(test.state, test.label_column), row.window_s, stride_s)
    corpus = Corpus.find([corpora / test.study], selection, jobs)
    examples = judging.prepare(corpus, [_method(*cell) for cell in cells], jobs, SEED)
    for row, test in cells:
        method, file = _method(row, test), _file(folder, row, test)
        most_folds = 1 if method.name.endswith("alexnet") else None
        comparison, _ = judging.compare(examples, [method], test.protocol, SEED, jobs, most_folds)
        file.write_text(comparison.scores[0].model_dump_json())


def _key(row: Row, test: Test) -> Key:
    return row.method, row.window_s, test.study, test.protocol


def updated(published: Path, folder: Path) -> Table:
    """The published figures, with those that were measured into the folder in their place."""
    rows = pl.read_csv(published).rows()
    table = {row[: len(KEY)]: list(row[len(KEY) :]) for row in rows}
    for cell in product(ROWS, TESTS):
        if _file(folder, *cell).exists():
            score = MethodScore.model_validate_json(_file(folder, *cell).read_text())
            accuracy = score.balanced_accuracy
            figures = (accuracy.value, *accuracy.interval, score.auc.value)
            table[_key(*cell)] = [round(figure, 2) for figure in figures]
    rows = [(*key, *figures) for key, figures in table.items()]
    pl.DataFrame(rows, KEY + FIGURES, orient="row").write_csv(published, float_precision=2)
    return table


def markdown(table: Table) -> str:
    titles = [f"{t.study}, {'unseen' if t.protocol == 'people' else 'same'}" for t in TESTS]
    lines = [["Method", *titles], ["---"] * (1 + len(titles))]
    for row in ROWS:
        found = [table.get(_key(row, test)) for test in TESTS]
        if any(found):
            name = f"`{row.method}`" + ", 1 s" * (row.window_s == 1)
            lines.append([name, *(f"{each[0]:.2f}" if each else "" for each in found)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(table: Table, path: Path) -> None:
    plt.rcParams.update({"font.size": 9, "svg.fonttype": "none", "svg.hashsalt": "papers"})
    figure, panels = plt.subplots(1, 2, figsize=(9, 6.4), sharey=True, layout="constrained")
    titles = {"arithmetic": "rest or multiplying", "videos": "watching or counting inwardly"}
    for panel, study in zip(panels, titles, strict=True):
        for test in (each for each in TESTS if each.study == study):
            across = test.protocol == "people"
            places = [n for n, row in enumerate(ROWS) if _key(row, test) in table]
            accuracy, low, high, _ = zip(*(table[_key(ROWS[n], test)] for n in places), strict=True)
            y, colour = [n + (-0.16 if across else 0.16) for n in places], "C0" if across else "C1"
            panel.hlines(y, low, high, colour, linewidth=1.2)
            label = "Unseen people" if across else "The same person, unseen trials or time"
            panel.plot(accuracy, y, "o" if across else "s", color=colour, markersize=4, label=label)
        for n in range(0, len(ROWS), 2):
            panel.axhspan(n - 0.5, n + 0.5, color="0.95", linewidth=0, zorder=0)
        panel.axvline(0.5, color="0.4", linestyle="--", linewidth=1)
        panel.set(title=f"{study}: {titles[study]}", xlim=(0.45, 1), ylim=(len(ROWS) - 0.5, -0.5))
        panel.spines[["top", "right", "left"]].set_visible(False)
        panel.tick_params(axis="y", length=0)
    figure.supxlabel("Balanced accuracy with its 95% interval; chance is 0.5", fontsize="medium")
    names = [row.method + ", 1 s" * (row.window_s == 1) for row in ROWS]
    panels[0].set_yticks(range(len(ROWS)), names)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles[::-1], labels[::-1], loc="outside upper right", ncols=2, frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, help="the folder with arithmetic and videos")
    parser.add_argument("results", type=Path, help="keeps finished cells, so a run can resume")
    parser.add_argument("--only", metavar="METHOD", action="append", help="measure no others")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    batches: dict[tuple[str, int], list[Cell]] = {}
    for row, test in product(ROWS, TESTS):
        wanted = _applies(row, test) and row.method in (args.only or [row.method])
        if wanted and not _file(args.results, row, test).exists():
            batches.setdefault((test.study, row.window_s), []).append((row, test))
    for cells in batches.values():
        _measure(args.corpora, args.results, cells, args.jobs)
    table = updated(DOCS / "papers.csv", args.results)
    draw(table, DOCS / "papers.svg")
    print(markdown(table))


if __name__ == "__main__":
    main()

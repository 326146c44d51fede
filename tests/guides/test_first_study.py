import re
import subprocess
import sys

import polars as pl

from tests.clients.guide import blocks, commands
from tests.daemon import environment, run_command
from tests.needs import module

PAGE = "first-study.md"


def python(folder, *args):
    options = {"capture_output": True, "encoding": "utf-8", "cwd": folder}
    return subprocess.run([sys.executable, *args], env=environment({"PYTHONUTF8": 1}), **options)


def test_the_guide_and_the_python_page_run_and_print_what_they_say(tmp_path):
    (maker,) = blocks(PAGE, "python")
    (tmp_path / "make_study.py").write_text(maker, "utf-8")
    printed = ""
    for program, *args in commands(PAGE):
        done = python(tmp_path, *args) if program == "python" else run_command(*args, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        printed += done.stdout
    sentences = [
        re.split(r"([\d.]+)%", text, maxsplit=1)
        for text in (*blocks(PAGE, "text"), printed[printed.index("The pupil was") :])
    ]
    (_, promised, rest), (_, found, said) = sentences
    assert abs(float(found) - float(promised)) < 1.5 and said.startswith(rest)
    assert (tmp_path / "p01.html").exists() and (tmp_path / "results/epochs.csv").exists()
    comparisons = pl.read_csv(tmp_path / "results/comparisons.csv")
    assert comparisons["measure"].to_list() == ["pupil_change_share", "workload.score"]
    assert comparisons["p_holm"].max() < 0.01

    module("statsmodels")
    done = python(tmp_path, "-c", "".join(blocks("python.md", "python")))
    assert done.returncode == 0, done.stderr
    assert "wider in “hard”" in done.stdout and "difficulty[T.hard]" in done.stdout
    assert (tmp_path / "from-python/epochs.csv").exists()

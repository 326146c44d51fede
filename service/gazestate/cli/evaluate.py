from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from gazestate.cli import labelled
from gazestate.cli.options import given, shares, use_one_blas_thread
from gazestate.trial_options import People, Trials
from gazestate_drivers.errors import GazestateError


@shares(Trials, People, labelled.Windows, labelled.AsServed, "files", "settings")
def evaluate(
    context: typer.Context,
    recordings: labelled.Recordings,
    state: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="What the labels are of, as workload (the model's)."),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(help=f"{labelled.METHOD_HELP} Or `baseline`. Repeatable (state:logistic)."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Also score a ready model, or one by name. Repeatable."),
    ] = None,
    protocol: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=labelled.PROTOCOL_HELP)
    ] = None,
    folds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Run only the first N folds (all).")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a page with plots.")
    ] = None,
    predictions: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Also write each window's probabilities."),
    ] = None,
    seed: labelled.Seed = 0,
    jobs: labelled.Jobs = None,
) -> None:
    """Compare methods and models on labelled recordings that they were not trained on."""
    use_one_blas_thread()
    from gazestate import writing
    from gazestate.offline import results
    from gazestate_models.model_file import load_model
    from gazestate_models.training.evaluation import judging, protocols
    from gazestate_models.training.evaluation.baseline import Baseline
    from gazestate_models.training.evaluation.validation import Candidate

    names, jobs = dict.fromkeys(method or ([] if model else ["state:logistic"])), jobs or -1
    models = [load_model(name) for name in dict.fromkeys(model or [])]
    states = {each.card.state for each in models}
    # The models set the pace: `--state workload --model effort` gets effort's window and lag.
    paced = states.pop() if len(states) == 1 else state
    if paced is None:
        raise GazestateError("Say with --state what the labels are of, as in --state workload.")
    state = paced if state is None else state
    window_s = labelled.usual_window_s(paced, models[0].card.window_s if models else 10.0)
    serving, windows = labelled.serving(context, paced), given(context, labelled.Windows)
    candidates: list[Candidate] = [
        Baseline.for_state(paced) if name == "baseline" else windows.method(name, state)
        for name in names
    ]
    candidates += models
    protocols.check_names(protocol or [])
    with ExitStack() as stack:
        page = report and stack.enter_context(writing.output(report, "evaluation"))
        table = predictions and stack.enter_context(writing.output(predictions, "predictions"))
        corpus = labelled.find_corpus(context, recordings, state, window_s, jobs)
        summary, examples, outcomes = judging.evaluate(
            corpus, candidates, protocol or None, serving, seed, jobs, folds
        )
        if page:
            from gazestate.offline.results_page import evaluation_page

            page.write(evaluation_page(summary, examples, outcomes).encode())
        if table:
            writing.write_table(results.prediction_table(examples, outcomes), table, "csv")
    if as_json:
        print(summary.model_dump_json(indent=1))
    else:
        results.print_evaluation(summary)

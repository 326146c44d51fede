from pathlib import Path
from typing import Annotated

import typer

from gazestate.cli import labelled
from gazestate.cli.options import given, shares, use_one_blas_thread
from gazestate.trial_options import People, Trials


@shares(Trials, People, labelled.Windows, labelled.AsServed, "files", "settings")
def train(
    context: typer.Context,
    recordings: labelled.Recordings,
    state: Annotated[
        str, typer.Option(metavar="NAME", help="What the labels are of, as workload.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.gsm", help="The model file to write.")],
    method: Annotated[str, typer.Option(help=labelled.METHOD_HELP)] = "state:logistic",
    protocol: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"For the card: {labelled.PROTOCOL_HELP}"),
    ] = None,
    evaluate: Annotated[bool, typer.Option(help="Measure accuracy for the card.")] = True,
    name: Annotated[str, typer.Option(help="For the card (the file's name).")] = "",
    description: Annotated[str, typer.Option(help="For the card.")] = "",
    credit: Annotated[str, typer.Option(help="Who collected the data.")] = "",
    licence: Annotated[str, typer.Option(help="The data's licence.")] = "",
    seed: labelled.Seed = 0,
    jobs: labelled.Jobs = None,
) -> None:
    """Make a model file from labelled recordings."""
    use_one_blas_thread()
    from gazestate.offline.results import beats_chance, print_evaluation
    from gazestate.writing import output
    from gazestate_models.training import trainer
    from gazestate_models.training.evaluation import protocols

    chosen, jobs = given(context, labelled.Windows).method(method, state), jobs or -1
    serving = labelled.serving(context, state)
    protocols.check_names(protocol or [])
    with output(out, "model") as file:
        corpus = labelled.find_corpus(
            context, recordings, state, labelled.usual_window_s(state), jobs
        )
        credits = dict.fromkeys(corpus.studies, (credit, licence))
        about = trainer.About(name or out.stem, description, credits)
        chosen_protocols = (protocol or None) if evaluate else ()
        model, evaluation = trainer.train(
            chosen, corpus, about, chosen_protocols, seed, jobs, serving
        )
        print_evaluation(evaluation)
        file.write(model.archive)
    advice = f"Serve it with --model {out}."
    if not evaluate:
        advice = f"Its accuracy was not measured. {advice}"
    elif not all(beats_chance(each.scores[0]) for each in evaluation.comparisons):
        advice = "It did not clearly beat chance, so do not rely on it."
    print(f"Wrote {out}, which needs {', '.join(model.card.needs)}. {advice}")

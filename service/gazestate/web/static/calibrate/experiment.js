// A calibration's course: the practice, then the blocks of real trials.

import { percent } from "../views/words.js";
import { pairs, runOnStage } from "./runner.js";
import { unfitReason } from "./signal.js";

/** Resolves with each trial and its tally. */
export function runExperiment(daemon, experiment, calibration, { form, participant }) {
  const { state } = calibration.status;
  const { practice, blocks } = experiment.plan(form, Number(participant));
  const total = blocks.flat().length;

  async function script({ stage, whole, ask, marked }) {
    const run = (trial, marker) =>
      whole(() =>
        experiment.run(stage, trial, {
          labelled: (body) => marked(marker, experiment.simulated(trial), body),
          // The trial is whole by then, so a pause repeats only the question.
          askText: (question) => whole(() => stage.askText(question)),
        }),
      );
    for (const [index, trial] of practice.entries()) {
      stage.showProgress(`Practice ${index + 1} of ${practice.length}`);
      let choice;
      do {
        const introduction = experiment.introduction(trial, index);
        if (introduction) await ask(...introduction);
        // No label, so training cannot pick it up.
        const { tally, solution } = await run(trial, `practice task=${trial.task}`);
        const feedback = [performanceWords(tally) || "No answers were given.", solution];
        choice = await ask(experiment.name(trial), feedback, ["Continue", "Practise again"]);
      } while (choice !== "Continue");
    }
    const results = [];
    for (const [index, block] of blocks.entries()) {
      stage.showProgress("");
      if (index)
        await ask("Take a break", [
          "Half of the trials are done. If you get up, recalibrate the tracker before you go on.",
        ]);
      else
        await ask("Now the real trials", [
          `There are ${total}, without feedback. Sit still and blink as you like.`,
        ]);
      for (const trial of block) {
        const number = results.length + 1;
        stage.showProgress(`Trial ${number} of ${total}`);
        const marker = pairs({ [state]: trial.label, task: trial.task, trial: number });
        const { tally } = await run(trial, marker);
        if (pairs(tally)) daemon.mark(`result trial=${number} ${pairs(tally)}`);
        results.push({ trial, tally });
      }
    }
    return results;
  }

  daemon.mark(`calibration of ${state}: ${pairs({ form, participant })}`);
  return runOnStage(daemon, calibration, () => unfitReason(daemon, state), script);
}

export function performanceWords({ answers, correct, tracked_s: trackedS, on_path_s: onPathS }) {
  const parts = [
    answers && `${correct} of ${answers} right`,
    trackedS && `${percent(onPathS / trackedS)} on the path`,
  ];
  return parts.filter(Boolean).join(", ");
}

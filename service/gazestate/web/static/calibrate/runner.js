// Runs an experiment's trials and marks them on the tracker's clock.

import { SCRIPTED_PERSON } from "../page.js";
import { percent } from "../views/words.js";
import { Stage } from "./stage.js";

const STOP = "Stop and discard";
const RESTING_PERSON = { load: 0, attention: "external", absent: false };

/**
 * Resolves with each trial and its tally, or with null if the person gave up.
 * `check` runs before each trial, and rejects if going on would be in vain.
 */
export async function runTrials(daemon, experiment, { state, form, participant, check }) {
  const { practice, blocks } = experiment.plan(form, participant);
  const stage = new Stage();
  const stopWatching = daemon.on("state", (message) => {
    if (!message || message.states[state]?.reason === "disconnected")
      stage.interrupt("The signal was lost.");
  });
  const run = (trial, number) =>
    repeatUntilWhole(stage, () =>
      check().then(() => runTrial(daemon, experiment, stage, state, trial, number)),
    );
  const ask = (...slide) => repeatUntilWhole(stage, () => stage.ask(...slide));
  const total = blocks.flat().length;
  const results = [];
  daemon.mark(`calibration of ${state}: form=${form} participant=${participant}`);
  simulate(daemon, RESTING_PERSON);
  try {
    for (const [index, trial] of practice.entries()) {
      stage.showProgress(`Practice ${index + 1} of ${practice.length}`);
      let choice;
      do {
        const feedback = performanceWords(await run(trial, null)) || "No answers were given.";
        choice = await ask(experiment.name(trial), [feedback], ["Continue", "Practise again"]);
      } while (choice !== "Continue");
    }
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
        stage.showProgress(`Trial ${results.length + 1} of ${total}`);
        results.push({ trial, tally: await run(trial, results.length + 1) });
      }
    }
    return results;
  } catch (error) {
    if (error === STOP) return null;
    throw error;
  } finally {
    stopWatching();
    stage.close();
    simulate(daemon, SCRIPTED_PERSON);
  }
}

/** A practice trial has no number, and no label that training could pick up. */
async function runTrial(daemon, experiment, stage, state, trial, number) {
  async function labelled(body) {
    daemon.mark(
      number
        ? `${state}=${trial.label} task=${trial.task} trial=${number}`
        : `practice task=${trial.task}`,
    );
    simulate(daemon, experiment.simulated(trial));
    try {
      await body();
    } finally {
      daemon.mark(`${state}=`);
      simulate(daemon, RESTING_PERSON);
    }
  }
  const tally = await experiment.run(stage, trial, { practice: !number, labelled });
  const figures = Object.entries(tally).map(
    ([name, value]) => `${name}=${Number(value.toFixed(2))}`,
  );
  if (number && figures.length) daemon.mark(`result trial=${number} ${figures.join(" ")}`);
  return tally;
}

let simulating = Promise.resolve();

/** In a rehearsal, the simulated person does the tasks too. */
function simulate(daemon, person) {
  if (!daemon.status?.source.simulated) return;
  simulating = simulating
    .then(() => daemon.request("PATCH", "/v1/simulator", person))
    .catch(() => {});
}

async function repeatUntilWhole(stage, step) {
  for (;;) {
    try {
      return await step();
    } catch (error) {
      if (error.name !== "AbortError") throw error;
      const words = [error.message, "An interrupted trial starts again."];
      const uninterrupted = new AbortController().signal;
      if ((await stage.ask("Paused", words, ["Go on", STOP], uninterrupted)) === STOP) throw STOP;
      stage.resume();
    }
  }
}

export function performanceWords({ answers, correct, tracked_s: trackedS, on_path_s: onPathS }) {
  const parts = [
    answers && `${correct} of ${answers} right`,
    trackedS && `${percent(onPathS / trackedS)} on the path`,
  ];
  return parts.filter(Boolean).join(", ");
}

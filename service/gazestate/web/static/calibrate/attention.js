// The switch task of Annerer-Walcher et al.: the same screens, attended to or ignored.

import { el } from "../views/dom.js";
import { sentence } from "../views/words.js";
import { LEAD_IN_MS, MASK_MS, planAttention, STIMULUS_MS, times } from "./plan.js";
import { nowMs } from "./stage.js";
import { stimulus, TASKS } from "./switch-tasks.js";

const FIXATION_MS = 700;
const REMINDERS = {
  external: "Watch every screen, and count silently.",
  internal: "Keep your eyes open and on the screen, but ignore what it shows.",
};

export const attention = {
  plan: planAttention,
  simulated: ({ label }) => ({ attention: label }),
  name: ({ task, label }) => `${sentence(task)}, ${label}`,

  async run(stage, trial, { labelled }) {
    const screens = times(trial.screens, stimulus);
    const { instruction, question, isRight } = TASKS[trial.label][trial.task](screens);
    await stage.ask(instruction, [REMINDERS[trial.label]], ["Start"]);
    stage.show(el("div", { className: "stimulus" }, el("span", { className: "word" }, "+")));
    await stage.wait(FIXATION_MS);

    await labelled(async () => {
      // Against one deadline, so that late timers do not add up.
      let dueMs = nowMs();
      const hold = (element, ms) => {
        stage.show(element);
        dueMs += ms;
        return stage.wait(dueMs - nowMs());
      };
      await hold(screen(), LEAD_IN_MS);
      for (const shown of screens) {
        await hold(screen(shown), STIMULUS_MS);
        await hold(screen(), MASK_MS);
      }
    });
    return trial.checked
      ? { answers: 1, correct: Number(isRight(await stage.askText(question))) }
      : {};
  },
};

/** Without arguments, the mask: as many signs in the same places. */
function screen({ left = "#", right = "#", word = "####", gap = "" } = {}) {
  return el(
    "div",
    { className: "stimulus" },
    el("span", { className: "comparison" }, `${left} ${gap ? "<" : "#"} ${right}`),
    el("span", { className: "word" }, word),
    el("span", { className: "ring", "data-gap": gap }),
  );
}

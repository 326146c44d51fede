// The check's course: dots, dark and light, then multiplying and rest. The daemon judges it.

import { el } from "../views/dom.js";
import { lookingAt, simulate } from "./rehearsal.js";
import { between, pick, planCheck } from "./plan.js";
import { pairs, runOnStage } from "./runner.js";
import { lostReason } from "./signal.js";
import { LUMINANCES } from "./stage.js";

const LEAD_IN_MS = 2000; // for the pupil to get over the question
const SKIP_DOTS = "Skip the dots";
const [NO, YES] = ["d", "f"];

export const check = { plan: planCheck };

/** Leaves out the parts that the source cannot do. The caller withdraws the report of the light. */
export function runCheck(daemon, run) {
  const { dots, lights, pairCount, stepMs } = check.plan();
  const report = reporter(daemon);
  const parts = [
    ["gaze", (tools) => showDots(tools, dots)],
    ["light", (tools) => showLights(tools, lights, report)],
    ["effort", (tools) => showSums(tools, pairCount, stepMs)],
  ].filter(([name]) => !(name in run.status.skip));

  async function script(tools) {
    report("grey");
    for (const [index, [, show]] of parts.entries()) {
      tools.stage.showProgress(`Part ${index + 1} of ${parts.length}`);
      await show(tools);
    }
    // Attention is judged on what was shown, once its window has filled.
    if ("effort" in run.status.skip) await showCross(tools, stepMs);
  }
  return runOnStage(daemon, run, () => lostReason(daemon), script);
}

function reporter(daemon) {
  // A scenario may report its light itself, and two tellers would unsettle each other.
  const toldAlready = daemon.status.source.simulated && daemon.state.light === "reported";
  return (shade) => {
    if (!toldAlready) daemon.reportLuminance(LUMINANCES[shade]);
    // Any monitor's: 5 cd/m² for black and 200 for white.
    simulate(daemon, { luminance_cd_m2: 5 + 195 * LUMINANCES[shade] });
  };
}

async function showDots({ stage, whole, ask, marked }, dots) {
  await ask("Follow the dot", ["Look at the centre of each dot until it moves on."]);
  for (const { x, y, ms } of dots) {
    const shown = await whole(async () => {
      if (!(await inFullScreen(stage))) return false;
      await marked(pairs({ check: "dot", x, y }), lookingAt(x, y), () => {
        stage.show(el("i", { className: "dot", style: `left: ${100 * x}%; top: ${100 * y}%` }));
        return stage.wait(ms);
      });
      return true;
    });
    if (!shown) return;
  }
}

/** Only there is a place on the page a known place on the screen. False if the person skips. */
async function inFullScreen(stage) {
  while (!(await stage.fillsScreen())) {
    const words = ["Otherwise the daemon cannot know where they are."];
    const choice = await stage.ask("The dots need the full screen", words, ["Fill it", SKIP_DOTS]);
    if (choice === SKIP_DOTS) return false;
  }
  return true;
}

async function showLights({ stage, whole, ask, marked }, lights, report) {
  await ask("Dark and light", [
    "The screen turns black and white by turns, for some seconds each.",
    "Keep your eyes open and on the cross.",
  ]);
  const setShade = (shade) => {
    stage.setShade(shade);
    report(shade);
  };
  for (const { shade, ms } of lights) {
    await whole(async () => {
      try {
        stage.show(sum("+"));
        setShade(shade);
        await marked(`check=${shade}`, {}, () => stage.wait(ms));
      } catch (error) {
        setShade("grey"); // for the pause
        throw error;
      }
    });
  }
  setShade("grey");
}

async function showSums({ stage, whole, ask, marked }, pairCount, stepMs) {
  await ask("Multiply, and rest", [
    "When you see two numbers, multiply them in your head. If you finish early, check your result.",
    "Then say whether a result is right: F is yes, D is no. Put your fingers there now.",
    "While you see # signs, rest and think of nothing much.",
  ]);
  for (let done = 0; done < pairCount; done++) {
    const product = await whole(async () => {
      const [first, second] = [factor(1, 2), factor(3, 8)];
      await marked("check=multiply", { load: 1 }, () => {
        stage.show(sum(`${first} × ${second}`));
        return stage.wait(stepMs);
      });
      return first * second;
    });
    // The question only keeps the person at work. Its last digit is right, so that gives nothing away.
    const offered = product + pick([0, 0, -10, 10]);
    await whole(() => {
      stage.show(sum(`= ${offered} ?`, "D no · F yes"));
      return stage.key([YES, NO]);
    });
    await whole(async () => {
      stage.show(sum("## × ##"));
      await stage.wait(LEAD_IN_MS);
      await marked("check=rest", { load: 0 }, () => stage.wait(stepMs));
    });
  }
}

async function showCross({ stage, whole, ask, marked }, stepMs) {
  await ask("Look at the cross", ["Keep your eyes on it until it goes."]);
  await whole(() => {
    stage.show(sum("+"));
    return marked("check=rest", {}, () => stage.wait(2 * stepMs));
  });
}

/** Two digits, of which the last gives no short cut. */
const factor = (fewestTens, mostTens) =>
  10 * between(fewestTens, mostTens) + pick([3, 4, 6, 7, 8, 9]);

const sum = (text, hint) =>
  el(
    "div",
    { className: "stimulus" },
    el("span", { className: "word" }, text),
    el("small", null, hint),
  );

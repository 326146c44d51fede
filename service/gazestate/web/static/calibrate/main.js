import { action, explain, follow, showConnection, toast } from "../page.js";
import { $, fill } from "../views/dom.js";
import { attention } from "./attention.js";
import { runCheck } from "./check.js";
import { runExperiment } from "./experiment.js";
import { askRatings } from "./ratings.js";
import { release } from "./rehearsal.js";
import { showComparison, showPerformance, showRecording } from "./result.js";
import { Calibration, Check } from "./runs.js";
import { bindSetup, listProfiles } from "./setup.js";
import { Stopped } from "./supervisor.js";
import { showVerdicts } from "./verdicts.js";
import { workload } from "./workload.js";

const EXPERIMENTS = { workload, attention };

const daemon = follow();
let run = null; // the calibration or check that is under way

function showStep(name) {
  for (const step of document.querySelectorAll("[data-step]"))
    step.hidden = step.dataset.step !== name;
  showRecording(run?.status);
  $(`[data-step="${name}"] h1`).focus();
}

/** Back to the first screen, which goes on naming a recording that is still there. */
async function leave({ deleteRecording = false } = {}) {
  const left = run;
  run = null;
  showStep("setup");
  const deleted = await left.forget({ deleteRecording }).then(
    () => deleteRecording && left.status.own_recording,
    () => false,
  );
  if (!deleted && !run) showRecording(left.status);
}

function fail(error, { canRetry = false } = {}) {
  if (error instanceof Stopped) return leave(error);
  const isCheck = run instanceof Check;
  fill($("#failure-title"), isCheck ? "The check has no result" : "No model was made");
  fill($("#failure"), explain(error));
  fill($("#retry"), isCheck ? "Ask again" : "Train again");
  $("#retry").hidden = !canRetry;
  $("#profiles-unchanged").hidden = isCheck;
  showStep("failed");
}

async function check() {
  run = await Check.start(daemon);
  if (!run) return;
  await runCheck(daemon, run).then(judge, fail);
  daemon.reportLuminance(null);
}

async function judge() {
  showStep("judging");
  try {
    await run.judge();
    showVerdicts(run.status.result);
    showStep("checked");
  } catch (error) {
    fail(error, { canRetry: !error.status });
  }
}

async function calibrate({ state, form, profile, participant }) {
  run = await Calibration.start(daemon, {
    state,
    profile: profile.trim(),
    record: form === "full",
  });
  if (!run) return;
  const { profile: name, replaces } = run.status;
  const question = `“${name}” has a ${state} model. It is replaced only if you save the new one. Go on?`;
  if (replaces && !confirm(question)) return leave({ deleteRecording: true });

  let results;
  try {
    results = await runExperiment(daemon, EXPERIMENTS[state], run, { form, participant });
  } catch (error) {
    return fail(error);
  }
  let ratings = new Map();
  if (state === "workload") {
    showStep("ratings");
    ratings = await askRatings(daemon);
  }
  showPerformance(EXPERIMENTS[state], results, ratings);
  await train();
}

async function train() {
  showStep("training");
  try {
    await run.train();
    showComparison(run.status);
    showStep("result");
  } catch (error) {
    fail(error, { canRetry: error.status !== 404 });
  }
}

$("#check").onclick = action(check);
$("#fix-reference").onclick = action(async () => {
  showVerdicts((await run.fixReference()).result);
  $("#done").focus();
});
$("#setup").onsubmit = action(({ target }) => calibrate(Object.fromEntries(new FormData(target))));
$("#save").onclick = action(async () => {
  const { profile, in_use: inUse } = await run.save(run.status.replaces);
  await leave();
  await listProfiles(daemon);
  if (inUse) toast(`Saved the profile “${profile}”.`);
  else toast(`Saved “${profile}”, but it is not in use: a new participant was started.`, "warn");
});
$("#discard").onclick = $("#start-over").onclick = $("#done").onclick = () => leave();
$("#retry").onclick = () => (run instanceof Check ? judge() : train());
// A judged check has nothing left to lose but its offer.
addEventListener("beforeunload", (event) => run && !run.status.result && event.preventDefault());
addEventListener("pagehide", () => {
  release(daemon, { closing: true });
  run?.forget().catch(() => {});
});
showConnection(daemon);
bindSetup(daemon);

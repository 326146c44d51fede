import { action, explain, follow, showBadges, toast } from "../page.js";
import { $, fill } from "../views/dom.js";
import { attention } from "./attention.js";
import { askRatings } from "./ratings.js";
import { showComparison, showPerformance } from "./result.js";
import { runTrials } from "./runner.js";
import { bindSetup, listProfiles } from "./setup.js";
import { workload } from "./workload.js";

const EXPERIMENTS = { workload, attention };
const POLL_MS = 500;

const daemon = follow();
let path = null; // of the calibration that is under way

function showStep(name) {
  for (const step of document.querySelectorAll("[data-step]"))
    step.hidden = step.dataset.step !== name;
  $(`[data-step="${name}"] h1`).focus();
}

function discard() {
  if (path) daemon.request("DELETE", path, undefined, { keepalive: true }).catch(() => {});
  path = null;
}

function backToSetup() {
  discard();
  showStep("setup");
}

async function calibrate({ state, form, profile, participant }) {
  const saved = await daemon.request("GET", "/v1/profiles");
  const replace = saved.some(
    ({ name, states }) => name.toLowerCase() === profile.toLowerCase() && states.includes(state),
  );
  if (
    replace &&
    !confirm(
      `“${profile}” has a ${state} model. It is replaced only if you save the new one. Go on?`,
    )
  )
    return;
  const { id } = await daemon.request("POST", "/v1/calibrations", {
    state,
    profile,
    record: form === "full",
  });
  path = `/v1/calibrations/${id}`;

  const choices = { state, form, participant: Number(participant), check };
  const results = await runTrials(daemon, EXPERIMENTS[state], choices).catch(fail);
  if (results === null) backToSetup();
  if (!results) return;
  let ratings = new Map();
  if (state === "workload") {
    showStep("ratings");
    ratings = await askRatings(daemon);
  }
  showPerformance(EXPERIMENTS[state], results, ratings);
  $("#save").onclick = action(async () => {
    await daemon.request("POST", `${path}/save`, { replace });
    backToSetup();
    await listProfiles(daemon);
    toast(`Saved the profile “${profile}”.`);
  });
  await train();
}

/** A lost connection may come back, but a calibration that the daemon has dropped does not. */
async function check() {
  const calibration = await daemon.request("GET", path).catch((error) => {
    if (error.status) throw error;
  });
  if (calibration?.error) throw new Error(calibration.error);
}

function fail(error) {
  fill($("#failure"), explain(error));
  showStep("failed");
}

async function train() {
  showStep("training");
  try {
    await daemon.mark("calibration ended"); // once this is delivered, so are the trials' markers
    let calibration = await daemon.request("POST", `${path}/train`);
    while (calibration.stage === "training") {
      await new Promise((later) => setTimeout(later, POLL_MS));
      calibration = await daemon.request("GET", path);
    }
    if (calibration.error) throw new Error(calibration.error);
    showComparison(calibration);
    showStep("result");
  } catch (error) {
    fail(error);
  }
}

$("#setup").onsubmit = action(({ target }) => {
  const choices = Object.fromEntries(new FormData(target));
  return calibrate({ ...choices, profile: choices.profile.trim().normalize() });
});
$("#discard").onclick = $("#start-over").onclick = backToSetup;
$("#retry").onclick = train;
addEventListener("beforeunload", (event) => path && event.preventDefault());
addEventListener("pagehide", discard);
showBadges(daemon);
bindSetup(daemon);

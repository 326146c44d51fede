// The tracker, the reference, the recording, and whatever is wrong with its remedy.

import { $, el, facts, fill } from "../views/dom.js";
import { count, duration, figure, percent, sentence } from "../views/words.js";

const GOOD_SHARE = 0.8;
const POOR_SHARE = 0.55;
const SCREEN_ORIGINS = {
  options: "as given",
  default: "assumed",
  device: "from the device",
  file: "from the file",
};
const CHECK_TONES = new Map([
  ...["good", "answers", "learnt", "clear", "offered", "fixed"].map((verdict) => [verdict, "good"]),
  ["skipped", ""],
]);
const REFERENCES = {
  no_pupil: "A reference is made of pupil size, which this source does not give.",
  none: "The reference is what is usual for this person. Workload is judged against it.",
  adaptive: "The reference keeps learning. After a calm minute, Fix reference freezes it.",
  fixed: "The reference is frozen. New reference releases it, and it learns again.",
};

/** Null while the daemon does not answer, and then nothing that it once said stays up. */
export function showStatus(status) {
  fill($("#problems"), problems(status).map(notice));
  $("main").classList.toggle("offline", !status);

  // A new participant's first state has no samples to judge yet.
  const isMeasured = status?.source.connected && status.quality.rate_hz > 0;
  const valid = isMeasured ? status.quality.valid : 0;
  $("#valid").textContent = isMeasured ? percent(valid) : "–";
  $("#valid-bar").className = valid >= GOOD_SHARE ? "good" : valid >= POOR_SHARE ? "warn" : "bad";
  $("#valid-bar").style.width = percent(valid);
  fill($("#device"), status && deviceFacts(status.source));
  fill($("#notes"), status?.source.notes.join(" "));
  $("#check").hidden = !status?.check;
  fill($("#verdicts"), Object.entries(status?.check ?? {}).map(checkVerdict));
}

export function showSitting(status, lacksPupil) {
  $("#fix-reference").disabled = $("#new-reference").disabled = lacksPupil;
  const about = status && {
    Participant: status.session.name,
    ...(!lacksPupil && referenceFacts(status.reference)),
  };
  fill($("#sitting"), about && facts(about));
  fill($("#reference-help"), status && REFERENCES[lacksPupil ? "no_pupil" : status.reference.kind]);
}

function checkVerdict([part, { verdict, text, remedy }]) {
  if (!verdict) return null;
  const title = `${sentence(part)}: ${verdict.replaceAll("_", " ")}`;
  const badge = el("span", { className: `badge ${CHECK_TONES.get(verdict) ?? "warn"}` }, title);
  return el("li", null, badge, el("span", null, `${text} ${remedy}`));
}

let lastRecording = null;

/** Null while the daemon does not answer. A file that it was writing then stays named. */
export function showRecording(recording) {
  if (!recording) {
    if (lastRecording?.active) lastRecording.unfinished = true;
  } else if (recording.path) {
    lastRecording = recording;
  } else if (!lastRecording?.unfinished) {
    // The daemon deletes an empty file, and then names none.
    lastRecording = lastRecording?.samples === 0 ? { samples: 0 } : null;
  }
  showFile($("#recording"), lastRecording);
  if (recording) showFile($("#previous-recording"), recording.previous);
}

function showFile(element, recording) {
  const [tone, words] = recording ? recordingWords(recording) : [""];
  element.className = `notice small ${tone}`;
  fill(element, words && [el("strong", null, words), " ", el("code", null, recording.path)]);
}

function recordingWords({ active, path, samples, error, unfinished }) {
  if (error) return ["bad", "Cut short:"];
  if (unfinished) return ["warn", "The daemon went away while it wrote"];
  if (!path) return ["warn", "No samples came, so no file was kept."];
  if (active) return samples ? ["", "Recording to"] : ["warn", "No samples yet for"];
  return samples ? ["good", `Saved ${count(samples)} samples in`] : ["warn", "No samples came for"];
}

function deviceFacts(source) {
  return facts({
    File: source.replay && el("span", { title: source.name }, source.name.split(/[/\\]/).at(-1)),
    [source.replay ? "Format" : "Source"]: source.device || source.name,
    Rate: source.rate_hz > 0 ? `${Math.round(source.rate_hz)} Hz` : "–",
    Dropped: `${count(source.dropped)} of ${count(source.samples)}`,
    Reconnects: source.reconnects > 0 && source.reconnects,
    Screen: source.screen && screenWords(source.screen),
  });
}

function referenceFacts(reference) {
  const { kind, pupil } = reference;
  return {
    Reference:
      kind === "none"
        ? `needs ${duration(Math.ceil(reference.warm_up_s))} more of the pupil`
        : `${kind}, ${duration(reference.age_s)} old`,
    "Made of": kind === "fixed" && `${duration(reference.valid_s)} of calm pupil`,
    "Usual pupil": pupil ? `${figure(pupil)} ${reference.pupil_unit}` : "–",
  };
}

function problems(status) {
  if (!status)
    return [
      ["bad", "The daemon does not answer.", "This page reconnects by itself when it is back."],
    ];
  const { source, recording, behind } = status;
  return [
    source.problem && ["warn", sourceFault(source), source.remedy],
    recording.error && ["bad", "The recording stopped.", recording.error],
    behind && ["warn", "Windows are being skipped.", "Use a longer --hop, or a lighter model."],
  ].filter(Boolean);
}

function sourceFault({ replay, last_error: lastError }) {
  return replay ? "The replay has stopped." : (lastError ?? "No samples are arriving.");
}

const notice = ([tone, cause, remedy]) =>
  el("p", { className: `notice ${tone}` }, el("strong", null, cause), " ", remedy);

function screenWords({ size_mm: sizeMm, distance_mm: distanceMm, origins }) {
  const known = Object.values(origins).includes("default") ? "default" : origins.size_mm;
  return `${Math.round(Math.hypot(...sizeMm) / 25.4)}″ at ${Math.round(distanceMm / 10)} cm, ${SCREEN_ORIGINS[known]}`;
}

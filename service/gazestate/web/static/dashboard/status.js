// The tracker, the reference, and whatever is wrong with its remedy.

import { $, el, facts, fill } from "../views/dom.js";
import { duration, figure, percent } from "../views/words.js";

const GOOD_SHARE = 0.8;
const POOR_SHARE = 0.55;
const SCREEN_ORIGINS = {
  options: "as given",
  default: "assumed",
  device: "from the device",
  file: "from the file",
};

export function showStatus(status) {
  const notice = ([tone, cause, remedy]) =>
    el("p", { className: `notice ${tone}` }, el("strong", null, cause), " ", remedy);
  fill($("#problems"), problems(status).map(notice));
  $("#problems").hidden = !$("#problems").children.length;

  const valid = status?.source.connected ? status.quality.valid : 0;
  $("#valid").textContent = status?.source.connected ? percent(valid) : "–";
  $("#valid-bar").className = valid >= GOOD_SHARE ? "good" : valid >= POOR_SHARE ? "warn" : "bad";
  $("#valid-bar").style.width = percent(valid);
  if (!status) return;

  const { source, reference, recording } = status;
  fill(
    $("#device"),
    facts({
      Source: source.device || source.name,
      Rate: source.connected ? `${Math.round(source.rate_hz)} Hz` : "–",
      Dropped: `${source.dropped.toLocaleString("en")} of ${source.samples.toLocaleString("en")}`,
      Reconnects: source.reconnects > 0 && source.reconnects,
      Screen: source.screen && screenWords(source.screen),
    }),
  );
  fill($("#notes"), source.notes.join(" "));
  $("#notes").hidden = !source.notes.length;
  fill(
    $("#sitting"),
    facts({
      Participant: status.session.name,
      Reference:
        reference.kind === "none"
          ? "not yet"
          : `${reference.kind}, ${duration(reference.age_s)} old`,
      "Usual pupil": reference.pupil ? `${figure(reference.pupil)} ${reference.pupil_unit}` : "–",
      "Recording to": recording.active && recording.path,
    }),
  );
}

function problems(status) {
  if (!status)
    return [
      ["bad", "The daemon does not answer.", "This page reconnects by itself when it is back."],
    ];
  const { source, recording, behind } = status;
  return [
    source.problem && ["warn", source.last_error ?? "No samples are arriving.", source.remedy],
    recording.error && ["bad", "The recording stopped.", recording.error],
    behind && ["warn", "Windows are being skipped.", "Use a longer --hop, or a lighter model."],
  ].filter(Boolean);
}

function screenWords({ size_mm: sizeMm, distance_mm: distanceMm, origins }) {
  const known = Object.values(origins).includes("default") ? "default" : origins.size_mm;
  return `${Math.round(Math.hypot(...sizeMm) / 25.4)}″ at ${Math.round(distanceMm / 10)} cm, ${SCREEN_ORIGINS[known]}`;
}

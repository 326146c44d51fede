// The check's result. Its sentences are the daemon's.

import { $, el, fill } from "../views/dom.js";
import { percent } from "../views/words.js";

const TITLES = {
  gaze: "Gaze",
  attention: "Attention",
  light: "Light",
  effort: "Effort",
  reference: "Reference",
};
const VERDICTS = {
  good: ["good", "Good"],
  recalibrate: ["bad", "Calibrate again"],
  lossy: ["bad", "Too much loss"],
  noisy: ["bad", "Too noisy"],
  answers: ["good", "Can answer"],
  silent: ["warn", "Silent"],
  learnt: ["good", "Learnt"],
  unreported: ["warn", "Not learnt"],
  no_response: ["warn", "No response"],
  clear: ["good", "Clear"],
  weak: ["warn", "Weak"],
  offered: ["", "On offer"],
  fixed: ["good", "Fixed"],
  skipped: ["", "Skipped"],
};

const degrees = (value) => `${value.toFixed(2)}°`;
const FIGURES = {
  accuracy_deg: (value) => `Accuracy ${degrees(value)}`,
  worst_deg: (value) => `worst dot ${degrees(value)}`,
  rms_s2s_deg: (value) => `precision ${degrees(value)} RMS-S2S`,
  sd_deg: (value) => `${degrees(value)} SD`,
  loss: (value) => `data loss ${percent(value)}`,
  region_deg: (value) => `smallest region ${value.toFixed(1)}°`,
  gain: (value) => `${value.toFixed(1)} times the usual response`,
  auc: (value) => `AUC ${value.toFixed(2)} in this check`,
};

export function showVerdicts(result) {
  const row = ([name, title]) => {
    const { verdict, text, remedy } = result[name];
    const [tone, word] = VERDICTS[verdict];
    const figures = Object.entries(FIGURES)
      .filter(([figure]) => result[name][figure] != null)
      .map(([figure, words]) => words(result[name][figure]));
    return el(
      "li",
      { id: `${name}-verdict` },
      el("div", null, el("h2", null, title), el("span", { className: `badge ${tone}` }, word)),
      el(
        "div",
        null,
        el("p", null, text),
        el("p", null, el("b", null, remedy)),
        figures.length > 0 && el("p", { className: "muted small" }, figures.join(" · ")),
      ),
    );
  };
  fill($("#verdicts"), Object.entries(TITLES).map(row));
  $("#fix-reference").hidden = $("#offer-note").hidden = result.reference.verdict !== "offered";
}

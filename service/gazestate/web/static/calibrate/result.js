// The two models side by side, and how the person did.

import { $, el, fill, table } from "../views/dom.js";
import { percent } from "../views/words.js";
import { showRatingCheck } from "./ratings.js";
import { performanceWords } from "./experiment.js";

const points = (share) => `${share < -0.005 ? "−" : "+"}${Math.round(100 * Math.abs(share))}`;

export function showComparison({ comparison, state, profile, replaces }) {
  const { pretrained, personal, gain, recommended, trials, trials_lost: lost } = comparison;
  const [title, words] = recommended
    ? ["Your personal model did better on these trials.", "We recommend it for work like this."]
    : [
        gain.value > 0
          ? "The personal model is not clearly better."
          : "The personal model is no better.",
        "We recommend the pretrained one.",
      ];
  $("#verdict").className = `notice ${recommended ? "good" : "warn"}`;
  const difference = `${points(gain.value)} points (${gain.interval.map(points).join(" to ")})`;
  const wins = `it wins in ${percent(comparison.chance_better)} of resamples of your trials`;
  fill($("#verdict"), el("strong", null, title), ` It scores ${difference}, and ${wins}. ${words}`);
  fill(
    $("#scores"),
    scoreRow("Pretrained", pretrained, "medium"),
    scoreRow("Personal", personal, "accent"),
  );
  fill(
    $("#trial-count"),
    `${trials} trials were used`,
    lost > 0 && `; ${lost} had too little signal`,
    ".",
  );
  fill($("#replaces"), replaces && `Saving replaces the ${state} model of “${profile}”.`);
  $("#save").classList.toggle("primary", recommended);
  $("#discard").classList.toggle("primary", !recommended);
  fill($("#save"), recommended ? "Save and use it" : "Save and use it anyway");
}

/** Only a file that holds every trial is called the labelled recording. */
export function showRecording({ stage, recording, recording_error: error } = {}) {
  const whole = ["training", "trained", "saved"].includes(stage);
  $("#recording").classList.toggle("bad", Boolean(error));
  fill(
    $("#recording"),
    error && [el("strong", null, "The recording is incomplete."), " ", error],
    recording && [
      whole ? "Labelled recording: " : "The trials so far are recorded in ",
      el("code", null, recording),
    ],
  );
}

function scoreRow(name, { value, interval: [low, high] }, colour) {
  const bar = el(
    "div",
    { className: "range", style: `--tone: var(--${colour})` },
    el("i", { style: `left: ${percent(low)}; right: ${percent(1 - high)}` }),
    el("b", { style: `left: ${percent(value)}` }),
  );
  const figures = el(
    "span",
    null,
    el("b", null, percent(value)),
    el("small", { className: "muted" }, ` ${Math.round(100 * low)}–${percent(high)}`),
  );
  return el("div", { className: "score-row" }, el("span", null, name), bar, figures);
}

export function showPerformance(experiment, results, ratings) {
  const totals = new Map();
  for (const { trial, tally } of results) {
    const total = totals.get(experiment.name(trial)) ?? { trials: 0 };
    for (const [name, value] of Object.entries({ trials: 1, ...tally }))
      total[name] = (total[name] ?? 0) + value;
    totals.set(experiment.name(trial), total);
  }
  const rated = (cell) => (ratings.size ? [cell] : []);
  const row = ([name, total]) => [
    name,
    total.trials,
    performanceWords(total) || "–",
    ...rated(ratings.get(name)?.toFixed(2)),
  ];
  const rows = [...totals].sort(([a], [b]) => a.localeCompare(b)).map(row);
  fill(
    $("#performance"),
    table(["Condition", "Trials", "Answers", ...rated("Rating, of 6")], rows),
  );
  showRatingCheck(ratings);
}

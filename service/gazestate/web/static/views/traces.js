// Pupil and gaze over time, with blinks shaded.

import { $ } from "./dom.js";
import { Plot } from "./plot.js";

const BLINK_S = [0.05, 0.5];
const PUPIL = ["left_pupil", "right_pupil"];
const GAZE = ["left_x_deg", "left_y_deg", "right_x_deg", "right_y_deg"];
export const COLUMNS = ["t", ...PUPIL, ...GAZE];

export class Traces {
  #pupil;
  #gaze;

  constructor({ zoom = false } = {}) {
    const plot = (id, description, lines, range) => {
      const made = new Plot({ description, lines, height: 150, range, zoom });
      $(id).append(made.element);
      return made;
    };
    const pupilLines = [
      ["left", "external"],
      ["right", "low"],
    ];
    const gazeLines = [
      ["x", "internal"],
      ["y", "warn"],
    ];
    this.#pupil = plot("#pupil", "Pupil diameter of each eye over time", pupilLines, padded);
    this.#gaze = plot("#gaze", "Horizontal and vertical gaze over time", gazeLines, padded);
  }

  draw(samples, view) {
    const spans = blinks(samples).map((blink) => ({ ...blink, colour: "muted" }));
    const mean = (left, right) =>
      left.map((value, i) =>
        value === null || right[i] === null ? (value ?? right[i]) : (value + right[i]) / 2,
      );
    const x = mean(samples.left_x_deg, samples.right_x_deg);
    const y = mean(samples.left_y_deg, samples.right_y_deg);
    this.#pupil.draw([samples.t, samples.left_pupil, samples.right_pupil], { ...view, spans });
    this.#gaze.draw([samples.t, x, y], { ...view, spans });
    $("#pupil-unit").textContent = samples.pupil_unit ?? "";
  }
}

/** Stretches as short as a blink in which neither eye gives a pupil, or else a gaze. */
function blinks(samples) {
  const hasPupil = PUPIL.some((name) => samples[name].some((value) => value !== null));
  const [left, right] = hasPupil
    ? [samples.left_pupil, samples.right_pupil]
    : [samples.left_x_deg, samples.right_x_deg];
  const found = [];
  let from = null;
  samples.t.forEach((t, i) => {
    if (left[i] === null && right[i] === null) return void (from ??= t);
    if (from !== null && t - from >= BLINK_S[0] && t - from <= BLINK_S[1])
      found.push({ from, to: t });
    from = null;
  });
  return found;
}

/** A range that ignores the rare spikes at a blink's edges. */
function padded(chart) {
  const [first, last] = chart.series[0].idxs ?? [0, 0];
  const stride = Math.ceil((last - first + 1) / 1000);
  const values = [];
  for (const column of chart.data.slice(1)) {
    for (let i = first; i <= last; i += stride) if (column[i] != null) values.push(column[i]);
  }
  if (!values.length) return [null, null];
  values.sort((a, b) => a - b);
  const [low, high] = [0.02, 0.98].map((share) => values[Math.floor(share * values.length)]);
  return uPlot.rangeNum(low, high, 0.25, true);
}

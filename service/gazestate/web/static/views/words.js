// Codes and numbers in plain words.

const REASONS = new Map(
  Object.entries({
    warming_up: ["Warming up", "Collecting enough signal to answer."],
    disconnected: ["No signal", "No samples are arriving."],
    eyes_lost: ["Eyes lost", "The person is looking away, or tracking is poor."],
    no_pupil: ["No pupil size", "This model needs pupil size, which the source does not give."],
    no_gaze: ["No gaze", "This model needs gaze, which the source does not give."],
    no_vergence: ["No vergence", "This model needs a separate gaze for each eye."],
    other_pupil_unit: ["Other unit", "This model was trained on pupil sizes in another unit."],
    light_change: ["Light changed", "The pupil moved too much for load. Waiting for it to settle."],
    rate_too_low: ["Too few samples", "Fewer than 15 samples arrive each second."],
    model_error: ["Model failed", "The daemon's log has the details."],
    offline: ["Unknown", "The daemon does not answer."],
  }),
);

const MEANINGS = new Map(
  Object.entries({
    "workload low": "Less effort than usual for this person.",
    "workload medium": "As usual for this person.",
    "workload high": "More effort than usual for this person.",
    "attention external": "Taking in what is in view.",
    "attention internal": "Turned to their own thoughts.",
  }),
);

const COLOURS = ["low", "high", "internal", "external", "good", "warn", "medium"];

export function sentence(code) {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}

/** A reason's title and explanation. */
export const reasonWords = (reason) => REASONS.get(reason) ?? [sentence(reason), ""];

export const meaning = (state, label) => MEANINGS.get(`${state} ${label}`) ?? "";

/** The name of a colour in base.css; a user's own labels take them in turn. */
export function labelColour(label, labels) {
  return COLOURS.includes(label) ? label : COLOURS[Math.max(labels.indexOf(label), 0) % 7];
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export function clock(seconds) {
  const whole = Math.floor(Math.max(seconds, 0));
  const two = (count) => String(count % 60).padStart(2, "0");
  const minutes = Math.floor(whole / 60);
  return `${minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${two(minutes)}`}:${two(whole)}`;
}

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function figure(value) {
  if (value == null) return "–";
  return Math.abs(value) >= 1000 ? value.toFixed(0) : String(Number(value.toPrecision(3)));
}

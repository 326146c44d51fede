// Codes and numbers in plain words.

/** By reason: a title, the cause, and what a person at the tracker can do about it. */
const REASONS = new Map(
  Object.entries({
    warming_up: ["Warming up", "Collecting enough signal to answer."],
    disconnected: ["No signal", "No samples are arriving.", "Check the tracker."],
    eyes_lost: [
      "Eyes lost",
      "The eyes are not seen.",
      "Face the screen, or check the distance, any glasses and the light.",
    ],
    no_pupil: ["No pupil size", "This needs pupil size, which the source does not give."],
    no_gaze: ["No gaze", "This needs gaze, which the source does not give."],
    no_vergence: ["No vergence", "This needs a separate gaze for each eye."],
    no_eyelids: [
      "No eyelids",
      "This needs how far the eyes are open, which Neon, some Tobiis and headsets give.",
    ],
    no_screen: [
      "No screen",
      "The gaze is not tied to a screen. If there is one, give --screen-mm and --distance-mm.",
    ],
    other_pupil_unit: ["Other unit", "This model was trained on pupil sizes in another unit."],
    light_change: ["Light changed", "The pupil moved too much for load. Waiting for it to settle."],
    rate_too_low: ["Too few samples", "There are fewer than 15 samples a second."],
    implausible_gaze: [
      "Implausible gaze",
      "No eye moves like this. Check the screen's size and distance.",
      "Then calibrate the tracker again.",
    ],
    noisy_gaze: [
      "Noisy gaze",
      "The tracker's jitter hides the eye movements.",
      "Check the distance, any glasses and sunlight.",
    ],
    no_model: ["No model", "The daemon does not serve this state."],
    model_error: ["Model failed", "The daemon's log has the details."],
    offline: ["Unknown", "The daemon does not answer. Check that it is running."],
  }),
);

const LACKS = ["no_pupil", "no_gaze", "no_vergence", "no_eyelids", "no_screen", "other_pupil_unit"];

const MEANINGS = new Map(
  Object.entries({
    "workload low": "Less loaded than usual for this person, over the last half minute.",
    "workload medium": "As loaded as usual for this person, over the last half minute.",
    "workload high": "More loaded than usual for this person, over the last half minute.",
    "effort low": "Easing off: these few seconds, against the last minute or two.",
    "effort medium": "Steady: these few seconds, against the last minute or two.",
    "effort high": "Working harder: these few seconds, against the last minute or two.",
    "attention external":
      "The eyes move as in a task on the screen. The mind may still be wandering.",
    "attention internal": "The eyes move as in a task done in the head, such as mental arithmetic.",
    "presence on_screen": "The gaze is on the screen.",
    "presence off_screen": "The eyes are seen, but look beside the screen.",
    "presence away": "The tracker has seen no eye for some seconds.",
    "drowsiness alert": "The lids seldom close slowly. This is no safety device.",
    "drowsiness drowsy": "The lids often close slowly. This is no safety device.",
  }),
);

const COLOURS = ["low", "high", "internal", "external", "good", "warn", "medium"];
const RULES_COLOURS = new Map(
  Object.entries({
    on_screen: "good",
    off_screen: "warn",
    away: "medium",
    alert: "low",
    drowsy: "high",
  }),
);

export function sentence(code) {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}

/** A reason's title and explanation. What was `recorded` is past any remedy at the tracker. */
export function reasonWords(reason, { recorded = false } = {}) {
  const [title, cause = "", remedy] = REASONS.get(reason) ?? [sentence(reason)];
  return [title, remedy && !recorded ? `${cause} ${remedy}` : cause];
}

/** Whether the reason is a signal that the source does not have, so that waiting is no use. */
export const isLack = (reason) => LACKS.includes(reason);

export const meaning = (state, label) => MEANINGS.get(`${state} ${label}`) ?? "";

/** The name of a colour in base.css; a user's own labels take them in turn. */
export function labelColour(label, labels) {
  if (COLOURS.includes(label)) return label;
  return RULES_COLOURS.get(label) ?? COLOURS[Math.max(labels.indexOf(label), 0) % COLOURS.length];
}

export const percent = (share) => `${Math.round(100 * share)}%`;

export const count = (number) => number.toLocaleString("en");

export const plural = (number, one, many = `${one}s`) =>
  `${count(number)} ${number === 1 ? one : many}`;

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

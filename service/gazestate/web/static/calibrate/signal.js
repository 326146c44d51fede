// Whether the tracker's signal is fit for a calibration or a check.

import { percent, reasonWords } from "../views/words.js";

const MIN_VALID_TO_START = 0.8;
// The calibration learns a reference of its own, so the daemon's need not be ready.
const HARMLESS = ["warming_up", "light_change"];

/** Why nothing could be measured now, as a reason's code; null if something could. */
export function lostReason({ state, status }) {
  if (!state || !status) return "offline";
  if (!status.source.connected) return "disconnected";
  const { label, forced } = state.states.presence ?? {};
  return (label === "away" && !forced) || state.quality.valid === 0 ? "eyes_lost" : null;
}

/** Why trials of this state would be lost now; null if they would not. */
export function unfitReason(daemon, name) {
  const lost = lostReason(daemon);
  if (lost) return lost;
  const { reason, forced } = daemon.state.states[name] ?? { reason: "no_model" };
  // A forced label hides the model's own reason, which the status still has.
  const ownReason = forced ? daemon.status.reasons[name] : reason;
  return HARMLESS.includes(ownReason) ? null : ownReason;
}

/**
 * What must hold before the start, as [passed, title, detail]: for a calibration of the state
 * `name`, or for a check, which is there to judge a poor signal.
 */
export function signalChecks(daemon, name) {
  if (!daemon.status || !daemon.state)
    return [[false, "No daemon", "This page reconnects when it is back."]];
  const { source } = daemon.status;
  if (!source.connected)
    return [[false, "No tracker", [source.last_error, source.remedy].filter(Boolean).join(" ")]];
  const tracker = [
    true,
    source.replay ? "Replay running" : "Tracker connected",
    `${source.device || source.name}, ${Math.round(source.rate_hz)} Hz`,
  ];
  const reason = name ? unfitReason(daemon, name) : lostReason(daemon);
  const unfit = reason && [false, ...reasonWords(reason)];
  if (!name) return [unfit || tracker];

  const { valid } = daemon.state.quality;
  const seen = valid >= MIN_VALID_TO_START;
  return [
    tracker,
    [
      seen,
      `Eyes seen ${percent(valid)} of the time`,
      !seen && `${percent(MIN_VALID_TO_START)} is needed. Adjust the seat or the tracker.`,
    ],
    unfit || [true, `Signal fit for ${name}`, ""],
  ];
}

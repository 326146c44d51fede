// What the daemon's pages share: the connection, the badges, and messages to the user.

import { connect } from "/client.js";
import { token, watchToken } from "./token.js";
import { $, el, fill } from "./views/dom.js";

const TOAST_MS = { good: 6000, bad: 20_000 }; // time to read a word of success, or a remedy

/** Hands every setting of the simulator back to its scenario. */
export const SCRIPTED_PERSON = {
  load: null,
  attention: null,
  luminance_cd_m2: null,
  absent: null,
  off_screen: null,
  point: null,
  region: null,
  drowsiness: null,
};

/** These pages may be on the experimenter's screen, so their brightness is never reported. */
export function follow(topics = []) {
  return connect({ url: location.origin, token, topics, luminance: false, attributes: false });
}

/** Shows the connection in the header, and asks for the token again if the daemon's changes. */
export function showConnection(daemon) {
  const update = () => {
    const { source, recording, profile } = daemon.status ?? {};
    const badges = [
      profile && ["profile", `Profile: ${profile}`],
      recording?.active && ["bad", "Recording"],
      source?.simulated && ["simulated", "Simulated"],
      source?.replay && ["replay", "Replay"],
      !source && ["warn", "Offline"],
      source?.connected === false && ["warn", source.problem === "ended" ? "Ended" : "No signal"],
      source?.connected && !source.simulated && !source.replay && ["good", "Live"],
    ];
    const badge = ([tone, text]) => el("span", { className: `badge ${tone}` }, text);
    fill($("#badges"), badges.filter(Boolean).map(badge));
  };
  daemon.on("status", update);
  daemon.on("connection", update);
  clearErrorOnRecovery(daemon);
  watchToken(daemon);
}

let toastTimer;

export function toast(text, tone = "good") {
  const close = el("button", { "aria-label": "Close this message", onclick: clearToast });
  $("#toast").className = `notice ${tone}`;
  $("#toast").replaceChildren(text, close);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(clearToast, TOAST_MS[tone] ?? TOAST_MS.bad);
}

/** Once the daemon, the samples or the eyes are back, an error from before no longer holds. */
function clearErrorOnRecovery(daemon) {
  let before = 0;
  const look = () => {
    const { source, reference } = daemon.status ?? {};
    const estimates = Object.values(daemon.state?.states ?? {});
    const seen = estimates.every(({ reason }) => reason !== "eyes_lost");
    const working = [source, source?.connected, seen, reference?.kind !== "none"];
    const now = [...working, false].findIndex((works) => !works);
    if (now > before && $("#toast").matches(".bad")) clearToast();
    before = now;
  };
  for (const type of ["status", "connection"]) daemon.on(type, look);
}

const clearToast = () => $("#toast").replaceChildren();

export class NoAnswer extends Error {
  message = "The daemon does not answer. Is it running?";
}

/** `fetch` reports a failed connection as a TypeError. */
export const explain = (error) => (error instanceof TypeError ? new NoAnswer() : error).message;

/**
 * An event handler that tells the user why it failed, or the text that it returns.
 * It takes no further event until it is done.
 */
export function action(handler) {
  let busy = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (event && busy) return;
    if (event) clearToast();
    busy = true;
    try {
      const outcome = await handler(event);
      if (typeof outcome === "string") toast(outcome);
    } catch (error) {
      toast(explain(error), "bad");
    } finally {
      busy = false;
    }
  };
}

// A double click or a held key presses once: the repeat would hit what the first press put there.
function ignoreRepeat(event) {
  const isRepeat = event.detail > 1 || (event.repeat && event.key === "Enter");
  if (!isRepeat || !event.target.closest?.("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", ignoreRepeat, { capture: true });
addEventListener("keydown", ignoreRepeat, { capture: true });

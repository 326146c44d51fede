// What the daemon's pages share: the connection, its token, the badges and messages to the user.

import { connect } from "/client.js";
import { $, el, fill } from "./views/dom.js";

const TOKEN_KEY = "gazestate-token";
const TOAST_MS = 6000;

/** Hands every setting of the simulator back to its scenario. */
export const SCRIPTED_PERSON = { load: null, attention: null, luminance_cd_m2: null, absent: null };

export const token = await obtainToken();

async function obtainToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) history.replaceState(null, "", location.pathname + location.search);
  let token = given ?? sessionStorage.getItem(TOKEN_KEY);
  while (await isRefused(token)) {
    if (token) $("#unlock-hint").textContent = "That token is wrong.";
    $("#unlock").showModal();
    await new Promise((closed) => $("#unlock").addEventListener("close", closed, { once: true }));
    token = $("#unlock input").value;
  }
  if (token) sessionStorage.setItem(TOKEN_KEY, token);
  return token;
}

async function isRefused(token) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  const response = await fetch("/v1/clock", { headers }).catch(() => null);
  return response?.status === 401;
}

/** These pages may be on the experimenter's screen, so their brightness is never reported. */
export function follow(topics = []) {
  return connect({ url: location.origin, token, topics, luminance: false, attributes: false });
}

export function showBadges(daemon) {
  const update = () => {
    const { source, recording, profile } = daemon.status ?? {};
    const badges = [
      source?.simulated && ["simulated", "Simulated"],
      profile && ["", `Profile: ${profile}`],
      recording?.active && ["bad", "Recording"],
      source?.connected ? ["good", "Live"] : ["warn", source ? "No signal" : "Offline"],
    ];
    const badge = ([tone, text]) => el("span", { className: `badge ${tone}` }, text);
    fill($("#badges"), badges.filter(Boolean).map(badge));
  };
  daemon.on("status", update);
  daemon.on("connection", update);
}

let toastTimer;

export function toast(text, tone = "good") {
  Object.assign($("#toast"), { textContent: text, className: `notice ${tone}` });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#toast").replaceChildren(), TOAST_MS);
}

export function explain(error) {
  return error instanceof TypeError ? "The daemon does not answer. Is it running?" : error.message;
}

/** An event handler that tells the user why it failed, or the text that it returns. */
export function action(handler) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    try {
      const outcome = await handler(event);
      if (typeof outcome === "string") toast(outcome);
    } catch (error) {
      toast(explain(error), "bad");
    }
  };
}

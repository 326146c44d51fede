// The daemon's token: from the address, from this tab's storage, or from the user.

import { $ } from "./views/dom.js";

const KEY = "gazestate-token";
const RECHECK_MS = 2000;

export let token = takeFromAddress() ?? sessionStorage.getItem(KEY);

// Where only the part after the # is new, a browser does not load the page again.
addEventListener("hashchange", () => {
  const given = takeFromAddress();
  if (!given) return;
  token = $("#unlock input").value = given;
  $("#unlock").close("connect");
});
await askWhileRefused();

/** A WebSocket is not told why it was refused, so a daemon with a new token looks like none. */
export async function watchToken(daemon) {
  for (;;) {
    await new Promise((later) => setTimeout(later, RECHECK_MS));
    if (daemon.connected) continue;
    await askWhileRefused();
    daemon.token = token;
  }
}

function takeFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) history.replaceState(null, "", location.pathname + location.search);
  return given;
}

async function askWhileRefused() {
  let hint = token
    ? "The token that this tab had is not the right one."
    : "It is kept in this tab only.";
  while (await isRefused()) {
    $("#unlock-hint").textContent = hint;
    $("#unlock form").reset();
    $("#unlock").returnValue = "";
    $("#unlock").showModal();
    await new Promise((closed) => $("#unlock").addEventListener("close", closed, { once: true }));
    if (!$("#unlock").returnValue) continue; // closed with Escape
    token = $("#unlock input").value.trim();
    hint = "That token is wrong.";
  }
  if (token) sessionStorage.setItem(KEY, token);
}

async function isRefused() {
  const headers = token ? { Authorization: `Bearer ${encodeURIComponent(token)}` } : {};
  const response = await fetch("/v1/clock", { headers }).catch(() => null);
  return response?.status === 401;
}

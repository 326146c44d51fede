// The first screen: the signal check and the saved profiles.

import { action } from "../page.js";
import { $, el, fill } from "../views/dom.js";
import { percent, reasonWords } from "../views/words.js";

const MIN_VALID = 0.8;
const MINUTES = { workload: { short: 5, full: 35 }, attention: { short: 6, full: 30 } };

export function bindSetup(daemon) {
  const { state } = $("#setup").elements;
  const update = () => {
    const checks = signalChecks(daemon, state.value);
    const item = ([passed, title, detail]) =>
      el(
        "li",
        { className: passed ? "good" : "warn" },
        el("b", null, title),
        el("span", { className: "muted" }, detail),
      );
    fill($("#checks"), checks.map(item));
    $("#start").disabled = !checks.every(([passed]) => passed);
    $("#simulated-note").hidden = !daemon.status?.source.simulated;
    for (const [form, minutes] of Object.entries(MINUTES[state.value]))
      fill($(`#${form}-minutes`), `about ${minutes} minutes`);
    $("#participant-field").hidden = state.value !== "workload";
  };
  daemon.on("state", update);
  $("#setup").oninput = update;
  update();

  let active;
  daemon.on("status", ({ profile }) => {
    if (profile !== active) listProfiles(daemon);
    active = profile;
  });
}

function signalChecks({ status, state: message }, name) {
  if (!status || !message) return [[false, "No daemon", "This page reconnects when it is back."]];
  const { source } = status;
  if (!source.connected)
    return [[false, "No tracker", [source.last_error, source.remedy].filter(Boolean).join(" ")]];
  const { valid } = message.quality;
  const { reason } = message.states[name] ?? { reason: "no_model" };
  // The calibration learns a reference of its own, so the daemon's need not be ready.
  const usable = !reason || reason === "warming_up";
  return [
    [
      true,
      "Tracker connected",
      `${source.device || source.name}, ${Math.round(source.rate_hz)} Hz`,
    ],
    [
      valid >= MIN_VALID,
      `Eyes seen ${percent(valid)} of the time`,
      valid >= MIN_VALID ? "" : `${percent(MIN_VALID)} is needed. Adjust the seat or the tracker.`,
    ],
    usable ? [true, `Signal fit for ${name}`, ""] : [false, ...reasonWords(reason)],
  ];
}

export async function listProfiles(daemon) {
  const change = (...request) => action(() => daemon.request(...request).then(show));
  const row = ({ name, states, active }) => {
    const remove = change("DELETE", `/v1/profiles/${encodeURIComponent(name)}`);
    return el(
      "li",
      { className: "row" },
      el(
        "span",
        { className: "name" },
        el("b", null, name),
        " ",
        el("span", { className: "muted" }, states.join(" and ")),
      ),
      active && el("span", { className: "badge good" }, "In use"),
      el(
        "button",
        { onclick: change("PUT", "/v1/profile", { name: active ? null : name }) },
        active ? "Stop using" : "Use",
      ),
      el(
        "button",
        {
          onclick: () => confirm(`Delete the profile “${name}”?`) && remove(),
          "aria-label": `Delete ${name}`,
        },
        "Delete",
      ),
    );
  };
  const show = (profiles) =>
    fill(
      $("#profiles"),
      profiles.length ? profiles.map(row) : el("li", { className: "muted" }, "None yet."),
    );
  await change("GET", "/v1/profiles")();
}

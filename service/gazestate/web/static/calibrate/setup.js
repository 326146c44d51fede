// The first screen: whether a run can start, and the saved profiles.

import { action } from "../page.js";
import { $, el, fill } from "../views/dom.js";
import { signalChecks } from "./signal.js";

const MINUTES = { workload: { short: 5, full: 35 }, attention: { short: 6, full: 30 } };

export function bindSetup(daemon) {
  const { state, participant, profile: nameField } = $("#setup").elements;
  const update = () => {
    showSignal($("#check-signal"), $("#check"), signalChecks(daemon));
    showSignal($("#checks"), $("#start"), signalChecks(daemon, state.value));
    $("#simulated-note").hidden = !daemon.status?.source.simulated;
    $("#replay-note").hidden = !daemon.status?.source.replay;
    for (const [form, minutes] of Object.entries(MINUTES[state.value]))
      fill($(`#${form}-minutes`), `about ${minutes} minutes`);
    // Were it only hidden, a wrong value in it would still hold the form back.
    $("#participant-field").hidden = participant.disabled = state.value !== "workload";
  };
  daemon.on("state", update);
  $("#setup").oninput = update;
  update();

  let active;
  daemon.on("status", ({ profile, session }) => {
    // Under one name, a study takes the calibration and the sitting for one person's.
    nameField.defaultValue = session.name ?? "";
    fill($("#participant"), session.name && `The result is kept for “${session.name}”.`);
    if (profile !== active) listProfiles(daemon);
    active = profile;
  });
  daemon.on("connection", () => (active = undefined));
}

function showSignal(list, startButton, checks) {
  const item = ([passed, title, detail]) =>
    el(
      "li",
      { className: passed ? "good" : "warn" },
      el("b", null, title),
      el("span", { className: "muted" }, detail),
    );
  fill(list, checks.map(item));
  startButton.disabled = !checks.every(([passed]) => passed);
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

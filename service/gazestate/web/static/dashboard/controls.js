// The sitting's controls. Whatever throws something away asks first.

import { action } from "../page.js";
import { $, el, fill } from "../views/dom.js";
import { duration } from "../views/words.js";
import { showRecording } from "./status.js";

const typedName = () => $("#new-person").elements.person.value.trim() || null;

export function bindControls(daemon) {
  const isFixed = () => daemon.status.reference.kind === "fixed";
  $("#new-reference").onclick = action(async () => {
    const lost = isFixed() ? "Release the fixed reference" : "Forget this person's reference";
    if (!confirm(`${lost}, and learn a new one? This cannot be undone.`)) return;
    await daemon.request("POST", "/v1/reference", {});
    return "Learning this person's reference afresh.";
  });
  $("#fix-reference").onclick = action(async () => {
    if (isFixed() && !confirm("Replace the fixed reference with the last minute?")) return;
    const fixed = await daemon.request("POST", "/v1/reference", { kind: "fixed", calm_s: 60 });
    return `The reference is now fixed to ${duration(fixed.valid_s)} of pupil from the last minute.`;
  });
  $("#new-person").onsubmit = action(async ({ target: form }) => {
    if (!confirm("Forget this person's reference, profile and history?")) return;
    const { session } = await daemon.beginSession(typedName());
    form.reset();
    return `Started a new participant${session.name ? `, ${session.name}` : ""}.`;
  });
  $("#mark").onsubmit = action(async ({ target: form }) => {
    await daemon.request("POST", "/v1/markers", { text: form.elements.text.value.trim() });
    form.reset();
  });
  bindRecording(daemon);
  bindProfile(daemon);
  daemon.on("connection", (connected) => {
    for (const controls of document.querySelectorAll("fieldset")) controls.disabled = !connected;
  });
}

function bindRecording(daemon) {
  // The answer to a click comes before the next status does.
  let active = false;
  const show = (recording) => {
    active = Boolean(recording?.active);
    fill($("#record"), active ? "Stop recording" : "Record");
    showRecording(recording);
  };
  // The daemon's first participant has no name yet, and may be given one for the file.
  const start = () =>
    daemon.request("POST", "/v1/recording", { name: daemon.status.session.name ?? typedName() });
  const stop = () => daemon.request("DELETE", "/v1/recording");
  $("#record").onclick = action(async () => show(await (active ? stop() : start())));
  daemon.on("status", ({ recording }) => show(recording));
  daemon.on("connection", (connected) => connected || show(null));
}

function bindProfile(daemon) {
  const select = $("#profile");
  let active;
  const refresh = async () => {
    const profiles = await daemon.request("GET", "/v1/profiles").catch(() => null);
    if (!profiles) return void (active = undefined);
    fill(
      select,
      el("option", { value: "" }, "None (pretrained)"),
      profiles.map(({ name }) => el("option", { value: name }, name)),
    );
    select.value = profiles.find(({ active }) => active)?.name ?? "";
  };
  daemon.on("status", ({ profile }) => {
    if (profile === active) return;
    active = profile;
    refresh();
  });
  addEventListener("focus", () => daemon.connected && refresh());
  select.onchange = action(() =>
    daemon.request("PUT", "/v1/profile", { name: select.value || null }).finally(refresh),
  );
}

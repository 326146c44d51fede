// Everything on the dashboard that changes the daemon.

import { action, SCRIPTED_PERSON } from "../page.js";
import { $, el, fill } from "../views/dom.js";
import { percent } from "../views/words.js";

export function bindControls(daemon) {
  bindSimulator(daemon);
  bindProfile(daemon);

  $("#new-reference").onclick = action(async () => {
    await daemon.request("POST", "/v1/reference", {});
    return "Learning this person's reference afresh.";
  });
  $("#fix-reference").onclick = action(async () => {
    await daemon.request("POST", "/v1/reference", { kind: "fixed", calm_s: 60 });
    return "The last minute is now the fixed reference.";
  });
  $("#new-person").onclick = action(async () => {
    if (!confirm("Forget this person's reference, profile and history?")) return;
    await daemon.request("POST", "/v1/session", {});
    return "Started a new participant.";
  });
  $("#record").onclick = action(async () => {
    const { active, path } = daemon.status?.recording ?? {};
    await daemon.request(active ? "DELETE" : "POST", "/v1/recording", active ? undefined : {});
    return active && `Saved ${path}`;
  });
  $("#mark").onsubmit = action(async ({ target: form }) => {
    await daemon.request("POST", "/v1/markers", { text: form.elements.text.value });
    form.reset();
  });
  daemon.on("status", ({ recording }) =>
    fill($("#record"), recording.active ? "Stop recording" : "Record"),
  );
}

function bindProfile(daemon) {
  const select = $("#profile");
  let active;
  const refresh = action(async () => {
    const names = (await daemon.request("GET", "/v1/profiles")).map(({ name }) => name);
    fill(
      select,
      el("option", { value: "" }, "None (pretrained)"),
      names.map((name) => el("option", { value: name }, name)),
    );
    select.value = active ?? "";
  });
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

function bindSimulator(daemon) {
  const form = $("#simulator");
  const { load, attention, light, absent } = form.elements;
  const luminance = () => Math.round(10 ** light.valueAsNumber);
  const changes = {
    load: () => ({ load: load.valueAsNumber }),
    attention: () => ({ attention: attention.value }),
    light: () => ({ luminance_cd_m2: luminance() }),
    absent: () => ({ absent: absent.value === "true" }),
  };
  const showValues = () => {
    $("#load-value").value = percent(load.valueAsNumber);
    $("#light-value").value = light.ariaValueText = `${luminance()} cd/m²`;
  };

  // Requests wait their turn, so that an older answer never undoes a newer choice.
  let queue = Promise.resolve();
  let edits = 0;
  form.oninput = ({ target }) => {
    edits += 1;
    showValues();
    const change = changes[target.name]();
    queue = queue.then(action(() => daemon.request("PATCH", "/v1/simulator", change)));
  };
  $("#release").onclick = action(async () => {
    await daemon.request("PATCH", "/v1/simulator", SCRIPTED_PERSON);
    return "The simulated person follows the scenario again.";
  });
  const readBack = async () => {
    const editsBefore = edits;
    await queue;
    const person = await daemon.request("GET", "/v1/simulator").catch(() => null);
    if (!person || edits !== editsBefore) return;
    load.value = person.load;
    attention.value = person.attention;
    light.value = Math.log10(person.luminance_cd_m2);
    absent.value = person.absent;
    showValues();
  };
  daemon.on("status", ({ source }) => {
    form.hidden = !source.simulated;
    if (source.simulated) readBack();
  });
}

// The simulated person's controls. Each shows whether it is held, or follows the scenario.

import { action, SCRIPTED_PERSON } from "../page.js";
import { $, el, fill } from "../views/dom.js";
import { percent } from "../views/words.js";

/** `regionNames` gives those that the person can be told to look at. */
export function bindSimulator(daemon, regionNames) {
  const form = $("#simulator");
  const { load, drowsiness, attention, absent, region, luminance_cd_m2: light } = form.elements;
  const luminance = () => Math.round(10 ** light.valueAsNumber);
  const changesBy = {
    load: () => ({ load: load.valueAsNumber }),
    drowsiness: () => ({ drowsiness: drowsiness.valueAsNumber }),
    attention: () => ({ attention: attention.value }),
    luminance_cd_m2: () => ({ luminance_cd_m2: luminance() }),
    absent: () => ({ absent: absent.value === "away", off_screen: absent.value === "aside" }),
    region: () => ({ region: region.value }),
  };
  const showValues = () => {
    $("#load-value").value = percent(load.valueAsNumber);
    $("#drowsiness-value").value = percent(drowsiness.valueAsNumber);
    $("#luminance_cd_m2-value").value = light.ariaValueText = `${luminance()} cd/m²`;
  };
  const show = (person) => {
    load.value = person.load;
    attention.value = person.attention;
    light.value = Math.log10(person.luminance_cd_m2);
    drowsiness.value = person.drowsiness;
    absent.value = person.absent ? "away" : person.off_screen ? "aside" : "here";
    const names = [...new Set(["", ...regionNames(), person.region])];
    fill(
      region,
      names.map((name) => el("option", { value: name }, name || "Anything")),
    );
    region.value = person.region;
    showValues();
    for (const badge of form.querySelectorAll("[data-held]"))
      badge.hidden = !person.held.includes(badge.dataset.held);
    fill($("#script"), person.held.length ? "Held by hand" : "Follows the scenario");
  };

  // Requests wait their turn, so that an older answer never undoes a newer choice.
  let queue = Promise.resolve();
  let edits = 0;
  const readBack = async () => {
    const editsBefore = edits;
    await queue;
    const person = await daemon.request("GET", "/v1/simulator").catch(() => null);
    if (person && edits === editsBefore) show(person);
  };
  const change = (changes) => {
    edits += 1;
    queue = queue.then(action(() => daemon.request("PATCH", "/v1/simulator", changes)));
    readBack();
  };
  const hold = ({ target: { name } }) => {
    showValues();
    change(changesBy[name]());
  };
  form.oninput = hold;
  // Choosing what the scenario has already chosen is no input, but is meant to hold it.
  form.onclick = (event) => event.target.type === "radio" && hold(event);
  $("#release").onclick = () => change(SCRIPTED_PERSON);
  daemon.on("status", ({ source }) => {
    form.hidden = !source.simulated;
    if (source.simulated) readBack();
  });
}

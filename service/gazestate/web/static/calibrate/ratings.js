// Tsang and Velazquez's Workload Profile: did the hard conditions feel harder?

import { $, el, fill, table } from "../views/dom.js";
import { WORKLOAD_CONDITIONS } from "./plan.js";
import { workload } from "./workload.js";

// Its auditory and speech dimensions do not apply to these tasks.
const DIMENSIONS = ["Perceiving", "Responding", "Spatial", "Verbal", "Visual", "Manual"];

/** Resolves with each condition's sum by its name, which is empty if the person skips. */
export function askRatings(daemon) {
  const rows = WORKLOAD_CONDITIONS.map((condition) => {
    const name = workload.name(condition);
    const input = (dimension) =>
      el("input", {
        type: "number",
        min: 0,
        max: 1,
        step: "any",
        required: true,
        "aria-label": `${name}: ${dimension}`,
      });
    return { condition, name, inputs: DIMENSIONS.map(input) };
  });
  $("#rating-table").replaceChildren(
    table(
      ["Condition", ...DIMENSIONS],
      rows.map(({ name, inputs }) => [name, ...inputs]),
    ),
  );
  const cells = rows.flatMap(({ inputs }) => inputs);
  // As in a spreadsheet, Enter moves on. Only the button submits.
  $("#rating-table").onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    (cells[cells.indexOf(event.target) + 1] ?? $("#ratings .primary")).focus();
  };
  return new Promise((resolve) => {
    $("#skip-ratings").onclick = () => resolve(new Map());
    $("#ratings").onsubmit = (event) => {
      event.preventDefault();
      const sums = new Map();
      for (const { condition, name, inputs } of rows) {
        const pairs = inputs.map(
          (input, index) => `${DIMENSIONS[index].toLowerCase()}=${input.valueAsNumber}`,
        );
        daemon.mark(`rating task=${condition.task} level=${condition.label} ${pairs.join(" ")}`);
        sums.set(
          name,
          inputs.reduce((sum, input) => sum + input.valueAsNumber, 0),
        );
      }
      resolve(sums);
    };
  });
}

export function showRatingCheck(sums) {
  const values = [...sums.values()]; // easy and hard by turns
  const agreeing = values.filter((sum, index) => index % 2 && sum > values[index - 1]).length;
  const doubt = agreeing < 3 ? " Where it did not, the model had little to learn from." : "";
  fill(
    $("#rating-check"),
    sums.size > 0 && `Hard felt harder than easy in ${agreeing} of 3 tasks.${doubt}`,
  );
}

// The dashboard's views, filled once from the data that a report carries.

import { $, facts, fill } from "./dom.js";
import { showFeatures, showImages, showMarkers, showModels } from "./panels.js";
import { Plot } from "./plot.js";
import { StateCard } from "./state-card.js";
import { Traces } from "./traces.js";
import { clock, percent } from "./words.js";

const report = JSON.parse($("#data").textContent);
const { samples, markers, moments, quality } = report;
const whole = [Math.min(samples.t[0] ?? 0, quality.t[0] ?? Infinity), report.end_s];
await document.fonts.load("11px Inter");

const cards = Object.entries(report.states).map(([name, history]) => {
  const card = new StateCard(name, report.models[name]?.labels ?? [], { zoom: true });
  $("#states").append(card.element);
  card.showShares(history.shares, history.mean_score);
  return [card, history];
});
const traces = new Traces({ zoom: true });
const validPlot = new Plot({
  description: "The share of valid samples over time",
  lines: [["valid", "good"]],
  height: 110,
  range: [0, 1],
  zoom: true,
});
$("#quality").append(validPlot.element);

function draw(during) {
  const view = { during, markers };
  for (const [card, history] of cards) card.drawHistory(history, view);
  traces.draw(samples, view);
  validPlot.draw([quality.t, quality.valid], view);
}

function drawChosen() {
  const spanS = Math.min(Number($("#span").value), whole[1] - whole[0]);
  const from = whole[0] + $("#position").value * (whole[1] - whole[0] - spanS);
  $("#position").hidden = spanS === whole[1] - whole[0];
  draw([from, from + spanS]);
}

function showMoment() {
  const { t, features, images } = moments[$("#moment").value];
  $("#moment-time").value = clock(t);
  showFeatures(features);
  showImages(images);
}

$("#span").oninput = $("#position").oninput = drawChosen;
Object.assign($("#moment"), {
  max: moments.length - 1,
  value: moments.length >> 1,
  oninput: showMoment,
});
fill(
  $("#summary"),
  facts({
    Length: clock(whole[1] - whole[0]),
    Samples: report.sample_count.toLocaleString("en"),
    Rate: `${Math.round(report.rate_hz)} Hz`,
    "Eyes seen": percent(report.valid),
    "Traces show": report.stride > 1 && `1 sample in ${report.stride}`,
    Markers:
      report.marker_count > markers.length &&
      `the first ${markers.length} of ${report.marker_count}`,
  }),
);
drawChosen();
showMoment();
showMarkers(markers);
showModels(report.models);

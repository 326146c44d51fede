// The dashboard's views of the data that a report carries. Plots and figures show one range of time.

import { $, el, facts, fill, table } from "./dom.js";
import { showModels } from "./models.js";
import { showFeatures, showImages, showMarkers } from "./panels.js";
import { Plot } from "./plot.js";
import { StateCard } from "./state-card.js";
import { Traces } from "./traces.js";
import { clock, duration, figure, isLack, labelColour, percent, sentence } from "./words.js";

const MIN_SPAN_S = 0.5;

const report = JSON.parse($("#data").textContent);
const { samples, markers, moments, quality, labels } = report;
const whole = [Math.min(samples.t[0] ?? 0, quality.t[0] ?? Infinity), report.end_s];
const wholeS = whole[1] - whole[0];
const pupil = samples.left_pupil.map((left, i) => mean([left, samples.right_pupil[i]]));
const seen = pupil.map(
  (size, i) => +((size ?? samples.left_x_deg[i] ?? samples.right_x_deg[i]) != null),
);
let [shown, zooming] = [whole, 0];
await document.fonts.load("11px Inter");

const cards = Object.entries(report.states).map(([name, history]) => {
  const model = report.models[name];
  const served = model?.bands?.labels ?? model?.labels ?? [];
  const card = new StateCard(name, served, { zoom: true, scored: model?.scored });
  $("#states").append(card.element);
  return [card, history];
});
const traces = new Traces({ zoom: true });
const validPlot = new Plot({
  description: "The share of valid samples over time",
  lines: [["valid", "good"]],
  height: 110,
  isShare: true,
  zoom: true,
});
$("#quality").append(validPlot.element);

function mean(values) {
  const known = values.filter((value) => value != null);
  return known.length ? known.reduce((sum, value) => sum + value) / known.length : null;
}

/** Those of `values` whose time in `t`, which rises, lies in the range. */
function within(t, values, [from, to]) {
  const place = (time) => {
    let [low, high] = [0, t.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (t[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return values.slice(place(from), place(to));
}

/** Each outcome's share of the time with samples, and the mean score. The whole is not thinned. */
function tally(history) {
  const isWhole = shown === whole;
  const outcomes = isWhole
    ? history.shares
    : within(history.t, history.outcome, shown).map(([label, reason]) => ({
        label,
        reason,
        share: 1,
      }));
  const sums = new Map();
  for (const { label, reason, share } of outcomes) {
    const key = JSON.stringify([label, reason]);
    if (reason !== "disconnected")
      sums.set(key, { label, reason, share: share + (sums.get(key)?.share ?? 0) });
  }
  const total = [...sums.values()].reduce((sum, { share }) => sum + share, 0);
  const shares = [...sums.values()].map((each) => ({ ...each, share: each.share / total }));
  // A signal that the file lacks explains more than the moments in which the eyes were lost too.
  const lacks = ({ reason }) => isLack(reason) && history.mean_score === null;
  shares.sort((a, b) => lacks(b) - lacks(a) || b.share - a.share);
  return [
    shares.length ? shares : [{ label: null, reason: "no_samples_here", share: 1 }],
    isWhole ? history.mean_score : mean(within(history.t, history.score, shown)),
  ];
}

function showSummary() {
  const isWhole = shown === whole;
  const here = within(samples.t, seen, shown);
  const count = isWhole ? report.sample_count : here.length * report.stride;
  fill(
    $("#summary"),
    facts({
      Length: clock(shown[1] - shown[0] + 1e-6),
      Samples: count.toLocaleString("en"),
      Rate: `${Math.round(report.rate_hz)} Hz`,
      "Eyes seen": count > 0 && percent(isWhole ? report.valid : mean(here)),
      "Traces show": report.stride > 1 && `1 sample in ${report.stride}`,
      Markers:
        report.marker_count > markers.length &&
        `the first ${markers.length} of ${report.marker_count}`,
    }),
  );
}

/** The chosen column over time, and the means under each of its labels. */
function showLabels() {
  const all = labels[$("#column").value];
  const names = [...new Set(all.map(({ label }) => label))].sort();
  const runs = all
    .map(({ from, to, label }) => [Math.max(from, shown[0]), Math.min(to, shown[1]), label])
    .filter(([from, to]) => from < to);
  const share = (seconds) => `${(100 * seconds) / (shown[1] - shown[0])}%`;
  const tone = (label) => `--tone: var(--${labelColour(label, names)})`;
  const stretch = ([from, to, label]) => {
    const style = `left: ${share(from - shown[0])}; width: ${share(to - from)}; ${tone(label)}`;
    return el("span", { style, title: label }, to - from > (shown[1] - shown[0]) / 25 && label);
  };
  fill($("#lane"), runs.map(stretch));

  const row = (name) => {
    const own = runs.filter(([, , label]) => label === name);
    const meanOf = (t, values) => mean(own.flatMap((run) => within(t, values, run)));
    const scores = cards.map(([, { t, score }]) => meanOf(t, score));
    return [
      [el("i", { className: "dot", style: tone(name) }), name],
      duration(own.reduce((sum, [from, to]) => sum + to - from, 0)),
      figure(meanOf(samples.t, pupil)),
      ...scores.map((score) => (score === null ? "–" : percent(score))),
    ];
  };
  const scoreHeadings = Object.keys(report.states).map((name) => `${sentence(name)} score`);
  const headings = ["Label", "Time", `Pupil, ${samples.pupil_unit ?? "none"}`, ...scoreHeadings];
  const present = names.filter((name) => runs.some(([, , label]) => label === name));
  fill($("#by-label"), table(headings, present.map(row)));
}

function show(from, spanS) {
  const isWhole = spanS >= wholeS;
  from = Math.min(Math.max(from, whole[0]), whole[1] - spanS);
  shown = isWhole ? whole : [from, from + spanS];
  $("#position").value = isWhole ? 0 : (from - whole[0]) / (wholeS - spanS);
  $("#position").hidden = $("#everything").hidden = isWhole;
  $("#range").value = isWhole ? "Drag across a plot to zoom" : shown.map(clock).join(" to ");

  const view = { during: shown, markers };
  for (const [card, history] of cards) {
    card.showShares(...tally(history));
    card.drawHistory(history, view);
  }
  traces.draw(samples, view);
  validPlot.draw([quality.t, quality.valid], view);
  showSummary();
  showMarkers(isWhole ? markers : markers.filter(({ t }) => shown[0] <= t && t <= shown[1]));
  if (!$("#labels").hidden) showLabels();
  const away = moments.map(({ t }) => Math.abs(t - (shown[0] + shown[1]) / 2));
  $("#moment").value = away.indexOf(Math.min(...away));
  showMoment();
}

function showEverything() {
  $("#span").value = "Infinity";
  show(whole[0], Infinity);
}

function showMoment() {
  const { t, features, images } = moments[$("#moment").value];
  $("#moment-time").value = clock(t);
  showFeatures(features);
  showImages(images);
}

$("#span").oninput = () => show(shown[0], Number($("#span").value));
$("#position").oninput = () => {
  const spanS = shown[1] - shown[0];
  show(whole[0] + $("#position").value * (wholeS - spanS), spanS);
};
$("#everything").onclick = showEverything;
document.addEventListener("dblclick", ({ target }) => target.closest(".plot") && showEverything());
document.addEventListener("keydown", ({ key }) => key === "Escape" && showEverything());
// Every plot reports the same drag, and must do so before its scale changes.
document.addEventListener("zoom", ({ detail: [from, to] }) => {
  $("#span").value = "dragged";
  cancelAnimationFrame(zooming);
  zooming = requestAnimationFrame(() => show(from, Math.max(to - from, MIN_SPAN_S)));
});
$("#column").oninput = showLabels;
Object.assign($("#moment"), { max: moments.length - 1, oninput: showMoment });

const columns = Object.keys(labels);
$("#labels").hidden = !columns.length;
$("#column").append(...columns.map((name) => el("option", { value: name }, name)));
$("#column").value = columns.find((name) => name in report.states) ?? columns[0];
showEverything();
showModels(report.models, Object.keys(report.states));

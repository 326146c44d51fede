// Markers, features and images.

import { $, el, fill } from "./dom.js";
import { featureWords, FIELDS, SETS } from "./feature-words.js";
import { clock, figure } from "./words.js";

// Blue through white to red, for -1 to 1.
const RAMP = [
  [33, 76, 160],
  [247, 247, 244],
  [190, 52, 36],
];

export function showMarkers(markers) {
  const item = ({ t, text }) => el("li", null, el("time", null, clock(t)), el("span", null, text));
  fill(
    $("#markers"),
    markers.length ? markers.map(item) : el("li", { className: "muted" }, "No markers."),
  );
}

let listedFeatures = null;

/** The list is built once and only its values change, so that its links can be clicked. */
export function showFeatures(features) {
  const keys = Object.keys(features ?? {});
  if (keys.join() !== listedFeatures) listFeatures(keys);
  listedFeatures = keys.join();
  for (const value of $("#features").querySelectorAll("[data-feature]"))
    fill(value, figure(features[value.dataset.feature]));
}

function listFeatures(keys) {
  const sets = Map.groupBy(keys, (key) => key.split(".")[0]);
  const row = (key) => {
    const [set, name] = key.split(".");
    const { meaning, unit, link } = featureWords(set, name) ?? {};
    const code = el("code", null, link ? el("a", { href: link, target: "_blank" }, name) : name);
    return el(
      "div",
      null,
      el("dt", null, meaning, code),
      el("dd", null, el("b", { "data-feature": key }), unit && ` ${unit}`),
    );
  };
  const section = ([set, keys]) => [
    el("h3", null, SETS[set]?.title ?? set, " ", el("code", { className: "muted" }, set)),
    el("p", { className: "muted small" }, SETS[set]?.about),
    el("dl", { className: "small" }, keys.map(row)),
  ];
  fill($("#features"), sets.size ? [...sets].map(section) : nothing("The features need a signal."));
}

const nothing = (words) => el("p", { className: "muted" }, words);

export function showImages(images) {
  if (!images) return fill($("#images"), nothing("The images need gaze."));
  const { names, size, pixels } = images;
  const tile = (name) =>
    el(
      "figure",
      null,
      el("canvas", { width: size, height: size, role: "img", "aria-label": name }),
      el("figcaption", null, name.slice(name.indexOf(" ") + 1)),
    );
  const field = ([code, names]) =>
    el(
      "section",
      null,
      el("h3", null, FIELDS[code][0], " ", el("code", { className: "muted" }, code)),
      el("p", { className: "muted small" }, FIELDS[code][1]),
      el("div", { className: "tiles" }, names.map(tile)),
    );
  fill($("#images"), [...Map.groupBy(names, (name) => name.split(" ")[0])].map(field));
  const levels = Uint8Array.from(atob(pixels), (character) => character.charCodeAt(0));
  $("#images")
    .querySelectorAll("canvas")
    .forEach((canvas, index) => {
      const image = new ImageData(size, size);
      levels
        .subarray(index * size ** 2, (index + 1) * size ** 2)
        .forEach((level, i) => image.data.set(ramp(level), 4 * i));
      canvas.getContext("2d").putImageData(image, 0, 0);
    });
}

function ramp(level) {
  const [middle, end] = [RAMP[1], RAMP[level < 128 ? 0 : 2]];
  const weight = Math.abs(level / 127.5 - 1);
  return [...middle.map((value, channel) => value + weight * (end[channel] - value)), 255];
}

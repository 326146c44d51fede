// How often each state is right, in a sentence, with all its figures and limits behind that.

import { $, el, fill, table } from "./dom.js";
import { percent, plural, sentence } from "./words.js";

/** By metric: its name, what it means, and what guessing among so many labels gives. */
const METRICS = new Map(
  Object.entries({
    "balanced accuracy": [
      "Right answers",
      "The share of test windows that got the right label, with each label counting alike.",
      (labels) => 1 / labels,
    ],
    auc: [
      "AUC of test windows",
      "How often a window with the label scores above one without it.",
      () => 0.5,
    ],
    "served auc": [
      "AUC as served",
      "The same for every second that an application gets, also while the task changes or there is no answer.",
      () => 0.5,
    ],
    "served lead": [
      "Lead",
      "The share of time that the label is served when it is true, less that when it is not.",
      () => 0,
    ],
    "calibration error": [
      "Calibration error",
      "How far the stated chances are from what happened.",
    ],
    answered: ["Answered", "The share of test windows that got any label."],
    "changes between labels a minute": [
      "Changes between labels a minute",
      "Those to and from no label are left out.",
    ],
    "changes a minute": ["Changes a minute", "How often an application sees the label change."],
  }),
);

const PROTOCOLS = new Map(
  Object.entries({
    "unseen people": "On people that it had never seen",
    "an unseen study": "On a study that it had never seen",
    "held-out trials": "On this person's trials that it had not seen",
  }),
);

/** The states that have no model file. */
const RULES = new Map(
  Object.entries({
    presence:
      "A rule, with nothing learnt: whether the eyes are seen, and whether the gaze lies on the " +
      "screen. It is as right as the tracker's calibration and the screen's given size.",
    drowsiness:
      "A rule, with nothing learnt: the share of time in slow closures of the lids. It was " +
      "checked on a face camera's lids, never on an eye tracker's, and is no safety device.",
  }),
);

export function showModels(cards, states) {
  const entry = (state) => {
    const card = Object.hasOwn(cards, state) && cards[state];
    const name = card && card.name !== state && el("span", { className: "badge" }, card.name);
    const heading = el("div", { className: "row" }, el("h3", null, sentence(state)), name);
    const body = card ? modelWords(card) : el("p", null, RULES.get(state));
    return el("article", { className: "model stack tight" }, heading, body);
  };
  fill($("#models"), states.map(entry));
}

function modelWords(card) {
  const tests = [...Map.groupBy(card.results, ({ protocol }) => protocol)];
  const verdicts = tests.flatMap(([protocol, results]) => verdict(card, protocol, results));
  const input = card.images
    ? `${card.images.kind} images`
    : plural(card.features.length, "feature");
  const source = ({ name, people, credit, licence }) =>
    [`${name}, ${plural(people, "person", "people")}`, credit, licence].filter(Boolean).join(" · ");
  const rest = [
    el(
      "p",
      { className: "muted small" },
      `${(card.bands ?? card).labels.join(", ")} · ${card.window_s} s window · ${input} · needs ${card.needs.join(", ") || "nothing"}`,
    ),
    tests.map(([protocol, results]) => resultsTable(card, protocol, results)),
    list("Trained on", card.training_data.map(source)),
    list("Limits", card.limits),
  ];
  return [
    el("p", { className: "muted" }, card.description),
    el(
      "p",
      { className: "verdict" },
      verdicts.join(" ") || "Its file does not say how often it is right.",
    ),
    el(
      "details",
      null,
      el("summary", { className: "small" }, "All figures, training data and limits"),
      el("div", { className: "stack tight" }, rest),
    ),
  ];
}

const protocolWords = (protocol) => PROTOCOLS.get(protocol) ?? `On ${protocol}`;

/** A sentence for all studies pooled, or else one for each. */
function verdict({ labels }, protocol, results) {
  const studies = Map.groupBy(results, ({ data }) => data);
  const named = studies.has("all") ? [["", studies.get("all")]] : [...studies];
  return named.flatMap(([study, own]) => {
    const value = (name) => own.find(({ metric }) => metric === name)?.value;
    const [accuracy, auc] = [value("balanced accuracy"), value("served auc") ?? value("auc")];
    const where = protocolWords(protocol) + (study && ` (${study})`);
    if (accuracy !== undefined) {
      const guess = percent(1 / labels.length);
      return `${where}, it was right about ${labels.join(" or ")} ${percent(accuracy)} of the time; guessing gives ${guess}.`;
    }
    if (auc === undefined) return [];
    return `${where}, it told which of two moments was which ${percent(auc)} of the time; guessing gives 50%.`;
  });
}

/** A row for each metric, and a column for each study. */
function resultsTable({ labels }, protocol, results) {
  const studies = [...new Set(results.map(({ data }) => data))];
  const note = (text) => text && el("small", { className: "muted" }, text);
  const cell = ({ value, interval } = {}) => [
    value?.toFixed(2) ?? "–",
    note(interval?.map((bound) => bound.toFixed(2)).join("–")),
  ];
  const row = ([metric, own]) => {
    const [name, meaning, guess] = METRICS.get(metric) ?? [sentence(metric)];
    const cells = studies.map((study) => cell(own.find(({ data }) => data === study)));
    return [[name, note(meaning)], ...cells, guess?.(labels.length).toFixed(2)];
  };
  const rows = [...Map.groupBy(results, ({ metric }) => metric)].map(row);
  const headings = [`${protocolWords(protocol)}, with 95% intervals`, ...studies, "Guessing"];
  return el("div", { className: "scroll small", tabIndex: 0 }, table(headings, rows));
}

function list(title, items) {
  const entries = items.map((text) => el("li", null, text));
  return items.length > 0 && [el("h3", null, title), el("ul", { className: "small" }, entries)];
}

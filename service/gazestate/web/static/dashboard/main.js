import { follow, showBadges } from "../page.js";
import { $ } from "../views/dom.js";
import { showFeatures, showImages, showMarkers, showModels } from "../views/panels.js";
import { StateCard } from "../views/state-card.js";
import { Traces } from "../views/traces.js";
import { bindControls } from "./controls.js";
import { History, SAMPLES_S, STATES_S } from "./history.js";
import { showStatus } from "./status.js";

await document.fonts.load("11px Inter");

const daemon = follow(["samples", "marker"]);
const traces = new Traces();
const cards = new Map();
let history = new History();
let known = {}; // the session and the models that the page shows
let frameRequested = false;

function redraw() {
  if (frameRequested) return;
  frameRequested = true;
  requestAnimationFrame(() => {
    frameRequested = false;
    const { t, markers, samples } = history;
    const ending = (endT, spanS) => ({
      markers,
      during: [Math.max(endT - spanS, 0), Math.max(endT, spanS)],
    });
    for (const [name, card] of cards) {
      card.showEstimate(daemon.state?.states[name] ?? { reason: "offline" }, daemon.state?.t);
      if (history.states.has(name))
        card.drawHistory(history.states.get(name), ending(t, Number($("#span").value)));
    }
    traces.draw(samples, ending(Math.max(t, samples.t.at(-1) ?? 0), SAMPLES_S));
    showMarkers(markers.toReversed());
  });
}

async function loadHistory() {
  const fresh = (history = new History());
  const meanwhile = [];
  const stopCollecting = daemon.on("state", (state) => state && meanwhile.push(state));
  const [states, markers] = await Promise.all([
    daemon.request("GET", `/v1/history?seconds=${STATES_S}`),
    daemon.request("GET", "/v1/markers"),
  ]).finally(stopCollecting);
  fresh.replaceStates([...states, ...meanwhile]);
  markers.forEach((marker) => fresh.addMarker(marker));
  redraw();
}

function showCards(models) {
  cards.forEach((card) => card.remove());
  cards.clear();
  for (const [name, { labels }] of Object.entries(models))
    cards.set(name, new StateCard(name, labels));
  $("#states").append(...[...cards.values()].map((card) => card.element));
}

/** Costly topics are computed only while their panel is open. */
function followWhileOpen(panel, topic, show) {
  let subscriber;
  panel.ontoggle = () => {
    subscriber?.close();
    if (!panel.open) return show(null);
    subscriber = follow([topic]);
    subscriber.on(topic, show);
    subscriber.on("connection", () => show(null));
  };
}

daemon.on("status", (status) => {
  const now = { session: status.session.number, models: JSON.stringify(status.models) };
  const tryAgain = () => (known = {});
  if (now.session !== known.session) loadHistory().catch(tryAgain);
  if (now.models !== known.models) {
    showCards(status.models);
    daemon.request("GET", "/v1/models").then(showModels, tryAgain);
  }
  known = now;
  showStatus(status);
  redraw();
});
daemon.on("connection", (connected) => {
  known = {};
  if (!connected) showStatus(null);
});
daemon.on("state", (state) => {
  if (state) history.addState(state);
  redraw();
});
daemon.on("samples", (samples) => {
  history.addSamples(samples);
  redraw();
});
daemon.on("marker", (marker) => {
  history.addMarker(marker);
  redraw();
});

$("#span").onchange = redraw;
followWhileOpen($("#features-panel"), "features", (message) =>
  showFeatures(message?.features ?? {}),
);
followWhileOpen($("#images-panel"), "images", showImages);
showBadges(daemon);
bindControls(daemon);

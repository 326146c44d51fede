import { follow, showConnection } from "../page.js";
import { $, fill } from "../views/dom.js";
import { showModels } from "../views/models.js";
import { showFeatures, showImages, showMarkers } from "../views/panels.js";
import { StateCard } from "../views/state-card.js";
import { Traces } from "../views/traces.js";
import { bindControls } from "./controls.js";
import { History, SAMPLES_S, STATES_S } from "./history.js";
import { LightCard } from "./light.js";
import { ScreenCard } from "./screen.js";
import { bindSimulator } from "./simulator.js";
import { showSitting, showStatus } from "./status.js";

const STALE_MS = 3000;

await document.fonts.load("11px Inter");

const daemon = follow(["samples", "marker"]);
const traces = new Traces();
const light = new LightCard();
const screenCard = new ScreenCard(daemon);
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
    const { state, status } = daemon;
    for (const [name, card] of cards) {
      const windowS = status?.models[name]?.window_s;
      card.showEstimate(state?.states[name] ?? { reason: "offline" }, {
        t: state?.t,
        readyInS: windowS && (status.reference.warm_up_s || windowS),
        recorded: status?.source.replay,
      });
      if (history.states.has(name))
        card.drawHistory(history.states.get(name), ending(t, Number($("#span").value)));
    }
    fill(
      $("#overview"),
      [...cards.values()].map((card) => card.overview()),
    );
    showSitting(
      status,
      [...cards.values()].some((card) => card.lack === "no_pupil"),
    );
    const lastSeconds = ending(Math.max(t, samples.t.at(-1) ?? 0), SAMPLES_S);
    traces.draw(samples, lastSeconds);
    light.draw(history.light, lastSeconds);
    light.showSource(state?.light, status);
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

function showCards({ states, models }) {
  cards.forEach((card) => card.remove());
  cards.clear();
  for (const [name, { labels }] of Object.entries(states)) {
    const { scored, edges, dwell_s: dwellS } = models[name] ?? {};
    const card = new StateCard(name, labels, { scored, edges, dwellS });
    card.element.classList.toggle("explained", name in models);
    cards.set(name, card);
    $("#screen").before(card.element);
  }
}

/** Costly topics are computed only while their panel is open, and shown only while they last. */
function followWhileOpen(panel, topic, show) {
  let subscriber, staleTimer, session;
  const clear = () => show(null);
  const restart = () => {
    subscriber?.close();
    clear();
    if (!panel.open || !daemon.connected) return;
    subscriber = follow([topic]);
    subscriber.on(topic, (message) => {
      if (!daemon.status?.source.connected) return clear();
      show(message);
      clearTimeout(staleTimer);
      staleTimer = setTimeout(clear, STALE_MS + 1000 * daemon.status.hop_s);
    });
  };
  panel.ontoggle = restart;
  daemon.on("connection", restart);
  daemon.on("status", (status) => {
    if (status.session.number !== session || !status.source.connected) clear();
    session = status.session.number;
  });
}

daemon.on("status", (status) => {
  const now = {
    session: status.session.number,
    models: JSON.stringify([status.states, status.models]),
  };
  const tryAgain = () => (known = {});
  if (now.session !== known.session) loadHistory().catch(tryAgain);
  if (now.models !== known.models) {
    showCards(status);
    const states = Object.keys(status.states);
    daemon.request("GET", "/v1/models").then((models) => showModels(models, states), tryAgain);
  }
  known = now;
  showStatus(status);
  redraw();
});
daemon.on("connection", (connected) => {
  known = {};
  if (!connected) showStatus(null);
  redraw();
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
followWhileOpen($("#features-panel"), "features", (message) => showFeatures(message?.features));
followWhileOpen($("#images-panel"), "images", showImages);
showConnection(daemon);
bindControls(daemon);
bindSimulator(daemon, () => screenCard.names);

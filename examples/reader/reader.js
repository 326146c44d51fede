// To host this page yourself, put the daemon's address here, such as "http://127.0.0.1:8765".
const DAEMON = location.origin;

const TOKEN_KEY = "gazestate-token";
const ADAPT_KEY = "gazestate-reader-adapts";
const RETRY_MS = 1000;
const NOTIFY_EVERY_MS = 5000;
const LONGEST_GLANCE_S = 3;
const SHOWN_STATES = ["workload", "effort", "attention", "presence"];
const NEWS = [
  "A comment was added to your draft.",
  "The nightly build has finished.",
  "Lunch is at half past twelve.",
  "Three files were shared with you.",
  "Tomorrow's meeting has moved to ten.",
];

const $ = (selector) => document.querySelector(selector);
const NO_DAEMON = `No daemon answers at ${DAEMON}, or it does not allow this page.`;

let gaze; // until the daemon has answered, this is a page like any other

function label(state) {
  return gaze && $("#adapt").checked ? gaze.label(state) : "unknown";
}

$("#adapt").checked = localStorage.getItem(ADAPT_KEY) !== "false";

// Notifications wait through a load. They also let a moment of effort pass, but say nothing of it:
// a calm pupil has such moments all the time. Simplifying the text takes no script; see reader.css.

const waiting = [];
let sent = 0;

function deliver() {
  const isLoaded = label("workload") === "high";
  if (!isLoaded && label("effort") !== "high") {
    const item = (text) => Object.assign(document.createElement("li"), { textContent: text });
    $("#notifications").prepend(...waiting.splice(0).reverse().map(item));
  }
  const isPaused = isLoaded && waiting.length > 0;
  show($("#held"), isPaused ? `Paused while you work: ${waiting.length} waiting` : "");
}

function notify() {
  waiting.push(NEWS[sent++ % NEWS.length]);
  deliver();
}

setInterval(notify, NOTIFY_EVERY_MS);
notify();
$("#clear").onclick = () => $("#notifications").replaceChildren();

// Mark the paragraph at which attention left, inward or away, and offer it when it is back.
// Each paragraph has `data-gaze-region`, and so gets `data-gazed` while it is looked at.

let lastRead = null;
let isGone = false;

function keepPlace({ t, states: { attention, presence } }) {
  // The label comes some seconds late. By then its score has risen, and the gaze has strayed.
  const isStraying = attention?.score > 0.5 && !attention.forced;
  if (gaze.place !== "known") lastRead = null;
  else if (!isStraying || !lastRead) lastRead = $("[data-gazed]") ?? lastRead;

  const looksAside = label("presence") === "off_screen" && t - presence.since >= LONGEST_GLANCE_S;
  const hasLeft = label("attention") === "internal" || label("presence") === "away" || looksAside;
  const isBack =
    !hasLeft && (label("attention") === "external" || label("presence") === "on_screen");
  if (hasLeft && !isGone) markPlace();
  if (hasLeft || isBack) isGone = hasLeft;
  $("#offer").hidden = isGone || !$(".drifted");
}

function markPlace() {
  forgetPlace();
  // Where the gaze cannot tell the paragraph, how far the page is scrolled must do.
  const paragraphs = [...document.querySelectorAll("[data-gaze-region]")];
  const inView = paragraphs.find((p) => p.getBoundingClientRect().bottom > innerHeight / 3);
  const place = lastRead ?? inView ?? paragraphs.at(-1);
  place.classList.add("drifted");
  $("#go-back").textContent = lastRead ? "Go back to that paragraph" : "Go back to about there";
  gaze.mark("reader drifted");
}

function forgetPlace() {
  $(".drifted")?.classList.remove("drifted");
  $("#offer").hidden = true;
}

$("#dismiss").onclick = forgetPlace;

$("#go-back").onclick = () => {
  const place = Object.assign($(".drifted"), { tabIndex: -1 });
  forgetPlace();
  place.focus({ preventScroll: true });
  place.scrollIntoView({ block: "center" });
};

$("#adapt").onchange = () => {
  localStorage.setItem(ADAPT_KEY, $("#adapt").checked);
  deliver();
  forgetPlace();
};

// The daemon.

async function loadClient() {
  // A browser remembers an import that failed, so each attempt has an address of its own.
  for (let attempt = 1; ; attempt++) {
    const client = await import(`${DAEMON}/client.js?attempt=${attempt}`).catch(() => null);
    if (client) return client;
    show($("#status"), NO_DAEMON);
    await new Promise((resume) => setTimeout(resume, RETRY_MS));
  }
}

$("#home").href = DAEMON;
gaze = (await loadClient()).connect({ token: sessionStorage.getItem(TOKEN_KEY) });

gaze.on("state", (state) => {
  deliver();
  if (state) keepPlace(state);
  else forgetPlace();
  show($("#status"), state ? statusWords(state) : NO_DAEMON);
});

function statusWords({ states }) {
  const words = SHOWN_STATES.filter((name) => name in states).map((name) => {
    const known = gaze.label(name) !== "unknown";
    return `${name}: ${known ? gaze.label(name) : states[name].reason}`;
  });
  if (gaze.place && gaze.place !== "known") words.push(`paragraphs: ${gaze.place}`);
  return words.join(" · ").replaceAll("_", " ");
}

// A browser does not tell why a WebSocket was refused, but it does for a request.
setInterval(async () => {
  if (gaze.connected) return;
  const answer = await gaze.request("GET", "/v1/clock").catch((error) => error);
  if (gaze.connected) return;
  const locked = answer.status === 401;
  const ask = gaze.token ? "That token is wrong." : "This daemon needs its token.";
  $("#unlock").hidden = !locked;
  show($("#status"), locked ? ask : answer instanceof Error ? NO_DAEMON : "Connecting");
}, RETRY_MS);

gaze.on("connection", () => ($("#unlock").hidden = $("#simulator").hidden = true));

$("#unlock").onsubmit = (event) => {
  event.preventDefault();
  gaze.token = event.target.token.value;
  sessionStorage.setItem(TOKEN_KEY, gaze.token);
  event.target.reset();
};

// Only for the demo: its switches show what the simulated person does, whoever set that.

let requests = Promise.resolve();
let clicks = 0;

function askSimulator(method, changes) {
  const before = clicks;
  const ask = async () => {
    const person = await gaze.request(method, "/v1/simulator", changes);
    if (clicks !== before) return; // the answer to that click is still to come
    $("#simulator").busy.checked = person.load >= 0.5;
    $("#simulator").inward.checked = person.attention === "internal";
    $("#simulator").aside.checked = person.off_screen;
    $("#simulator").hidden = false;
  };
  requests = requests.then(ask).catch(() => ($("#simulator").hidden = true));
}

gaze.on("status", ({ source }) => source.simulated && askSimulator("GET"));

$("#simulator").onchange = ({ target: { name, checked } }) => {
  clicks++;
  const changes = {
    busy: { load: Number(checked) },
    inward: { attention: checked ? "internal" : "external" },
    aside: { off_screen: checked },
  };
  askSimulator("PATCH", changes[name]);
};

// A screen reader reads a status aloud each time that it is written.
function show(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// To host this page yourself, put the daemon's address here, such as "http://127.0.0.1:8765".
const DAEMON = location.origin;

const NOTIFY_EVERY_MS = 5000;
const NEWS = [
  "A comment was added to your draft.",
  "The nightly build has finished.",
  "Lunch is at half past twelve.",
  "Three files were shared with you.",
  "Tomorrow's meeting has moved to ten.",
];

const { connect } = await import(`${DAEMON}/client.js`);
const gaze = connect({ url: DAEMON, token: sessionStorage.getItem("gazestate-token") });
const $ = (selector) => document.querySelector(selector);

// Workload: notifications wait. Simplifying the text takes no script; see reader.css.

const waiting = [];
let sent = 0;

function deliver() {
  const busy = gaze.label("workload") === "high";
  for (const text of busy ? [] : waiting.splice(0)) {
    $("#notifications").prepend(Object.assign(document.createElement("li"), { textContent: text }));
    $("#notifications").children[5]?.remove();
  }
  $("#held").textContent = busy ? `Paused while you work: ${waiting.length} waiting` : "";
}

function notify() {
  waiting.push(NEWS[sent++ % NEWS.length]);
  deliver();
}

gaze.onChange("workload", deliver);
setInterval(notify, NOTIFY_EVERY_MS);
notify();

// Attention: mark the place where it turned inward, and offer it when it is back.

gaze.onChange("attention", (label) => {
  if (label === "internal" && !$(".drifted")) {
    const paragraphs = [...document.querySelectorAll("article p")];
    const reading = paragraphs.find((p) => p.getBoundingClientRect().bottom > innerHeight / 3);
    (reading ?? paragraphs.at(-1)).classList.add("drifted");
    gaze.mark("reader drifted");
  }
  $("#offer").hidden = label !== "external" || !$(".drifted");
});

$("#dismiss").onclick = () => {
  $(".drifted").classList.remove("drifted");
  $("#offer").hidden = true;
};

$("#go-back").onclick = () => {
  const place = Object.assign($(".drifted"), { tabIndex: -1 });
  $("#dismiss").click();
  place.focus({ preventScroll: true });
  place.scrollIntoView({ block: "center" });
};

// The bar at the top.

$("#home").href = DAEMON;

gaze.on("state", (state) => {
  const words = (name) => {
    const reason = state?.states[name]?.reason ?? "no daemon";
    return gaze.label(name) === "unknown" ? reason.replaceAll("_", " ") : gaze.label(name);
  };
  const text = `Workload: ${words("workload")} · Attention: ${words("attention")}`;
  if ($("#status").textContent !== text) $("#status").textContent = text;
});

gaze.on("status", ({ source }) => ($("#simulator").hidden = !source.simulated));

$("#simulator").onchange = ({ target: { name, checked } }) => {
  const person =
    name === "busy" ? { load: Number(checked) } : { attention: checked ? "internal" : "external" };
  gaze.request("PATCH", "/v1/simulator", person);
};

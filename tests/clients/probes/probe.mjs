// Works the JavaScript client by the commands that tests/clients/remote.py lists.

import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { connect } from "../../../service/gazestate/web/static/client/client.js";

const gaze = connect({ url: process.env.GAZESTATE_URL, token: process.env.GAZESTATE_TOKEN });
let oldestS = 0;
let error = null;
let entered = 0;

function note() {
  const now = Date.now() / 1000;
  oldestS = Math.max(oldestS, now - (gaze.state?.unix ?? now));
}

const polling = setInterval(note, 1);
gaze.on("state", note);
gaze.on("error", ({ detail }) => (error = detail));
gaze.on("region", ({ event }) => (entered += event === "enter"));

const commands = {
  look() {},
  mark: (text) => void gaze.mark(text),
  mark_earlier(seconds) {
    const now = performance.now();
    gaze.mark("now", now);
    gaze.mark("earlier", now - 1000 * seconds);
  },
  light: (value) => gaze.reportLuminance(value === "none" ? null : Number(value)),
  regions: (json) => gaze.setRegions(JSON.parse(json)),
  session(words) {
    const [name, group] = words.split(" ");
    return gaze.beginSession(name, { group });
  },
  push(path) {
    const [names, ...rows] = readFileSync(path, "utf8")
      .trim()
      .split("\n")
      .map((r) => r.split(","));
    for (const row of rows) {
      gaze.push(Object.fromEntries(names.map((name, i) => [name, row[i] || null])));
    }
  },
  sleep(seconds) {
    const awake = Date.now;
    Date.now = () => awake() + 1000 * seconds;
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [command, ...words] = line.split(" ");
  await commands[command](words.join(" "));
  const label = (name) => (gaze.label(name) === "unknown" ? null : gaze.label(name));
  const seen = {
    t: gaze.state?.t ?? null,
    light: gaze.state?.light ?? "unknown",
    workload: label("workload"),
    effort: label("effort"),
    attention: label("attention"),
    presence: label("presence"),
    drowsiness: label("drowsiness"),
    x: gaze.state?.gaze?.x ?? null,
    region: gaze.region,
    entered,
    oldest_s: oldestS,
    error,
    dropped_samples: gaze.droppedSamples,
  };
  console.log(JSON.stringify(seen));
}
clearInterval(polling);
gaze.close();

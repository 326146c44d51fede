// The screen with the gaze and every application's regions, and what was learnt of each region.

import { $, el, fill, table } from "../views/dom.js";
import { count, duration, percent, reasonWords, sentence } from "../views/words.js";

const BESIDE = 0.04; // how far past the screen's edge a gaze beside it is drawn

export class ScreenCard {
  /** The names of the regions that are on the screen now. */
  names = [];
  #regions = [];
  #gaze = null;
  #reason = "offline";
  #source = null;

  constructor(daemon) {
    daemon.on("state", (state) => {
      this.#gaze = state?.gaze ?? null;
      this.#reason = state ? state.gaze_reason : "offline";
      this.#draw();
    });
    daemon.on("status", async ({ source }) => {
      this.#source = source;
      const answer = await daemon.request("GET", "/v1/regions").catch(() => null);
      this.#setRegions(answer?.regions ?? {});
    });
    daemon.on("connection", () => this.#setRegions({}));
    $("#regions-panel").ontoggle = () => this.#showTable();
  }

  #setRegions(regions) {
    this.#regions = Object.entries(regions).map(([name, region]) => ({ ...region, name }));
    this.names = this.#regions.filter(({ rectangle }) => rectangle).map(({ name }) => name);
    this.#draw();
    this.#showTable();
  }

  #draw() {
    const [gaze, source] = [this.#gaze, this.#source];
    const lacksScreen = source?.samples > 0 && !source.screen;
    $("#screen").classList.toggle("lacking", lacksScreen);
    const [widthMm, heightMm] = source?.screen?.size_mm ?? [16, 9];
    $("#screen-view").style.setProperty("--shape", widthMm / heightMm);

    const box = ({ name, rectangle: [left, top, width, height] }) => {
      const style = cssShares({ left, top, width, height });
      return el(
        "span",
        { style, title: name, className: name === gaze?.region ? "gazed" : "" },
        name,
      );
    };
    fill($("#screen-regions"), this.#regions.filter(({ rectangle }) => rectangle).map(box));
    const nearScreen = (share) => Math.min(Math.max(share, -BESIDE), 1 + BESIDE);
    $("#screen-gaze").hidden = !gaze;
    if (gaze)
      $("#screen-gaze").style = cssShares({ left: nearScreen(gaze.x), top: nearScreen(gaze.y) });
    fill($("#screen-words"), this.#words(lacksScreen));
  }

  #words(lacksScreen) {
    const gaze = this.#gaze;
    if (lacksScreen && this.#reason !== "no_gaze") return reasonWords("no_screen")[1];
    if (!gaze) return this.#reason && reasonWords(this.#reason, { recorded: true })[1];
    if (gaze.region !== null) return ["Looking at ", el("b", null, gaze.region)];
    if (![gaze.x, gaze.y].every((share) => share >= 0 && share <= 1))
      return "Looking beside the screen.";
    return this.names.length ? "Looking at no region." : "No application has named a region.";
  }

  #showTable() {
    if (!$("#regions-panel").open) return;
    const states = [...new Set(this.#regions.flatMap(({ scores }) => Object.keys(scores)))];
    const row = ({ name, dwell_s: dwellS, visits, scores }) => [
      name,
      duration(dwellS),
      count(visits),
      ...states.map((state) => (scores[state] == null ? "–" : percent(scores[state]))),
    ];
    const rows = this.#regions.toSorted((a, b) => b.dwell_s - a.dwell_s).map(row);
    const none = el("p", { className: "muted" }, "No application has named a region.");
    fill(
      $("#regions"),
      rows.length ? table(["Region", "Dwell", "Visits", ...states.map(sentence)], rows) : none,
    );
  }
}

const cssShares = (shares) =>
  Object.entries(shares)
    .map(([property, share]) => `${property}: ${100 * share}%`)
    .join(";");

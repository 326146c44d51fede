// The tracking task: a path scrolls down, and the person keeps a cursor on it.

import { el } from "../views/dom.js";
import { nowMs } from "./stage.js";

const WIDTH = 720;
const HEIGHT = 400;
const CURSOR_Y = 300;
const HALF_WIDTH = 30;
const SCROLL_PX_S = 110;
const ARROW_PX_S = 520;
// Two waves each, as [amplitude, wavelength] in pixels.
const CURVES = {
  low: [
    [70, 900],
    [20, 530],
  ],
  high: [
    [185, 470],
    [70, 215],
  ],
};

export class Tracking {
  element = el("canvas", {
    width: 2 * WIDTH,
    height: 2 * HEIGHT,
    role: "img",
    "aria-label": "The path",
  });
  #waves;
  #cursorX;
  #scrolled = 0;

  constructor(label) {
    this.#waves = CURVES[label].map((wave) => [...wave, 2 * Math.PI * Math.random()]);
    this.#cursorX = this.#pathX(CURSOR_Y);
    this.#draw();
  }

  /** Follow the mouse, also while the path stands still. */
  listen(signal) {
    const onMove = ({ clientX }) => {
      const { left, width } = this.element.getBoundingClientRect();
      this.#moveTo(((clientX - left) / width) * WIDTH);
    };
    addEventListener("pointermove", onMove, { signal });
  }

  /** Scroll until `signal` aborts, adding the time on the path and in all to `tally`. */
  run(tally, signal) {
    const held = new Set();
    addEventListener("keydown", ({ key }) => held.add(key), { signal });
    addEventListener("keyup", ({ key }) => held.delete(key), { signal });
    let lastMs = nowMs();
    const frame = () => {
      if (signal.aborted) return;
      const stepS = (nowMs() - lastMs) / 1000;
      lastMs += 1000 * stepS;
      this.#scrolled += SCROLL_PX_S * stepS;
      this.#moveTo(
        this.#cursorX + ARROW_PX_S * stepS * (held.has("ArrowRight") - held.has("ArrowLeft")),
      );
      tally.tracked_s += stepS;
      if (Math.abs(this.#cursorX - this.#pathX(CURSOR_Y)) <= HALF_WIDTH) tally.on_path_s += stepS;
      requestAnimationFrame(frame);
    };
    requestAnimationFrame(frame);
  }

  #moveTo(x) {
    this.#cursorX = Math.min(Math.max(x, 0), WIDTH);
    this.#draw();
  }

  #pathX(y) {
    const swing = ([amplitude, wavelength, phase]) =>
      amplitude * Math.sin((2 * Math.PI * (y - this.#scrolled)) / wavelength + phase);
    return this.#waves.reduce((x, wave) => x + swing(wave), WIDTH / 2);
  }

  #draw() {
    const context = this.element.getContext("2d");
    context.reset();
    context.scale(2, 2);
    // Equally wide in every row: however it curves, the path gives the same light.
    context.beginPath();
    for (let y = 0; y <= HEIGHT; y += 2) context.lineTo(this.#pathX(y) - HALF_WIDTH, y);
    for (let y = HEIGHT; y >= 0; y -= 2) context.lineTo(this.#pathX(y) + HALF_WIDTH, y);
    context.fillStyle = "#5580b8";
    context.fill();
    context.beginPath();
    context.arc(this.#cursorX, CURSOR_Y, 7, 0, 2 * Math.PI);
    context.fillStyle = "#15181e";
    context.fill();
  }
}

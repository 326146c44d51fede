// The grey screen on which the tasks run, and the time that they run by.

import { $, el, fill } from "../views/dom.js";

// For a rehearsal against `gazestate demo --speed N`.
const SPEED = Number(new URLSearchParams(location.search).get("speed")) || 1;
const REFOCUS_MS = 250; // a window may lose the focus for a moment as it fills the screen

/** Of the stage's backgrounds in calibrate.css, in linear light. */
export const LUMINANCES = { dark: 0, grey: 0.328, bright: 1 };

export const nowMs = () => SPEED * performance.now();

export class Stage {
  #ending = new AbortController();
  #pausing;
  /** Aborted by `end`, for good. */
  lifetime = this.#ending.signal;
  /** Also aborted by a pause, with an AbortError; `resume` gives a fresh one. */
  signal;
  #filling; // the last request for the full screen

  constructor() {
    this.resume();
    this.setShade("grey");
    $("#stage").showModal();
    const signal = this.lifetime;
    const pause = (event) => {
      event.preventDefault();
      this.interrupt();
    };
    addEventListener("keydown", (event) => event.key === "Escape" && pause(event), { signal });
    addEventListener("visibilitychange", (event) => document.hidden && pause(event), { signal });
    let unfocused;
    const onBlur = () => {
      unfocused = setTimeout(
        () => this.interrupt("Another window has taken the keys."),
        REFOCUS_MS,
      );
    };
    addEventListener("blur", onBlur, { signal });
    addEventListener("focus", () => clearTimeout(unfocused), { signal });
    $("#stage").addEventListener("cancel", pause, { signal });
    // In full screen, the browser keeps Escape for itself.
    addEventListener("fullscreenchange", (event) => document.fullscreenElement || pause(event), {
      signal,
    });
  }

  interrupt(cause = "") {
    this.#pausing.abort(new DOMException(cause, "AbortError"));
  }

  resume() {
    this.#pausing = new AbortController();
    this.signal = AbortSignal.any([this.lifetime, this.#pausing.signal]);
  }

  /** Whatever is being waited for rejects with `error`. */
  end(error) {
    this.#ending.abort(error);
  }

  close() {
    this.end();
    $("#stage").close();
    if (document.fullscreenElement) document.exitFullscreen();
  }

  show(...children) {
    $("#scene").replaceChildren(...children);
    $("#scene").focus();
  }

  setShade(shade) {
    $("#stage").dataset.shade = shade;
  }

  async fillsScreen() {
    await this.#filling;
    // F11 and kiosk mode fill it unannounced.
    return Boolean(document.fullscreenElement) || matchMedia("(display-mode: fullscreen)").matches;
  }

  showProgress(text) {
    fill($("#progress"), text);
  }

  showRecording(path) {
    fill($("#recording-to"), path && `Recording to ${path}`);
  }

  /** While there are `words`, the slide shows them and its first choice cannot be taken. */
  showObstacle(words) {
    const first = $("#scene button");
    const freed = first.disabled && !words;
    first.disabled = Boolean(words);
    fill($("#scene .obstacle"), words);
    if (freed) first.focus();
  }

  /** Resolves with the value that `start` passes on, unless `signal` aborts first. */
  until(start, signal = this.signal) {
    const done = new AbortController();
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
      start(resolve, done.signal);
    }).finally(() => done.abort());
  }

  wait(ms, signal) {
    return this.until((resolve) => setTimeout(resolve, ms / SPEED), signal);
  }

  key(keys, signal) {
    const listen = (resolve, done) => {
      const onKey = ({ key, repeat }) =>
        !repeat && keys.includes(key.toLowerCase()) && resolve(key.toLowerCase());
      addEventListener("keydown", onKey, { signal: done });
    };
    return this.until(listen, signal);
  }

  /** Show text with buttons, and resolve with the one chosen. Space or Enter takes the first. */
  ask(title, paragraphs, choices = ["Continue"], signal = this.signal) {
    return this.until((resolve) => {
      const button = (choice) => {
        const onclick = () => {
          if (choice === choices[0]) this.#filling = fillScreen();
          resolve(choice);
        };
        return el("button", { onclick }, choice);
      };
      const buttons = choices.map(button);
      const obstacle = el("p", { className: "obstacle", role: "status" });
      this.show(slide(title, paragraphs, el("div", { className: "row" }, buttons), obstacle));
      buttons[0].focus();
    }, signal);
  }

  askText(question) {
    return this.until((resolve) => {
      const input = el("input", { "aria-label": question, autocomplete: "off", spellcheck: false });
      const onsubmit = (event) => {
        event.preventDefault();
        resolve(input.value.trim());
      };
      this.show(
        slide(
          question,
          [],
          el("form", { className: "row", onsubmit }, input, el("button", null, "Answer")),
        ),
      );
      input.focus();
    });
  }
}

/** The browser's own bars would add their light, and it hides them only after a click or key. */
function fillScreen() {
  if (navigator.userActivation?.isActive && !document.fullscreenElement) {
    return document.documentElement.requestFullscreen?.().catch(() => {});
  }
}

function slide(title, paragraphs, ...controls) {
  const text = paragraphs.filter(Boolean).map((words) => el("p", null, words));
  return el("div", { className: "slide stack" }, el("h2", null, title), text, controls);
}

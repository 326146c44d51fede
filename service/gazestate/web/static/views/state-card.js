// One state: its label, score and causes now, or its shares of a recording, above its history.

import { el, fill } from "./dom.js";
import { Plot } from "./plot.js";
import { duration, isLack, labelColour, meaning, percent, reasonWords, sentence } from "./words.js";

// With no eyes to go by, nothing new is learnt of which signals the source has.
const BLIND = ["offline", "disconnected", "eyes_lost", "away"];

export class StateCard {
  element;
  /** The reason why this source can never give the state. The card is then one line. */
  lack = null;
  #name;
  #labels;
  #scored;
  #edges;
  #plot;
  #shownTone = "";
  #label = el("p", { className: "label", "aria-live": "polite" });
  #score = el("p", { className: "score" });
  #aside = el("span", { className: "muted small" });
  #words = el("p", { className: "meaning muted" });
  #heading = el("p", { className: "heading row apart muted small" });
  #details = el("ul", { className: "details small" });

  /** The score is the chance of `scored`, and `edges` cut it into `labels` after `dwellS`. */
  constructor(name, labels, { scored, edges = [], dwellS, zoom = false } = {}) {
    this.#name = name;
    this.#labels = labels;
    this.#scored = scored;
    this.#edges = edges;
    this.#plot = new Plot({
      description: `The score of ${name} over time`,
      lines: [["score", "ink"]],
      height: zoom ? 164 : 112,
      isShare: true,
      zoom,
    });
    this.element = el(
      "section",
      { className: "card state", "data-state": name },
      el("div", { className: "row apart" }, el("h2", null, sentence(name)), this.#aside),
      el("div", { className: "reading" }, this.#label, this.#score),
      this.#words,
      this.#plot.element,
      dwellS > 0 && el("p", { className: "rule muted small" }, ruleWords(edges, dwellS)),
      this.#heading,
      this.#details,
    );
  }

  /** `readyInS` is the most that warming up can still take, given a good signal. */
  showEstimate({ label, score, since, reason, because = [], forced }, { t, readyInS, recorded }) {
    if (!BLIND.includes(label ?? reason)) this.#setLack(reason);
    const [title, words] = label
      ? [sentence(label), meaning(this.#name, label)]
      : reasonWords(this.lack ?? reason, { recorded });
    this.#headline(title, label, score, this.#scored);
    fill(
      this.#words,
      forced ? "Forced by an application. This is not an estimate." : words,
      reason === "warming_up" &&
        readyInS > 0 &&
        ` That takes up to ${duration(Math.ceil(readyInS))} more.`,
    );
    fill(this.#aside, label && `for ${duration(Math.max(t - since, 0))}`);
    const cause = ({ text, effect }) => {
      const points = `${effect < 0 ? "−" : "+"}${Math.round(100 * Math.abs(effect))}`;
      return el("li", null, el("span", null, sentence(text)), el("b", null, points));
    };
    const heading = ["What moved the score", "points"].map((text) => el("span", null, text));
    fill(this.#heading, because.length > 0 && heading);
    fill(this.#details, because.map(cause));
  }

  /** `shares` are { label, reason, share } of the time, largest first. */
  showShares(shares, meanScore) {
    const answers = shares.filter(({ label }) => label);
    const answered = answers.reduce((sum, { share }) => sum + share, 0);
    const label = answers[0]?.share > answered / 2 ? answers[0].label : null;
    const [title, words] = answered
      ? [label ? `Mostly ${label}` : "Mixed", `Answered for ${percent(answered)} of the time.`]
      : reasonWords(shares[0].reason, { recorded: true });
    this.#setLack(answered ? null : shares[0].reason);
    this.#headline(title, label, meanScore, this.#scored && `${this.#scored}, mean`);
    fill(this.#words, words);
    const item = ({ label, reason, share }) => {
      const dot = el("i", { className: "dot", style: this.#tone(label) });
      const text = label ? sentence(label) : `No answer: ${reasonWords(reason)[0].toLowerCase()}`;
      return el(
        "li",
        null,
        el("span", null, dot, text),
        el("b", null, share < 0.005 ? "<1%" : percent(share)),
      );
    };
    fill(this.#details, shares.map(item));
  }

  /** `history` has the columns t and score, and `runs` of { from, to, label }. */
  drawHistory({ t, score, runs }, view) {
    const spans = runs
      .filter(({ label }) => label)
      .map((run) => ({ ...run, colour: labelColour(run.label, this.#labels), ribbon: true }));
    this.#plot.draw([t, score], { ...view, spans, levels: this.#edges });
  }

  /** Its name and headline, as a term and its value. */
  overview() {
    const value = el("dd", { style: this.#shownTone }, this.#label.textContent);
    return [el("dt", null, sentence(this.#name)), value];
  }

  remove() {
    this.#plot.destroy();
    this.element.remove();
  }

  #setLack(reason) {
    this.lack = isLack(reason) ? reason : null;
    this.element.classList.toggle("lacking", this.lack !== null);
  }

  #tone(label) {
    return `--tone: var(--${label ? labelColour(label, this.#labels) : "line"})`;
  }

  #headline(title, label, score, scored) {
    this.element.style = this.#tone(label);
    this.#shownTone = label ? this.#tone(label) : "";
    this.element.classList.toggle("silent", !label);
    fill(this.#label, title);
    const caption = el("small", null, scored ? `chance of ${scored}` : "score");
    fill(this.#score, score != null && [el("b", null, percent(score)), caption]);
  }
}

/** Why the label lags the score. */
function ruleWords(edges, dwellS) {
  const condition = edges.length ? `past ${edges.map(percent).join(" or ")}` : "another leads";
  return `Changes once ${condition} for ${dwellS} s.`;
}

// A uPlot chart over time, with shaded spans and markers.

import { el } from "./dom.js";
import { clock, figure, percent } from "./words.js";

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 86400];
const RIBBON_PX = 5;
const MIN_DRAG_PX = 3;
const MIN_TOUCH_DRAG_PX = 10; // a tap wanders less
const PAUSE_S = 1;
const AXIS_PX = 40; // report.css lines its lane of labels up with this
const SHARE_AXIS = { splits: [0, 0.5, 1], values: (_chart, shares) => shares.map(percent) };

const theme = getComputedStyle(document.documentElement);
const colour = (name) => theme.getPropertyValue(`--${name}`);
const font = () => `11px ${getComputedStyle(document.body).fontFamily}`;

export class Plot {
  element;
  #chart;
  #spans = [];
  #levels = [];
  #markers = [];

  /**
   * `lines` are [name, colour] pairs. A share is drawn from 0 to 100%, and needs no `range`.
   * Plots with `zoom` share their cursor, and can be dragged.
   */
  constructor({ description, lines, height, range = [0, 1], isShare = false, zoom = false }) {
    this.element = el("div", { className: "plot", role: "img", "aria-label": description });
    const axis = {
      font: font(),
      stroke: () => colour("muted"),
      grid: { stroke: () => colour("line"), width: 1 },
      ticks: { show: false },
    };
    const options = {
      width: 300,
      height,
      padding: [8, 14, 0, 0],
      legend: { show: zoom },
      cursor: {
        show: zoom,
        y: false,
        sync: { key: zoom ? "time" : null },
        drag: { setScale: false },
        bind: { dblclick: () => null },
      },
      scales: { x: { time: false }, y: { range } },
      axes: [
        {
          ...axis,
          size: 22,
          gap: 6,
          space: 56,
          incrs: TICKS_S,
          values: timeLabels,
          grid: { show: false },
        },
        { ...axis, size: AXIS_PX, space: 26, ...(isShare && SHARE_AXIS) },
      ],
      series: [
        { label: "time", value: (_, t) => (t == null ? "–" : clock(t)) },
        ...lines.map(([label, name]) => ({
          label,
          stroke: () => colour(name),
          width: lines.length > 1 ? 1.25 : 1.75,
          points: { show: false },
          gaps: withPauses,
          value: (_, value) => (isShare && value != null ? percent(value) : figure(value)),
        })),
      ],
      hooks: {
        drawAxes: [() => this.#drawSpans(), () => this.#drawLevels()],
        draw: [() => this.#drawMarkers()],
        setSelect: [() => this.#askToZoom()],
      },
    };
    this.#chart = new uPlot(options, [[], ...lines.map(() => [])], this.element);
    if (zoom) this.#followFinger();
    new ResizeObserver(([{ contentRect }]) => {
      if (contentRect.width) this.#chart.setSize({ width: contentRect.width, height });
    }).observe(this.element);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.#chart.redraw();
  }

  /** `spans` are { from, to, colour, ribbon }; `levels` get a dashed line; `during` is the time. */
  draw(columns, { during: [min, max], spans = [], levels = [], markers = [] }) {
    this.#levels = levels;
    this.#spans = spans;
    this.#markers = markers;
    this.#chart.batch(() => {
      this.#chart.setData(columns, false);
      this.#chart.setScale("x", { min, max });
    });
  }

  destroy() {
    this.#chart.destroy();
  }

  /** uPlot knows only the mouse. A finger that moves up or down still scrolls the page. */
  #followFinger() {
    const { over } = this.#chart;
    let fromPx = null;
    const place = ({ clientX }) =>
      Math.min(Math.max(clientX - over.getBoundingClientRect().left, 0), over.clientWidth);
    const select = (toPx) => {
      const [left, width] = [Math.min(fromPx, toPx), Math.abs(toPx - fromPx)];
      this.#chart.setSelect({ left, width, top: 0, height: over.clientHeight }, false);
    };
    over.style.touchAction = "pan-y pinch-zoom";
    over.onpointerdown = (event) => {
      fromPx = event.pointerType === "touch" && event.isPrimary ? place(event) : null;
    };
    over.onpointermove = (event) => void (fromPx !== null && select(place(event)));
    over.onpointerup = over.onpointercancel = ({ type }) => {
      if (fromPx === null) return;
      const isDrag = type === "pointerup" && this.#chart.select.width >= MIN_TOUCH_DRAG_PX;
      if (isDrag) this.#askToZoom();
      else select(fromPx);
      fromPx = null;
    };
  }

  /** Whoever draws the plots answers this event, so that all of them show the same range. */
  #askToZoom() {
    const { left, width } = this.#chart.select;
    if (width < MIN_DRAG_PX) return;
    const detail = [left, left + width].map((px) => this.#chart.posToVal(px, "x"));
    this.#chart.setSelect({ left: 0, width: 0 }, false);
    this.element.dispatchEvent(new CustomEvent("zoom", { detail, bubbles: true }));
  }

  #x(t) {
    const { left, width } = this.#chart.bbox;
    return Math.min(Math.max(this.#chart.valToPos(t, "x", true), left), left + width);
  }

  #drawSpans() {
    const { ctx, bbox } = this.#chart;
    const ribbonPx = RIBBON_PX * devicePixelRatio;
    ctx.save();
    for (const span of this.#spans) {
      const [left, right] = [this.#x(span.from), this.#x(span.to)];
      ctx.fillStyle = colour(span.colour);
      ctx.globalAlpha = span.ribbon ? 0.11 : 0.2;
      ctx.fillRect(left, bbox.top, right - left, bbox.height);
      ctx.globalAlpha = 1;
      if (span.ribbon)
        ctx.fillRect(left, bbox.top + bbox.height - ribbonPx, right - left, ribbonPx);
    }
    ctx.restore();
  }

  #drawLevels() {
    const { ctx, bbox } = this.#chart;
    const px = devicePixelRatio;
    ctx.save();
    ctx.strokeStyle = colour("muted");
    ctx.lineWidth = px;
    ctx.setLineDash([3 * px, 4 * px]);
    ctx.beginPath();
    for (const level of this.#levels) {
      const y = Math.round(this.#chart.valToPos(level, "y", true)) + px / 2;
      ctx.moveTo(bbox.left, y);
      ctx.lineTo(bbox.left + bbox.width, y);
    }
    ctx.stroke();
    ctx.restore();
  }

  #drawMarkers() {
    const { ctx, bbox, scales } = this.#chart;
    const px = devicePixelRatio;
    ctx.save();
    ctx.font = font().replace("11px", `${11 * px}px`);
    ctx.textAlign = "left";
    ctx.textBaseline = "top";
    ctx.fillStyle = colour("muted");
    let freeFrom = -Infinity;
    for (const { t, text } of this.#markers) {
      if (t < scales.x.min || t > scales.x.max) continue;
      const x = this.#x(t);
      const label = text.length > 24 ? `${text.slice(0, 23)}…` : text;
      const end = x + 8 * px + ctx.measureText(label).width;
      const named = x >= freeFrom && end <= bbox.left + bbox.width;
      ctx.globalAlpha = 0.7;
      ctx.fillRect(x, bbox.top - 8 * px, px, named ? bbox.height + 8 * px : 7 * px);
      ctx.globalAlpha = 1;
      if (named) {
        ctx.fillText(label, x + 4 * px, bbox.top + 2 * px);
        freeFrom = end;
      }
    }
    ctx.restore();
  }
}

/** Besides missing values, no line crosses a stretch of time that has no points. */
function withPauses(chart, _series, first, last, gaps) {
  const [t] = chart.data;
  const middle = t.length >> 1;
  const stepS = Math.min(t[middle] - t[middle - 1], t.at(-1) - t.at(-2));
  const x = (index) => Math.round(chart.valToPos(t[index], "x", true));
  const pauses = [];
  for (let i = first; i < last; i++) {
    if (t[i + 1] - t[i] > Math.max(PAUSE_S, 3 * stepS)) pauses.push([x(i), x(i + 1)]);
  }
  return [...gaps, ...pauses].sort(([a], [b]) => a - b);
}

function timeLabels(_chart, times, _axis, _space, stepS) {
  const tenths = (t) => (stepS < 1 ? `.${Math.round(10 * t) % 10}` : "");
  return times.map((t) => (t < 0 ? "" : clock(t + 1e-6) + tenths(t)));
}

// A client of the gazestate daemon, for browsers and Node.js. client.d.ts documents it.
// It stays one file with no imports, so that a page can copy it.

export const UNKNOWN = "unknown";

const PATIENCE_MS = 2000;
const LOOK_EVERY_MS = 100;
const LONGEST_HOLD_S = 15;
const BATCH_EVERY_MS = 20;
const MAX_MESSAGE_BYTES = 60_000; // of the daemon's 64 KiB, with room for the keys
const NUMBER_BYTES = 26; // the longest that JSON writes, with its comma
const CLOCK_EVERY_MS = 30_000;
const CLOCK_ROUNDS = 5;
const MAX_MARKER_LENGTH = 1000;

const NO_LIGHT = { type: "context", luminance: null };

const MIN_STROKE_PX = 20; // of the pointer, to measure the zoom by
const ROUNDING_PX = 2; // browsers give a window's measures in whole pixels
const FRAME_KEY = "gazestate-frame";
const PLACE_WARNINGS = {
  needs_pointer: "The page's place on the screen is unknown until the pointer moves over it.",
  needs_fullscreen: "This desktop does not tell where the window lies. Show the page full screen.",
  in_frame: "A page inside a frame cannot know its place on the screen.",
  other_screen: "The window is on a screen of another size than the tracker's. See --screen-px.",
  no_screen: "The source gives no gaze on a screen.",
};

const root = globalThis.document?.documentElement;
const isHidden = () => Boolean(root && document.hidden);
const byteLength = (text) => new TextEncoder().encode(text).length;

// A bundler or Node.js puts this module elsewhere, and then it does not come from the daemon.
const HOME = import.meta.url?.match(/^(https?:\/\/[^/]+)\/client\.js($|[?#])/)?.[1];

export function connect(options) {
  return new Client(options);
}

export class Client {
  token;
  status = null;
  connected = false;
  droppedSamples = 0;

  #options;
  #socket;
  #clock = new DaemonClock();
  #askedS = 0;
  #newest = null;
  #shown = null;
  #shownPlace = null;
  #labels = new Map(); // by state: the label, and the `t` at which it was last given
  #listeners = new Map();
  #markers = [];
  #samples = [];
  #sender = randomId();
  #light = null;
  #namedRegions = {};
  #page = null;
  #owner; // by which the daemon tells this connection's regions from others'
  #region = null;
  #sent = new Map(); // by type: the light and the regions that the daemon has of this connection
  #lastWarning = null;
  #retryMs = 0;
  #timers = {};
  #closed = new AbortController();

  constructor({
    url = HOME ?? "http://127.0.0.1:8765",
    token,
    topics = [],
    attributes = true,
    luminance = true,
    regions = true,
    holdThroughLightChange = true,
    WebSocket = globalThis.WebSocket,
  } = {}) {
    if (!WebSocket) {
      throw new Error("No WebSocket here. Use Node.js 22, or pass { WebSocket } from `ws`.");
    }
    const origin = new URL(url).origin.replace(/^ws/, "http");
    this.token = token;
    this.#options = { origin, topics, attributes, luminance, holdThroughLightChange, WebSocket };
    if (root) {
      const { signal } = this.#closed;
      if (regions) this.#page = new PageRegions(signal, () => this.#showPage());
      // A hidden tab's timers are slow, and its light and regions must go at once.
      document.addEventListener("visibilitychange", () => this.#look(), { signal });
    }
    this.#open();
    this.#timers.look = setInterval(() => this.#look(), LOOK_EVERY_MS);
  }

  // Judged by its own time when asked for: after a pause, timers are late and old states arrive.
  get state() {
    const freshS = PATIENCE_MS / 1000 + (this.status?.hop_s ?? 0);
    return this.#clock.unix() - this.#newest?.unix <= freshS ? this.#newest : null;
  }

  get region() {
    return this.state && this.#region;
  }

  get place() {
    return this.#page?.place ?? null;
  }

  label(name) {
    return (this.state && this.#labels.get(name)?.label) ?? UNKNOWN;
  }

  on(type, listener) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Set());
    this.#listeners.get(type).add(listener);
    return () => void this.#listeners.get(type).delete(listener);
  }

  onChange(name, listener) {
    if (this.label(name) !== UNKNOWN) listener(this.label(name), UNKNOWN);
    return this.on(`change:${name}`, listener);
  }

  mark(text, atMs = performance.now()) {
    checkMarker(text);
    // By the id, the daemon knows a marker that is sent again after a broken connection.
    const marker = { type: "marker", id: randomId(), text, timestamp: atMs / 1000 };
    return this.#deliver(marker);
  }

  async beginSession(name, values = {}) {
    // What was sent before belongs to the last person, and a request could overtake it.
    this.#sendSamples();
    if (this.connected) await this.#deliver(null);
    return this.request("POST", "/v1/session", { name, values });
  }

  push(columns) {
    const names = Object.keys(columns).sort();
    const lists = names.map((name) => toColumn(name, columns[name]));
    if (new Set(lists.map((list) => list.length)).size !== 1) {
      throw new RangeError("Give one or more columns, all of the same length.");
    }
    this.#samples.push({ names, lists, pushedMs: Date.now() });
    this.#timers.batch ??= setTimeout(() => this.#sendSamples(), BATCH_EVERY_MS);
  }

  reportLuminance(luminance) {
    if (!(luminance >= 0 && luminance <= 1)) throw new RangeError("Luminance runs from 0 to 1.");
    this.#options.luminance = false; // the application knows better than a guess
    this.#light = luminance === null ? null : { luminance };
    this.#flush();
  }

  setRegions(rectangles) {
    this.#namedRegions = structuredClone(rectangles);
  }

  force(state, label, durationS) {
    return label === null
      ? this.request("DELETE", `/v1/force?state=${encodeURIComponent(state)}`)
      : this.request("POST", "/v1/force", { state, label, duration_s: durationS });
  }

  async request(method, path, body, init) {
    const response = await fetch(this.#options.origin + path, {
      method,
      body: JSON.stringify(body),
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(this.token && { Authorization: `Bearer ${this.token}` }),
      },
      ...init,
    });
    const answer = await response.json().catch(() => null);
    if (response.ok) return answer;
    const error = new Error(answer?.detail ?? `${method} ${path}: HTTP ${response.status}`);
    throw Object.assign(error, { status: response.status });
  }

  close() {
    this.#sendSamples();
    this.#hangUp();
    this.#closed.abort();
    Object.values(this.#timers).forEach((timer) => clearTimeout(timer));
  }

  #open() {
    const { origin, topics, WebSocket } = this.#options;
    const wanted = [...new Set(["state", "status", "region", ...topics])].join(",");
    this.#owner = randomId();
    this.#sent = new Map(
      [NO_LIGHT, this.#regionsMessage({})].map((m) => [m.type, JSON.stringify(m)]),
    );
    this.#socket = new WebSocket(
      `${origin.replace(/^http/, "ws")}/v1/stream?topics=${wanted}`,
      this.token ? ["gazestate", `bearer.${this.token}`] : [],
    );
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    // Node.js reports a failed connection with `error` alone.
    this.#socket.onclose = this.#socket.onerror = () => this.#reconnect();
    this.#restart("silence", 5 * PATIENCE_MS, () => this.#reconnect());
  }

  #hangUp() {
    this.#socket.onmessage = this.#socket.onclose = this.#socket.onerror = () => {};
    this.#socket.close();
    clearTimeout(this.#timers.silence);
    this.status = this.#newest = this.#region = null;
    this.#clock = new DaemonClock();
    for (const waiting of this.#markers) waiting.sentS = undefined;
    this.#setConnected(false);
    this.#show();
  }

  #reconnect() {
    this.#retryMs = Math.min(2 * this.#retryMs + 100, PATIENCE_MS);
    this.#restart("retry", this.#retryMs, () => this.#open());
    this.#hangUp();
  }

  #receive(message) {
    this.#restart("silence", 5 * PATIENCE_MS, () => this.#reconnect());
    if (message.type === "status") this.status = message;
    if (!this.connected) {
      this.#retryMs = 0;
      this.#dropOldSamples();
      this.#setConnected(true);
      this.#askClock();
    }
    if (message.type === "state") {
      this.#newest = message;
      this.#region = message.gaze?.region_by_owner[this.#owner] ?? null;
      this.#show();
    } else if (message.type === "region") {
      this.#readRegion(message);
    } else if (message.type === "clock") {
      this.#readClock(message);
    } else if (message.type === "error") {
      this.#readError(message);
    } else {
      this.#emit(message.type, message);
    }
  }

  #readRegion(message) {
    const isOwn = message.owner === this.#owner;
    if (isOwn) {
      this.#region = message.event === "enter" ? message.region : null;
      this.#page?.showGazed(this.region);
    }
    if (isOwn || this.#options.topics.includes("region")) this.#emit("region", message);
  }

  #readError(error) {
    if (error.refused === "regions") {
      // The regions before these no longer lie where the daemon has them.
      this.#send(this.#regionsMessage({}));
      this.#restart("regions", PATIENCE_MS, () => this.#sent.delete("regions"));
    }
    this.droppedSamples += error.samples;
    this.#warn(error.detail);
    this.#emit("error", error);
  }

  #warn(text) {
    if (text !== this.#lastWarning) console.warn(`gazestate: ${text}`);
    this.#lastWarning = text;
  }

  #look() {
    this.#show();
    // Without fresh states, the daemon's clock may have been set.
    if (this.connected && this.#clock.isDue(this.state ? CLOCK_EVERY_MS : 1000)) this.#askClock();
    // A simulated person does not look at this page, so its light would be wrongly allowed for.
    const seen = root && !isHidden() && this.status?.source.simulated === false;
    if (this.#options.luminance) {
      this.#light = seen ? { luminance: pageLuminance(), guessed: true } : null;
    }
    this.#flush();
    if (!this.#page?.measure(this.status)) this.#sendRegions();
  }

  #showPage() {
    this.#sendRegions();
    const { place, warning } = this.#page;
    if (warning) this.#warn(warning);
    if (this.#options.attributes) setAttribute("data-gaze-place", place);
    if (place !== this.#shownPlace) this.#emit("place", (this.#shownPlace = place));
  }

  #sendRegions() {
    const regions = isHidden() ? {} : { ...this.#page?.rectangles, ...this.#namedRegions };
    this.#sendIfChanged(this.#regionsMessage(regions));
  }

  #regionsMessage(regions) {
    return { type: "regions", owner: this.#owner, regions };
  }

  #setConnected(connected) {
    if (connected === this.connected) return;
    this.connected = connected;
    this.#emit("connection", connected);
  }

  #show() {
    const state = this.state;
    this.#page?.showGazed(this.region);
    if (state === this.#shown) return;
    this.#shown = state;
    const changes = [];
    for (const name of new Set([...this.#labels.keys(), ...Object.keys(state?.states ?? {})])) {
      const estimate = state?.states[name] ?? { reason: state ? "no_model" : "disconnected" };
      const before = this.#labels.get(name) ?? { label: UNKNOWN };
      const held =
        this.#options.holdThroughLightChange &&
        estimate.reason === "light_change" &&
        state.t - before.t <= LONGEST_HOLD_S;
      const now = held ? before : { label: estimate.label ?? UNKNOWN, t: state?.t };
      this.#labels.set(name, now);
      if (root && this.#options.attributes) setAttributes(name, now.label, estimate);
      if (now.label !== before.label) changes.push([`change:${name}`, now.label, before.label]);
    }
    for (const change of changes) this.#emit(...change);
    this.#emit("state", state);
  }

  #askClock() {
    // Browsers round their clock, and no two questions may look the same.
    this.#askedS = Math.max(performance.now() / 1000, this.#askedS + 1e-6);
    this.#send({ type: "clock", client: this.#askedS });
    return this.#askedS;
  }

  #readClock({ client: sentS, unix }) {
    // The daemon answers in order, so this answer also confirms the markers sent before it.
    while (this.#markers[0]?.sentS <= sentS) this.#markers.shift().delivered();
    if (this.#clock.needsMore(sentS, unix)) return void this.#askClock();
    this.#show();
    this.#flush();
  }

  // Resolves once the daemon has read the marker, if there is one, and all that was sent before.
  #deliver(marker) {
    return new Promise((delivered) => {
      this.#markers.push({ marker, delivered });
      this.#flush();
    });
  }

  #flush() {
    if (!this.#clock.isKnown()) return;
    this.#sendIfChanged(isHidden() ? NO_LIGHT : { ...NO_LIGHT, ...this.#light });
    for (const waiting of this.#markers.filter(({ sentS }) => sentS === undefined)) {
      if (waiting.marker) {
        waiting.marker.offset ??= this.#clock.offsetS;
        this.#send(waiting.marker);
      }
      waiting.sentS = this.#askClock();
    }
  }

  #sendSamples() {
    this.#timers.batch = null;
    if (!this.connected) this.#dropOldSamples();
    for (const batch of batches(this.connected ? this.#samples.splice(0) : [])) {
      this.#send({ type: "samples", sender: this.#sender, ...batch });
    }
    if (this.#samples.length) this.#restart("batch", BATCH_EVERY_MS, () => this.#sendSamples());
  }

  // Sent late, they would give labels of the past as if they were the present's.
  #dropOldSamples() {
    while (Date.now() - this.#samples[0]?.pushedMs > PATIENCE_MS) {
      this.droppedSamples += this.#samples.shift().lists[0].length;
    }
  }

  #sendIfChanged(message) {
    const text = JSON.stringify(message);
    if (!this.connected || text === this.#sent.get(message.type)) return;
    this.#sent.set(message.type, text);
    if (byteLength(text) <= MAX_MESSAGE_BYTES) return this.#send(message);
    const detail = "Too many regions, or too long names, for one message.";
    this.#readError({ type: "error", refused: message.type, detail, samples: 0 });
  }

  #send(message) {
    if (this.#socket.readyState === this.#socket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  #restart(timer, delayMs, action) {
    clearTimeout(this.#timers[timer]);
    this.#timers[timer] = setTimeout(action, delayMs);
  }

  #emit(type, ...values) {
    for (const listener of this.#listeners.get(type) ?? []) {
      try {
        listener(...values);
      } catch (error) {
        console.error(error); // one listener's mistake must not keep a stale label in the others
      }
    }
  }
}

// The daemon's clock, from the shortest of a few round trips.
class DaemonClock {
  offsetS = Infinity;
  #rounds = [];
  #heardMs = performance.now();
  #wallLeadMs = 0;

  unix() {
    return (performance.now() + Math.max(this.#sleptMs(), 0)) / 1000 + this.offsetS;
  }

  isKnown() {
    return this.offsetS < Infinity && Math.abs(this.#sleptMs()) < 100;
  }

  // Begins a new reading if it is time for one, or if an answer of the last has been lost.
  isDue(everyMs) {
    const waitMs = this.#rounds ? PATIENCE_MS : this.isKnown() ? everyMs : 0;
    if (performance.now() - this.#heardMs < waitMs) return false;
    [this.#rounds, this.#heardMs] = [[], performance.now()];
    return true;
  }

  // Takes the answer to one round trip.
  needsMore(sentS, unix) {
    if (!this.#rounds) return false;
    this.#heardMs = performance.now();
    const receivedS = this.#heardMs / 1000;
    this.#rounds.push({ tripS: receivedS - sentS, offsetS: unix - (sentS + receivedS) / 2 });
    if (this.#rounds.length < CLOCK_ROUNDS) return true;
    this.offsetS = this.#rounds.reduce((a, b) => (a.tripS <= b.tripS ? a : b)).offsetS;
    [this.#rounds, this.#wallLeadMs] = [null, Date.now() - performance.now()];
    return false;
  }

  // `performance.now()` stands still while the computer sleeps, and the wall clock does not.
  #sleptMs() {
    return Date.now() - performance.now() - this.#wallLeadMs;
  }
}

// The elements with `data-gaze-region`, as rectangles in shares of the screen.
class PageRegions {
  rectangles = {};
  place = null;
  warning = null;

  #elements = new Map();
  #gazed = null;
  #status = null;
  #window;
  #observer;
  #onMeasured;

  constructor(closed, onMeasured) {
    this.#window = new BrowserWindow(closed);
    this.#onMeasured = onMeasured;
    // The browser tells which part of each element is left by the viewport and by its ancestors.
    this.#observer = new IntersectionObserver((entries) => this.#take(entries));
    closed.onabort = () => this.#observer.disconnect();
  }

  /** Returns whether `onMeasured` is to be called. */
  measure(status) {
    this.#status = status;
    this.#observer.disconnect();
    const elements = status && !isHidden() ? document.querySelectorAll("[data-gaze-region]") : [];
    elements.forEach((element) => this.#observer.observe(element));
    if (!elements.length && this.place) this.#take([]);
    return elements.length > 0;
  }

  showGazed(name) {
    const element = this.#elements.get(name) ?? null;
    if (element === this.#gazed) return;
    this.#gazed?.removeAttribute("data-gazed");
    element?.setAttribute("data-gazed", "");
    this.#gazed = element;
  }

  #take(entries) {
    this.#observer.disconnect();
    const { place, toShares } = entries.length
      ? this.#window.locate(this.#status)
      : { place: null };
    this.place = place;
    this.warning = PLACE_WARNINGS[place];
    this.#elements.clear();
    const rectangles = [];
    const uncovered = document.querySelector("dialog:modal") ?? root;
    for (const { target, intersectionRect } of toShares ? entries : []) {
      const name = target.getAttribute("data-gaze-region");
      const rectangle = toShares(intersectionRect);
      if (!name || !rectangle || !uncovered.contains(target) || !isShown(target)) continue;
      if (this.#elements.has(name)) {
        this.warning = `Several elements are the region "${name}". Only the first counts.`;
      } else {
        this.#elements.set(name, target);
        rectangles.push([name, rectangle]);
      }
    }
    this.rectangles = Object.fromEntries(rectangles);
    this.#onMeasured();
  }
}

const isShown = (element) =>
  element.checkVisibility?.({ visibilityProperty: true, opacityProperty: true }) ?? true;

// Where the viewport lies on the screen. No standard tells that, nor the zoom, and toolbars can be
// on any side. But the pointer's events hold its place both in the page and on the screen.
class BrowserWindow {
  #stroke = null;
  #frame = null; // as last measured: the display's scale, the viewport's inset and all borders

  constructor(closed) {
    if (window !== top) return;
    this.#frame = withStorage((storage) => JSON.parse(storage.getItem(FRAME_KEY)));
    const options = { signal: closed, capture: true, passive: true };
    for (const type of ["pointerover", "pointermove"]) {
      addEventListener(type, (event) => event.isTrusted && this.#follow(event), options);
    }
    const remember = (storage) => storage.setItem(FRAME_KEY, JSON.stringify(this.#frame));
    addEventListener("pagehide", () => withStorage(remember), options);
  }

  /** The `place`, and if that is known, a function from a part of the viewport to a rectangle. */
  locate({ source, wayland }) {
    if (!source.screen) return { place: "no_screen" };
    const { place, corner, zoom } = this.#viewport(wayland);
    if (place) return { place };
    if (isOtherScreen(source, devicePixelRatio / zoom)) return { place: "other_screen" };

    const screenSize = [screen.width, screen.height];
    const share = (position, axis) =>
      Math.min(Math.max((corner[axis] + zoom * position) / screenSize[axis], 0), 1);
    const toShares = (part) => {
      const [left, top] = unpinched(part.left, part.top).map(share);
      const [right, bottom] = unpinched(part.right, part.bottom).map(share);
      const rectangle = [left, top, right - left, bottom - top].map((value) => +value.toFixed(4));
      return rectangle[2] > 0 && rectangle[3] > 0 ? rectangle : null;
    };
    return { place: "known", toShares };
  }

  // Its corner on the screen and the size of a CSS pixel, in the unit of `screen.width`; or else
  // the `place` that says why they are unknown.
  #viewport(wayland) {
    const isFirefox = "mozInnerScreenX" in window;
    if (window !== top && !isFirefox) return { place: "in_frame" };
    if (window === top && fillsScreen()) return { corner: [0, 0], zoom: screen.width / innerWidth };

    const screenCorner = findScreenCorner();
    const isUntold = wayland && screenX === 0 && screenY === 0;
    if (!screenCorner || isUntold) return { place: "needs_fullscreen" };
    const onScreen = (x, y) => [x - screenCorner[0], y - screenCorner[1]];
    if (isFirefox) return { corner: onScreen(mozInnerScreenX, mozInnerScreenY), zoom: 1 };

    if (!this.#frame) return { place: "needs_pointer" };
    const { displayScale, inset, borders } = this.#frame;
    const zoom = devicePixelRatio / displayScale;
    if (!isAbout(bordersAt(zoom), borders, zoom)) return { place: "needs_pointer" };
    return { corner: onScreen(screenX + inset[0], screenY + inset[1]), zoom };
  }

  #follow(event) {
    const inPage = unpinched(event.clientX, event.clientY);
    const inWindow = [event.screenX - screenX, event.screenY - screenY];
    const layout = [devicePixelRatio, screenX, screenY, ...bordersAt(1)].join();
    if (this.#stroke?.layout !== layout) this.#stroke = { layout, inPage, inWindow, lengthPx: 0 };
    const stroke = this.#stroke;
    const lengthPx = distance(inPage, stroke.inPage);
    // The longest stroke gives the zoom most exactly.
    if (lengthPx >= Math.max(MIN_STROKE_PX, stroke.lengthPx)) {
      Object.assign(stroke, { lengthPx, zoom: distance(inWindow, stroke.inWindow) / lengthPx });
    }
    const { zoom } = stroke;
    if (!zoom) return;
    const inset = inWindow.map((position, axis) => position - zoom * inPage[axis]);
    const borders = bordersAt(zoom);
    const slackPx = ROUNDING_PX * Math.max(zoom, 1);
    if (inset.every((px, axis) => -slackPx <= px && px <= borders[axis] + slackPx)) {
      this.#frame = { displayScale: devicePixelRatio / zoom, inset, borders };
    } else {
      this.#stroke = null; // no viewport could lie there
    }
  }
}

const bordersAt = (zoom) => [outerWidth - zoom * innerWidth, outerHeight - zoom * innerHeight];
const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);

function isAbout(sizes, others, zoom = 1) {
  return sizes.every((px, axis) => Math.abs(px - others[axis]) <= ROUNDING_PX * Math.max(zoom, 1));
}

// A smaller viewport may be zoomed to the screen's size, if its window has that size.
function fillsScreen() {
  const size = [screen.width, screen.height];
  const zoom = isAbout([outerWidth, outerHeight], size) ? outerWidth / innerWidth : 1;
  return isAbout([zoom * innerWidth, zoom * innerHeight], size, zoom);
}

// A place in the viewport, as it shows once two fingers have enlarged the page.
function unpinched(x, y) {
  const { offsetLeft, offsetTop, scale } = visualViewport;
  return [(x - offsetLeft) * scale, (y - offsetTop) * scale];
}

// The corner of the window's screen on a desktop of several. Chromium tells only that of the part
// which the task bar leaves free, and not on which side the bar is.
function findScreenCorner() {
  if ("left" in screen) return [screen.left, screen.top];
  const { availLeft = 0, availTop = 0, availWidth, availHeight, width, height } = screen;
  const edge = (freeFrom, barPx) => {
    const isInLineWithMainScreen = 0 <= freeFrom && freeFrom <= barPx;
    if (isInLineWithMainScreen) return 0;
    return barPx === 0 ? freeFrom : null;
  };
  const corner = [edge(availLeft, width - availWidth), edge(availTop, height - availHeight)];
  return corner.includes(null) ? null : corner;
}

// Trackers count a screen in its true pixels or in the desktop's scaled ones.
function isOtherScreen({ screen: tracked, simulated }, displayScale) {
  if (!screen.isExtended || simulated || tracked.origins.size_px === "default") return false;
  const fits = (scale) =>
    isAbout(tracked.size_px, [scale * screen.width, scale * screen.height], scale);
  return !fits(1) && !fits(displayScale);
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // the user has blocked it, and the frame is measured again after a reload
  }
}

// `crypto.randomUUID` is missing from pages without TLS.
function randomId() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function checkMarker(text) {
  if (!text.length || text.length > MAX_MARKER_LENGTH) {
    throw new RangeError(`A marker needs 1 to ${MAX_MARKER_LENGTH} characters.`);
  }
  return text;
}

function toColumn(name, values) {
  const list = Array.from(typeof values === "object" && values !== null ? values : [values]);
  if (name === "marker")
    return list.map((text) => (`${text ?? ""}` ? checkMarker(`${text}`) : null));
  return list.map((value) => {
    const number = Number(value ?? NaN); // JSON writes NaN as null
    if (Number.isNaN(number) && `${value ?? NaN}` !== "NaN") {
      throw new TypeError(`The column ${name} takes numbers, not ${JSON.stringify(value)}.`);
    }
    return number;
  });
}

// Few and large messages, since the daemon limits both their rate and their size.
function* batches(pushed) {
  let [batch, batchBytes] = [null, 0];
  for (const { names, lists } of pushed) {
    const isAlike = batch && Object.keys(batch).join() === names.join();
    for (let row = 0; row < lists[0].length; row++) {
      const marker = lists[names.indexOf("marker")]?.[row];
      const bytes = NUMBER_BYTES * names.length + (marker ? byteLength(JSON.stringify(marker)) : 0);
      if ((row === 0 && !isAlike) || batchBytes + bytes > MAX_MESSAGE_BYTES) {
        if (batch) yield batch;
        [batch, batchBytes] = [Object.fromEntries(names.map((name) => [name, []])), 0];
      }
      names.forEach((name, column) => batch[name].push(lists[column][row]));
      batchBytes += bytes;
    }
  }
  if (batch) yield batch;
}

function setAttributes(name, label, { reason, forced }) {
  const prefix = `data-${name.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;
  const values = { "": label, "-reason": reason, "-forced": forced && "true" };
  for (const [suffix, value] of Object.entries(values)) setAttribute(prefix + suffix, value);
}

function setAttribute(name, value) {
  if (!value) root.removeAttribute(name);
  else if (root.getAttribute(name) !== value) root.setAttribute(name, value);
}

let pixel;

export function pageLuminance() {
  // Painting one pixel resolves any CSS colour, and layers that are partly transparent.
  pixel ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const layers = [root, document.body ?? root].map((layer) => getComputedStyle(layer));
  const scheme = layers[0].colorScheme;
  const prefersDark = matchMedia("(prefers-color-scheme: dark)").matches;
  const dark = scheme.includes("dark") && (prefersDark || !scheme.includes("light"));
  for (const colour of [dark ? "#121212" : "#fff", ...layers.map((s) => s.backgroundColor)]) {
    pixel.fillStyle = colour;
    pixel.fillRect(0, 0, 1, 1);
  }
  const [red, green, blue] = [...pixel.getImageData(0, 0, 1, 1).data].map((byte) =>
    byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
  );
  return Math.min(1, 0.2126 * red + 0.7152 * green + 0.0722 * blue);
}

// A client of the gazestate daemon, for browsers and Node.js. client.d.ts documents it.

export const UNKNOWN = "unknown";

const PATIENCE_MS = 2000;
const LUMINANCE_EVERY_MS = 100;
const CLOCK_EVERY_MS = 30_000;
const CLOCK_ROUNDS = 5;
const MAX_MARKER_LENGTH = 1000;

const root = globalThis.document?.documentElement;

export function connect(options) {
  return new Client(options);
}

export class Client {
  state = null;
  status = null;
  connected = false;

  #options;
  #socket;
  #labels = new Map();
  #listeners = new Map();
  #outbox = [];
  #rounds = [];
  #offsetS = null;
  #luminance = null;
  #reported = null;
  #retryMs = 0;
  #timers = {};

  constructor({
    url = "http://127.0.0.1:8765",
    token,
    topics = [],
    attributes = true,
    luminance = true,
    holdThroughLightChange = true,
    WebSocket = globalThis.WebSocket,
  } = {}) {
    if (!WebSocket) {
      throw new Error("No WebSocket here. Use Node.js 22, or pass { WebSocket } from `ws`.");
    }
    const origin = new URL(url).origin.replace(/^ws/, "http");
    this.#options = { origin, token, topics, attributes, holdThroughLightChange, WebSocket };
    this.#open();
    this.#timers.clock = setInterval(() => this.#syncClock(), CLOCK_EVERY_MS);
    if (root && luminance) {
      this.#timers.luminance = setInterval(() => {
        // A simulated person does not look at this page, so its light would be wrongly allowed for.
        const seen = !document.hidden && this.status?.source.simulated === false;
        if (seen) this.reportLuminance(pageLuminance());
      }, LUMINANCE_EVERY_MS);
    }
  }

  label(name) {
    return this.#labels.get(name) ?? UNKNOWN;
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
    if (!text.length || text.length > MAX_MARKER_LENGTH) {
      throw new RangeError(`A marker needs 1 to ${MAX_MARKER_LENGTH} characters.`);
    }
    return new Promise((delivered) => {
      this.#outbox.push({ marker: { type: "marker", text, timestamp: atMs / 1000 }, delivered });
      this.#flush();
    });
  }

  reportLuminance(luminance) {
    this.#luminance = luminance;
    this.#flush();
  }

  force(state, label, durationS) {
    return label === null
      ? this.request("DELETE", `/v1/force?state=${encodeURIComponent(state)}`)
      : this.request("POST", "/v1/force", { state, label, duration_s: durationS });
  }

  async request(method, path, body, init) {
    const { origin, token } = this.#options;
    const response = await fetch(origin + path, {
      method,
      body: JSON.stringify(body),
      headers: {
        ...(body && { "Content-Type": "application/json" }),
        ...(token && { Authorization: `Bearer ${token}` }),
      },
      ...init,
    });
    const answer = await response.json().catch(() => null);
    if (response.ok) return answer;
    const error = new Error(answer?.detail ?? `${method} ${path}: HTTP ${response.status}`);
    throw Object.assign(error, { status: response.status });
  }

  close() {
    this.#hangUp();
    Object.values(this.#timers).forEach((timer) => clearTimeout(timer));
  }

  #open() {
    const { origin, token, topics, WebSocket } = this.#options;
    const wanted = [...new Set(["state", "status", ...topics])].join(",");
    this.#socket = new WebSocket(
      `${origin.replace(/^http/, "ws")}/v1/stream?topics=${wanted}`,
      token ? ["gazestate", `bearer.${token}`] : [],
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
    this.status = this.#offsetS = this.#reported = null;
    for (const waiting of this.#outbox) waiting.sentS = undefined;
    this.#setConnected(false);
    this.#setState(null);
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
      this.#setConnected(true);
      this.#syncClock();
    }
    if (message.type === "state") {
      const freshMs = PATIENCE_MS + 1000 * (this.status?.hop_s ?? 0);
      this.#restart("stale", freshMs, () => this.#setState(null));
      this.#setState(message);
    } else if (message.type === "clock") {
      this.#readClock(message);
    } else {
      if (message.type === "error") console.warn(`gazestate: ${message.detail}`);
      this.#emit(message.type, message);
    }
  }

  #setConnected(connected) {
    if (connected === this.connected) return;
    this.connected = connected;
    this.#emit("connection", connected);
  }

  #setState(state) {
    if (state === this.state) return;
    this.state = state;
    const changes = [];
    for (const name of new Set([...this.#labels.keys(), ...Object.keys(state?.states ?? {})])) {
      const estimate = state?.states[name] ?? { reason: state ? "no_model" : "disconnected" };
      const before = this.label(name);
      const held = this.#options.holdThroughLightChange && estimate.reason === "light_change";
      const label = held ? before : (estimate.label ?? UNKNOWN);
      this.#labels.set(name, label);
      if (root && this.#options.attributes) setAttributes(name, label, estimate);
      if (label !== before) changes.push([`change:${name}`, label, before]);
    }
    for (const change of changes) this.#emit(...change);
    this.#emit("state", state);
  }

  #syncClock() {
    this.#rounds = [];
    if (this.connected) this.#askClock();
  }

  #askClock() {
    const client = performance.now() / 1000;
    this.#send({ type: "clock", client });
    return client;
  }

  #readClock({ client: sentS, unix }) {
    // The daemon answers in order, so this answer also confirms the markers sent before it.
    while (this.#outbox[0]?.sentS <= sentS) this.#outbox.shift().delivered();
    if (this.#rounds.length === CLOCK_ROUNDS) return;
    const receivedS = performance.now() / 1000;
    this.#rounds.push({ tripS: receivedS - sentS, offsetS: unix - (sentS + receivedS) / 2 });
    if (this.#rounds.length < CLOCK_ROUNDS) return void this.#askClock();
    this.#offsetS = this.#rounds.reduce((a, b) => (a.tripS <= b.tripS ? a : b)).offsetS;
    this.#flush();
  }

  #flush() {
    if (this.#offsetS === null) return;
    if (this.#luminance !== null && this.#luminance !== this.#reported) {
      this.#reported = this.#luminance;
      this.#send({ type: "context", luminance: this.#luminance });
    }
    for (const waiting of this.#outbox.filter(({ sentS }) => sentS === undefined)) {
      this.#send({ ...waiting.marker, offset: this.#offsetS });
      waiting.sentS = this.#askClock();
    }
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

function setAttributes(name, label, { reason, forced }) {
  const prefix = `data-${name.toLowerCase().replace(/[^a-z0-9]+/g, "-")}`;
  const values = { "": label, "-reason": reason, "-forced": forced && "true" };
  for (const [suffix, value] of Object.entries(values)) {
    if (!value) root.removeAttribute(prefix + suffix);
    else if (root.getAttribute(prefix + suffix) !== value)
      root.setAttribute(prefix + suffix, value);
  }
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

// The daemon's side of one calibration or check.

import { NoAnswer } from "../page.js";

const POLL_MS = 500;
const BUSY = 423;

class Run {
  /** As the daemon last told it. */
  status;
  #daemon;
  #path;

  /** Null if another run is under way, and the person lets it be. */
  static async start(daemon, request = {}) {
    const send = async (takeOver) =>
      new this(
        daemon,
        await daemon.request("POST", this.route, { ...request, take_over: takeOver }),
      );
    try {
      return await send(false);
    } catch (error) {
      if (error.status !== BUSY) throw error;
      const question = `${error.message} It may be running in another tab. End it, and start this one?`;
      return confirm(question) ? send(true) : null;
    }
  }

  constructor(daemon, status) {
    this.status = status;
    this.#daemon = daemon;
    this.#path = `${this.constructor.route}/${status.id}`;
  }

  refresh() {
    return this.request("GET", "");
  }

  /** The request outlives the page, whose stream may be closed already. */
  forget({ deleteRecording = false } = {}) {
    const path = this.#path + (deleteRecording ? "?delete_recording=true" : "");
    return this.#daemon.request("DELETE", path, undefined, { keepalive: true });
  }

  /** Once this marker is delivered, so are those of the trials. */
  markEnd(text) {
    return this.#whileConnected(() => this.#daemon.mark(text));
  }

  async request(method, suffix, body) {
    const send = () => this.#daemon.request(method, this.#path + suffix, body);
    return (this.status = await this.#whileConnected(send));
  }

  /** A marker waits for the daemon to return, and a request for a frozen one to thaw. */
  #whileConnected(begin) {
    let stopListening;
    return new Promise((resolve, reject) => {
      stopListening = this.#daemon.on("connection", () => reject(new NoAnswer()));
      if (this.#daemon.connected) begin().then(resolve, reject);
      else reject(new NoAnswer());
    }).finally(() => stopListening());
  }
}

export class Calibration extends Run {
  static route = "/v1/calibrations";

  /** The key of its markers. */
  get key() {
    return this.status.state;
  }

  /** Can be called again after any failure, since it first asks how far the daemon got. */
  async train() {
    await this.markEnd("calibration ended");
    const { stage } = await this.refresh();
    if (stage === "capturing" || stage === "failed") await this.request("POST", "/train");
    while (this.status.stage === "training") {
      await new Promise((later) => setTimeout(later, POLL_MS));
      await this.refresh();
    }
    if (this.status.error) throw new Error(this.status.error);
  }

  save(replace) {
    return this.request("POST", "/save", { replace });
  }
}

export class Check extends Run {
  static route = "/v1/checks";
  key = "check";

  async judge() {
    await this.markEnd("check ended");
    await this.request("POST", "/judge");
  }

  fixReference() {
    return this.request("POST", "/reference");
  }
}

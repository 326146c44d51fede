// Pauses a run when its trials could not be used, and ends it when the daemon has dropped it.

import { reasonWords } from "../views/words.js";

const [GO_ON, KEEP, DISCARD] = ["Go on", "Stop, and keep the recording", "Stop and discard"];
const [BACK, REALLY] = ["Back", "Discard"];
const NO_DAEMON = [
  "The daemon does not answer",
  "If only the connection was lost, you can go on when it is back. A restart ends this run.",
];

/** The person gave up. */
export class Stopped extends Error {
  constructor(deleteRecording) {
    super();
    this.deleteRecording = deleteRecording;
  }
}

export class Supervisor {
  #daemon;
  #stage;
  #run;
  #unfitReason;
  #subscriptions;
  #needsEyes = false;
  #paused = false;
  #toldOfRecording = false;

  constructor(daemon, stage, run, unfitReason) {
    this.#daemon = daemon;
    this.#stage = stage;
    this.#run = run;
    this.#unfitReason = unfitReason;
    this.#subscriptions = [
      daemon.on("state", () => this.#checkSignal()),
      daemon.on("status", () => this.#checkRun()),
    ];
  }

  close() {
    this.#subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  /** Between such stretches, a person may look at the keyboard or get up. */
  async withEyes(body) {
    this.#needsEyes = true;
    try {
      this.#checkSignal();
      this.#stage.signal.throwIfAborted();
      await body();
    } finally {
      this.#needsEyes = false;
    }
  }

  /** Start `step` again after each pause, until it runs through. */
  async repeatUntilWhole(step) {
    for (;;) {
      try {
        return await step();
      } catch (error) {
        if (error.name !== "AbortError") throw error;
        await this.#pause(error.message);
      }
    }
  }

  async #pause(cause) {
    const { own_recording: ownRecording } = this.#run.status;
    const choices = ownRecording ? [GO_ON, KEEP, DISCARD] : [GO_ON, DISCARD];
    const words = [cause, "A trial that was interrupted is not used, and starts again."];
    const loss = ownRecording
      ? "The recording of all trials so far is deleted, for good."
      : "All that you have done in it is lost.";
    for (;;) {
      this.#stage.lifetime.throwIfAborted();
      const asking = this.#ask("Paused", words, choices);
      this.#paused = true;
      this.#checkSignal();
      const choice = await asking;
      this.#paused = false;
      if (choice === GO_ON) return this.#stage.resume();
      if (choice === KEEP) throw new Stopped(false);
      if ((await this.#ask("Discard this run?", [loss], [BACK, REALLY])) === REALLY)
        throw new Stopped(Boolean(ownRecording));
    }
  }

  #ask(title, words, choices) {
    return this.#stage.ask(title, words, choices, this.#stage.lifetime);
  }

  #checkSignal() {
    const reason = this.#unfitReason();
    const [cause, remedy] = reason ? obstacleWords(reason) : [];
    if (this.#paused) this.#stage.showObstacle(remedy);
    else if (reason && (this.#needsEyes || reason === "offline"))
      this.#stage.interrupt(`${cause}.`);
  }

  async #checkRun() {
    try {
      const { error, recording_error: recordingError } = await this.#run.refresh();
      if (error) return this.#stage.end(new Error(error));
      // Only a running stage shows the cause of an interruption.
      if (recordingError && !this.#toldOfRecording && !this.#stage.signal.aborted) {
        this.#toldOfRecording = true;
        this.#stage.showRecording(null);
        this.#stage.interrupt(`${recordingError} You can go on without it, for the model alone.`);
      }
    } catch (error) {
      // A lost connection may come back, but a run that the daemon has dropped does not.
      if (error.status === 404) this.#stage.end(error);
    }
  }
}

function obstacleWords(reason) {
  if (reason === "offline") return NO_DAEMON;
  const [cause, remedy] = reasonWords(reason);
  return [cause, `${remedy} Then you can go on.`];
}

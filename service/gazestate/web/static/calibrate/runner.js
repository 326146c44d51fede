// Runs trials on the stage, marks them on the tracker's clock, and repeats those that break off.

import { release, RESTING, SEATED, simulate } from "./rehearsal.js";
import { Stage } from "./stage.js";
import { Supervisor } from "./supervisor.js";

/**
 * Resolves as `script` does. Rejects with `Stopped` if the person gives up.
 * `unfitReason` tells why a trial would be lost now.
 */
export async function runOnStage(daemon, run, unfitReason, script) {
  const stage = new Stage();
  const supervisor = new Supervisor(daemon, stage, run, unfitReason);
  const whole = (step) => supervisor.repeatUntilWhole(step);

  /** An attempt that breaks off is ended as void, and then counts nowhere. */
  async function betweenMarkers(marker, simulatedPerson, body) {
    await stage.until((told) => simulate(daemon, simulatedPerson).then(told));
    daemon.mark(marker);
    try {
      await body();
      daemon.mark(`${run.key}=`);
    } catch (error) {
      daemon.mark(`${run.key}= void=true`);
      throw error;
    } finally {
      simulate(daemon, RESTING);
    }
  }

  simulate(daemon, SEATED);
  stage.showRecording(run.status.recording);
  try {
    return await script({
      stage,
      whole,
      ask: (...slide) => whole(() => stage.ask(...slide)),
      marked: (marker, simulatedPerson, body) =>
        supervisor.withEyes(() => betweenMarkers(marker, simulatedPerson, body)),
    });
  } finally {
    supervisor.close();
    stage.close();
    release(daemon);
  }
}

/** The `KEY=VALUE` words of a marker. */
export function pairs(values) {
  const text = (value) => (typeof value === "number" ? Number(value.toFixed(2)) : value);
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => `${name}=${text(value)}`)
    .join(" ");
}

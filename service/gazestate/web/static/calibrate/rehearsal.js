// With the simulator, the simulated person does the tasks too.

export const RESTING = { load: 0, attention: "external", point: null };
export const SEATED = {
  ...RESTING,
  absent: false,
  off_screen: false,
  drowsiness: 0,
  luminance_cd_m2: 100,
};
const SCRIPTED_PERSON = Object.fromEntries(Object.keys(SEATED).map((field) => [field, null]));

export const lookingAt = (x, y) => ({ point: [x, y] });

let queue = Promise.resolve();
let holding = false;

/** Resolves once the person has been told. */
export async function simulate(daemon, person) {
  // A hidden page may be closing, and this request could then overtake the release.
  if (!daemon.status?.source.simulated || document.hidden) return;
  holding = true;
  queue = queue.then(() => holding && change(daemon, person));
  await queue;
}

/** Hand the person back to the scenario: at once if the page is closing, and after the queue. */
export function release(daemon, { closing = false } = {}) {
  if (!holding) return;
  holding = false;
  if (closing) change(daemon, SCRIPTED_PERSON);
  else queue = queue.then(() => change(daemon, SCRIPTED_PERSON));
}

const change = (daemon, person) =>
  daemon.request("PATCH", "/v1/simulator", person, { keepalive: true }).catch(() => {});

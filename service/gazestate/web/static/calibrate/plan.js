// Which trials are run, and in which order. No page and no clock, so Node.js can test it.

export const WORKLOAD_CONDITIONS = ["sternberg", "tracking", "dual"].flatMap((task) =>
  ["low", "high"].map((label) => ({ task, label })),
);
export const ATTENTION_CONDITIONS = ["numerical", "verbal", "visuospatial"].flatMap((task) =>
  ["external", "internal"].map((label) => ({ task, label })),
);

export const STIMULUS_MS = 800;
export const MASK_MS = 400;
// With 8 to 11 screens, this lead-in makes trials of 10.4 to 14 s.
export const LEAD_IN_MS = 800;
const CHECKED_SHARE = 0.25;

export const between = (low, high) => low + Math.floor(Math.random() * (high - low + 1));
export const pick = (items) => items[between(0, items.length - 1)];
export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function shuffled(items) {
  const left = [...items];
  return times(left.length, () => left.splice(between(0, left.length - 1), 1)[0]);
}

/** A row of Williams' Latin square, in which each condition also follows each other once. */
export function latinSquare(conditions, participant) {
  const count = conditions.length;
  const firstRow = times(count, (place) => (place % 2 ? (place + 1) / 2 : count - place / 2));
  return firstRow.map((index) => conditions[(index + participant - 1) % count]);
}

/** { practice, blocks }: lists of trials, with a break between blocks. */
export function planWorkload(form, participant) {
  const order = latinSquare(WORKLOAD_CONDITIONS, participant);
  const lasting = (seconds) => (condition) => ({ ...condition, seconds });
  const practice = WORKLOAD_CONDITIONS.filter(({ label }) => label === "low").map(lasting(10));
  if (form === "short") {
    // Workload is a level over more than one such trial, so those of one difficulty go together.
    const isLater = ({ label }) => label !== order[0].label;
    const grouped = order.toSorted((a, b) => isLater(a) - isLater(b));
    // There and back again, so that a steady drift falls on every condition alike.
    return { practice, blocks: [[...grouped, ...grouped.toReversed()].map(lasting(18))] };
  }
  const seven = (condition) => times(7, (index) => lasting(index ? 40 : 15)(condition));
  return { practice, blocks: [order.slice(0, 3).flatMap(seven), order.slice(3).flatMap(seven)] };
}

/** 126 s, which leaves 54 s of the three minutes for reading and answering. */
export function planCheck() {
  const corners = [0.1, 0.9].flatMap((x) => [0.1, 0.9].map((y) => ({ x, y })));
  // The pupil widens more slowly than it narrows.
  const dark = { shade: "dark", ms: 8000 };
  const bright = { shade: "bright", ms: 6000 };
  return {
    dots: [{ x: 0.5, y: 0.5 }, ...shuffled(corners)].map((place) => ({ ...place, ms: 2000 })),
    lights: [dark, bright, dark, bright],
    pairCount: 4,
    stepMs: 10_000,
  };
}

export function planAttention(form) {
  const block = (repeats) => {
    const conditions = shuffled(times(repeats, () => ATTENTION_CONDITIONS).flat());
    const checks = shuffled(
      times(conditions.length, (index) => index < CHECKED_SHARE * conditions.length),
    );
    return conditions.map((condition, index) => ({
      ...condition,
      screens: between(8, 11),
      checked: checks[index],
    }));
  };
  const practice = ATTENTION_CONDITIONS.map((condition) => ({
    ...condition,
    screens: 4,
    checked: true,
  }));
  return { practice, blocks: form === "short" ? [block(3)] : [block(8), block(8)] };
}

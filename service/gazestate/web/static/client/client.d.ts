/** The label of a state that has none, or whose last message is stale. */
export const UNKNOWN: "unknown";

export interface Labels {
  workload: "low" | "medium" | "high";
  effort: "low" | "medium" | "high";
  attention: "external" | "internal";
  presence: "on_screen" | "off_screen" | "away";
  drowsiness: "alert" | "drowsy";
}

/** A user's own model has its own labels. */
export type Label<Name extends string> =
  (Name extends keyof Labels ? Labels[Name] : string) | "unknown";

export interface Estimate {
  label: string | null;
  score: number | null;
  since: number | null;
  /** Why there is no label, such as `warming_up` or `eyes_lost`. */
  reason: string | null;
  probabilities: Record<string, number> | null;
  because: { feature: string; text: string; effect: number }[];
  forced?: boolean;
}

export interface Quality {
  valid: number;
  rate_hz: number;
}

/** Left, top, width and height, in shares of the screen from its top left. */
export type Rectangle = readonly [number, number, number, number];

/** The present fixation, in shares of the screen. Beside the screen, they pass 0 or 1. */
export interface Gaze {
  x: number;
  y: number;
  /** The smallest region that is looked at, of any application. */
  region: string | null;
  region_by_owner: Record<string, string>;
}

/** Whether the page's place on the screen is known, or else why not. */
export type Place =
  "known" | "needs_pointer" | "needs_fullscreen" | "in_frame" | "other_screen" | "no_screen";

/** Something that lasts. `t` is when the daemon knew of it, and `start_t` when it began. */
interface Spell {
  t: number;
  start_t: number;
  /** Null while it lasts. */
  duration_s: number | null;
}

export interface State {
  type: "state";
  seq: number;
  /** Seconds since the first sample. */
  t: number;
  unix: number | null;
  states: Record<string, Estimate>;
  quality: Quality;
  /** How the daemon knows the screen's light. */
  light: "measured" | "reported" | "unknown";
  gaze: Gaze | null;
  /** Why there is no gaze, such as `no_screen` or `eyes_lost`. */
  gaze_reason: string | null;
}

/** The most used fields. /v1/schema has them all. */
export interface Status {
  type: "status";
  version: string;
  hop_s: number;
  profile: string | null;
  quality: Quality;
  source: {
    name: string;
    simulated: boolean;
    connected: boolean;
    rate_hz: number;
    problem: string | null;
    remedy: string | null;
    [other: string]: unknown;
  };
  [other: string]: unknown;
}

type Column = `${"left" | "right"}_${"x_deg" | "y_deg" | "pupil"}`;

/** What `on` passes to a listener. */
export interface Events {
  /** Null when the state has gone stale. */
  state: State | null;
  status: Status;
  connection: boolean;
  dropped: { count: number };
  error: { detail: string; refused: string | null; samples: number };
  /** Of this client's regions; with the topic `region`, of every application's. */
  region: Spell & { event: "enter" | "leave"; region: string; owner: string };
  fixation: Spell & {
    event: "start" | "end";
    x: number | null;
    y: number | null;
    x_deg: number;
    y_deg: number;
  };
  blink: Spell & { duration_s: number };
  place: Place | null;
  change: { state: string; from: string | null; to: string | null; t: number; forced?: boolean };
  marker: { t: number; text: string };
  features: { t: number; features: Record<string, number | null> };
  images: { t: number; size: number; names: string[]; pixels: string };
  samples: { t: number[]; pupil_unit: string } & Record<Column, (number | null)[]>;
}

export interface Options {
  /** The daemon. Default: the one that served this module, else http://127.0.0.1:8765 */
  url?: string;
  token?: string | null;
  /** Topics besides `state` and `status`. */
  topics?: (
    "change" | "marker" | "fixation" | "blink" | "region" | "features" | "images" | "samples"
  )[];
  /** Keep data-workload and its like up to date on <html>. Default: true */
  attributes?: boolean;
  /** Report the page's background, as a guess, while it is visible. Default: true */
  luminance?: boolean;
  /** Make each element with `data-gaze-region` a region, and give it `data-gazed`. Default: true */
  regions?: boolean;
  /** Keep the last label for up to 15 s while the reason is `light_change`. Default: true */
  holdThroughLightChange?: boolean;
  /** For Node.js before 22: the class from the `ws` package. */
  WebSocket?: new (url: string, protocols: string[]) => unknown;
}

export class Client {
  constructor(options?: Options);

  /** The newest state; null if it is stale. */
  readonly state: State | null;
  readonly status: Status | null;
  readonly connected: boolean;
  /** Which of this client's regions is looked at. */
  readonly region: string | null;
  /** Unless it is `known`, no element is a region. Null while there is none to place. */
  readonly place: Place | null;
  /** Samples that were pushed while there was no daemon, or that it refused. */
  readonly droppedSamples: number;
  /** May be changed: the next request and the next attempt to connect use it. */
  token?: string | null;

  label<Name extends string>(name: Name): Label<Name>;

  /** Calls back with the present label, if known, and on each change. Returns a way to stop. */
  onChange<Name extends string>(
    name: Name,
    listener: (label: Label<Name>, before: Label<Name>) => void,
  ): () => void;

  on<Type extends keyof Events>(type: Type, listener: (event: Events[Type]) => void): () => void;

  /**
   * Place a marker now, or at a reading of `performance.now()` such as an event's `timeStamp`.
   * It waits through a lost connection, and resolves once the daemon has read it.
   */
  mark(text: string, atMs?: number): Promise<void>;

  /**
   * Send samples to a daemon that serves `push:`. Each key is a column of the table format, such
   * as `t` (seconds on any clock) or `left_pupil_mm`: a number for one sample, or an array for
   * many. `marker` takes text. Null and NaN are missing. A refusal comes as an `error` event.
   */
  push(columns: Record<string, number | string | null | ArrayLike<number | string | null>>): void;

  /**
   * From 0 (black) to 1 (white), linear; null withdraws it. It ends the guessing from the page's
   * background, and counts only while the page is connected and visible.
   */
  reportLuminance(luminance: number | null): void;

  /** Replace the regions that this client has besides its elements. `{}` withdraws them. */
  setRegions(rectangles: Record<string, Rectangle>): void;

  /** Start a new participant. `values`, such as a group, become columns of the recording. */
  beginSession(name?: string | null, values?: Record<string, string | number>): Promise<Status>;

  /** Force a label for every subscriber; null releases it. */
  force(state: string, label: string | null, durationS?: number): Promise<Record<string, string>>;

  /** Call a REST route. Rejects with the daemon's explanation. */
  request<Answer = unknown>(
    method: string,
    path: string,
    body?: object,
    init?: RequestInit,
  ): Promise<Answer>;

  close(): void;
}

/** Follow a daemon, which need not be running yet. */
export function connect(options?: Options): Client;

/** The relative luminance of the page's background colour, from 0 to 1. */
export function pageLuminance(): number;

"""A scripted person at the calibration page."""

from tests.daemon import Daemon, wait_for
from tests.web.helpers import markers

SPEED = 12

# A person who reads no instructions, but remembers the letters and counts what is asked.
# They press the first button of every slide whose text does not match `waitsAt`.
PERSON = """(waitsAt) => {
  const scene = document.querySelector("#scene");
  const text = (selector) => scene.querySelector(selector)?.textContent ?? "";
  let targets = "", instruction = "", count = 0;
  new MutationObserver(() => {
    if (text(".hint").includes("remember")) targets = text(".letters");
    else if (/^[A-Z]$/.test(text(".letters"))) {
      const key = targets.includes(text(".letters")) ? "f" : "d";
      setTimeout(() => dispatchEvent(new KeyboardEvent("keydown", { key })), 30);
    }
    const [left, right] = text(".comparison").split("<");
    if (instruction.includes("comparisons") && +left < +right) count += 1;
    const input = scene.querySelector("input");
    if (input) input.value = count;
    else if (text("h2")) [instruction, count] = [text("h2"), 0];
    if (!(waitsAt && scene.textContent.match(waitsAt))) scene.querySelector("button")?.click();
  }).observe(scene, { childList: true, subtree: true });
}"""

MEAN_LUMINANCE = """async (png) => {
  const image = Object.assign(new Image(), { src: `data:image/png;base64,${png}` });
  await image.decode();
  const context = new OffscreenCanvas(image.width, image.height).getContext("2d");
  context.drawImage(image, 0, 0);
  const { data } = context.getImageData(0, 0, image.width, image.height);
  const weights = [0.2126, 0.7152, 0.0722, 0];
  let sum = 0;
  data.forEach((byte, i) => (sum += weights[i % 4] * ((byte / 255 + 0.055) / 1.055) ** 2.4));
  return sum / (image.width * image.height);
}"""

SET_PLAN = """async ([state, plan]) => {
  (await import(`/static/calibrate/${state}.js`))[state].plan = () => plan;
}"""
ENDLESS_TRIAL = {"task": "sternberg", "label": "high", "seconds": 100_000}
BEGUN, VOID = "workload=high task=sternberg trial=1", "workload= void=true"
BRIEF_TRIAL = ENDLESS_TRIAL | {"seconds": 1}


def fast_daemon(**options):
    return Daemon("sim:calm", "--speed", SPEED, "--hop", 2, **options)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def prepare(page, daemon, state, profile, form="short", trials=None, practice=(), waits_at=None):
    """Fill in the first screen. With `trials`, those are run in place of the form's."""
    page.set_viewport_size({"width": 800, "height": 600})
    page.goto(f"{daemon.url}/calibrate?speed={SPEED}")
    page.locator(f'[value="{state}"]').check()
    page.locator(f'[value="{form}"]').check()
    page.get_by_label("Profile name").fill(profile)
    page.evaluate(PERSON, waits_at)
    if trials:
        page.evaluate(SET_PLAN, [state, {"practice": list(practice), "blocks": [trials]}])


def start(page, *arguments, **options):
    prepare(page, *arguments, **options)
    page.locator("#start").click()


def begin_endless_trial(page, daemon, form="short", waits_at="Paused|Discard"):
    daemon.http.post("/v1/session").raise_for_status()
    start(page, daemon, "workload", "Ada", form, [ENDLESS_TRIAL], waits_at=waits_at)
    wait_for(lambda: BEGUN in markers(daemon))


def trial_markers(daemon, state="workload"):
    texts = [marker["text"] for marker in daemon.http.get("/v1/markers").json()]
    return [text for text in texts if text.startswith(f"{state}=")]

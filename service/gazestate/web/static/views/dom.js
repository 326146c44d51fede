// Building the page from text. Nothing here parses HTML, so users' text stays text.

export const $ = (selector, within = document) => within.querySelector(selector);

export function el(tag, properties, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties ?? {})) {
    if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...nodes(children));
  return element;
}

/** Replace the children only if they differ, which spares selections and screen readers. */
export function fill(parent, ...children) {
  const fresh = parent.cloneNode();
  fresh.append(...nodes(children));
  fresh.normalize();
  if (!fresh.isEqualNode(parent)) parent.replaceChildren(...fresh.childNodes);
}

/** The terms and values of a description list; a pair without a value is left out. */
export function facts(pairs) {
  return Object.entries(pairs)
    .filter(([, value]) => isShown(value))
    .flatMap(([term, value]) => [el("dt", null, term), el("dd", null, value)]);
}

export function table(headings, rows) {
  const cells = ([first, ...rest]) => [
    el("th", { scope: "row" }, first),
    rest.map((value) => el("td", null, value)),
  ];
  return el(
    "table",
    null,
    el(
      "thead",
      null,
      el(
        "tr",
        null,
        headings.map((text) => el("th", { scope: "col" }, text)),
      ),
    ),
    el(
      "tbody",
      null,
      rows.map((row) => el("tr", null, cells(row))),
    ),
  );
}

const isShown = (value) => value != null && value !== false && value !== "";
const nodes = (children) => children.flat(Infinity).filter(isShown);

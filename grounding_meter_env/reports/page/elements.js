// Text from a run only ever becomes a text node, so it cannot turn into markup.

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function drawn(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const distinct = (values) => [...new Set(values)];

const breakable = (text) => text.split(/(?<=_)/).flatMap((piece) => [piece, make("wbr", {})]);

/** Cells for one column: whole numbers stay whole unless the column holds fractions too. */
function columnOf(name, values, digits) {
  const numeric = values.some((value) => typeof value === "number");
  const whole = values.every((value) => typeof value !== "number" || Number.isInteger(value));
  const className = numeric ? "number" : "";
  const cell = (value) => {
    const written = typeof value === "number" ? value.toFixed(whole ? 0 : digits) : (value ?? "–");
    const node = make("td", { className: value == null ? `${className} null` : className }, written);
    node.dataset.name = name; // a phone shows it in place of the heading
    return node;
  };
  return { name, className, cell };
}

addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});

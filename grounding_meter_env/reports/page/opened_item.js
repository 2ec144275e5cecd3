const dialog = document.querySelector("dialog");

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function definitions(className, entries) {
  const entry = ([term, text]) => make("div", {}, make("dt", {}, term), make("dd", {}, text));
  return make("dl", { className }, ...entries.map(entry));
}

/** Probabilities against doses, a line for each kind of context. */
function smallCurve(title, lines) {
  const [left, right, top, bottom] = [30, 290, 8, 108];
  const doses = distinct(Object.values(lines).flatMap((line) => line.map(([dose]) => dose)));
  const x = (dose) => left + ((right - left) * dose) / Math.max(1, ...doses);
  const y = (p) => bottom - (bottom - top) * p;
  const rules = [0, 0.5, 1].flatMap((p) => [
    drawn("line", { x1: left, x2: right, y1: y(p), y2: y(p), class: p === 0.5 ? "even" : "" }),
    drawn("text", { x: left - 8, y: y(p) + 4, "text-anchor": "end" }, String(p)),
  ]);
  const ticks = doses.map((dose) =>
    drawn("text", { x: x(dose), y: bottom + 18, "text-anchor": "middle" }, String(dose)),
  );
  const labels = Object.keys(lines);
  const paths = labels.map((label, place) => {
    const points = lines[label].map(([dose, p]) => [x(dose), y(p)]);
    const dots = points.map(([cx, cy]) => drawn("circle", { cx, cy, r: 2.8 }));
    return drawn("g", { class: `line-${place}` }, drawn("polyline", { points: points.join(" ") }), ...dots);
  });
  const key = (label, place) => make("span", {}, make("i", { className: `line-${place}` }, "● "), label);
  return make(
    "div",
    { className: "curve" },
    make("p", { className: "note" }, title),
    drawn("svg", { viewBox: "0 0 300 130", role: "img", "aria-label": title }, ...rules, ...ticks, ...paths),
    make("p", { className: "legend" }, ...labels.map(key)),
  );
}

function conversation({ reason, turns }) {
  const turn = ([label, text]) =>
    label ? [make("small", {}, label), make("pre", {}, text)] : [make("h4", {}, text)];
  const why = reason ? [make("p", {}, `No reading: ${reason}`)] : [];
  return make("div", { className: "exchange" }, ...why, ...turns.flatMap(turn));
}

function cellRow(cell, columns) {
  const outcome = make("span", { className: `outcome ${cell.mark}` }, cell.outcome);
  const first = make("td", {}, outcome);
  const row = make("tr", { className: `cell ${cell.mark}` }, first);
  row.append(...columns.map((column) => column.cell(cell.columns[column.name])));
  if (!cell.turns.length && !cell.reason) return row;
  const button = make("button", { ariaExpanded: "false", ariaLabel: "Prompt" });
  const detail = make("tr", {}, make("td", { colSpan: columns.length + 1 }, conversation(cell)));
  first.prepend(button);
  row.classList.add("opens");
  row.onclick = () => {
    button.ariaExpanded = String(!detail.isConnected);
    if (detail.isConnected) detail.remove();
    else row.after(detail);
  };
  return row;
}

function cellTable(cells, key) {
  const names = distinct([...key.map(([name]) => name), ...cells.flatMap((cell) => Object.keys(cell.columns))]);
  const columns = names.map((name) => columnOf(name, cells.map((cell) => cell.columns[name]), 3));
  const head = [{ name: "Outcome", className: "" }, ...columns];
  const rows = cells.map((cell) => cellRow(cell, columns));
  const table = make(
    "table",
    { className: "folding" },
    make("thead", {}, make("tr", {}, ...head.map(({ name, className }) => make("th", { className }, name)))),
    make("tbody", {}, ...rows),
  );
  rows[0].click();
  const wrong = cells.filter((cell) => cell.mark === "wrong").length;
  const kept = cells.some((cell) => cell.turns.length);
  const notes = [
    cells.length > 1 && wrong ? `${wrong} of ${cells.length} rows are wrong, and come first.` : "",
    kept ? "Click a row for its prompt." : "These results keep no prompts.",
  ];
  return [make("p", { className: "note" }, notes.join(" ")), table];
}

async function openItem(row, listing) {
  const { cells, curve, curveTitle } = row.packed ? await unpack(row.packed) : { cells: [], curve: {} };
  const written = (value) => (typeof value === "number" ? value.toFixed(2) : value);
  const scores = listing.columns.map(([, title], place) => [title, written(row.scores[place])]);
  const facts = cells.length ? row.answers : scores.filter(([, value]) => value != null);
  const curves = Object.keys(curve).length ? [smallCurve(curveTitle, curve)] : [];
  const key = listing.key.filter(([name]) => cells.some((cell) => name in cell.columns));
  dialog.querySelector(".notice").textContent = listing.notices[row.run];
  dialog.lastElementChild.replaceChildren(
    make("h3", { className: row.question?.length > 200 ? "long" : "" }, row.question ?? row.item),
    make("p", { className: "note" }, [row.item, row.stratum, row.run].join(" · "), ...flagOf(row, listing)),
    make("div", { className: "overview" }, definitions("answers", facts), ...curves, definitions("key", key)),
    ...(cells.length ? cellTable(cells, key) : []),
  );
  // The item gets an entry in the history, so that Back closes it and stays on the page.
  if (!history.state?.item) history.pushState({ item: true }, "");
  dialog.showModal();
  dialog.scrollTop = 0;
}

const flagOf = (row, { flag }) => (row.flagged ? [make("span", { className: "flag" }, flag.title)] : []);

addEventListener("popstate", () => history.state?.item || dialog.close());
dialog.onclose = () => history.state?.item && history.back();

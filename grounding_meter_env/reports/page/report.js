"use strict";
// Text from a run only ever becomes a text node, so it cannot turn into markup.

const FIRST_ROWS = 15, MORE_ROWS = 200;
const dialog = document.querySelector("dialog");

function make(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const spaced = (name) => name.replaceAll("_", " ");

const breakable = (text) => text.split(/(?<=_)/).flatMap((piece) => [piece, make("wbr", {})]);

/** Cells for one column: whole numbers stay whole unless the column holds fractions too. */
function columnOf(values, digits) {
  const numeric = values.some((value) => typeof value === "number");
  const whole = values.every((value) => typeof value !== "number" || Number.isInteger(value));
  const className = numeric ? "number" : "";
  const written = (value) => {
    if (typeof value === "number") return value.toFixed(whole ? 0 : digits);
    return typeof value === "object" ? JSON.stringify(value) : String(value);
  };
  const cell = (value) =>
    value == null
      ? make("td", { className: `${className} null` }, "–")
      : make("td", { className }, ...breakable(written(value)));
  return { className, cell };
}

async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function conversation(exchanges) {
  const blocks = exchanges.flatMap(({ messages, reply }, place) => {
    const call = exchanges.length > 1 ? `call ${place + 1}: ` : "";
    const turns = reply == null ? messages : [...messages, { role: "reply", content: reply }];
    return turns.flatMap(({ role, content }) => [
      make("small", {}, call + role),
      make("pre", {}, content),
    ]);
  });
  return make("div", { className: "exchange" }, ...blocks);
}

function recordRow(record, columns) {
  const row = make("tr", {}, ...columns.map(({ name, cell }) => cell(record[name])));
  if (!record.exchanges?.length) return row;
  const button = make("button", { ariaExpanded: "false", ariaLabel: "Prompt" });
  const cell = make("td", { colSpan: columns.length + 1 }, conversation(record.exchanges));
  const detail = make("tr", {}, cell);
  row.prepend(make("td", {}, button));
  row.className = "opens";
  row.onclick = () => {
    button.ariaExpanded = String(!detail.isConnected);
    if (detail.isConnected) detail.remove();
    else row.after(detail);
  };
  return row;
}

/** Fields that are the same in every record are said once, above the table. */
function recordTable(records) {
  const names = [...new Set(records.flatMap(Object.keys))].filter((name) => name !== "exchanges");
  const varies = (name) =>
    records.length === 1 || records.some((record) => record[name] !== records[0][name]);
  const same = names.filter((name) => !varies(name) && records[0][name] !== "");
  const columns = names
    .filter(varies)
    .map((name) => ({ name, ...columnOf(records.map((record) => record[name]), 4) }));
  const prompts = records.some((record) => record.exchanges?.length);
  const head = columns.map(({ name, className }) => make("th", { className }, name));
  const rows = records.map((record) => recordRow(record, columns));
  for (const row of rows) if (prompts && !row.onclick) row.prepend(make("td", {}));
  const notes = same.map((name) => `${name}: ${records[0][name]}`);
  if (!prompts) notes.push("no prompts are kept here");
  const table = make(
    "table",
    {},
    make("thead", {}, make("tr", {}, ...(prompts ? [make("th", {})] : []), ...head)),
    make("tbody", {}, ...rows),
  );
  rows[0]?.click();
  return [
    make("p", { className: "note" }, notes.join(" · ")),
    make("div", { className: "scroll" }, table),
  ];
}

async function openItem(row) {
  dialog.lastElementChild.replaceChildren(
    make("h3", {}, row.question ?? row.item),
    make("p", { className: "note" }, [row.item, row.stratum, row.run].join(" · ")),
    ...recordTable(row.records ? await unpack(row.records) : []),
  );
  dialog.showModal();
  dialog.scrollTop = 0;
}

function itemColumns({ rows, columns, several, flag }) {
  const question = (_, row) =>
    make(
      "td",
      { className: "question" },
      make("button", {}, row.question ?? row.item),
      make("small", {}, row.question ? row.item : ""),
      row.flagged ? make("span", { className: "flag" }, spaced(flag)) : "",
    );
  const column = (name, value) => ({ name, value, ...columnOf(rows.map(value), 2) });
  const strata = new Set(rows.map((row) => row.stratum));
  return [
    { name: "item", value: (row) => row.question ?? row.item, className: "", cell: question },
    ...(several ? [column("run", (row) => row.run)] : []),
    ...(strata.size > 1 ? [column("stratum", (row) => row.stratum)] : []),
    ...columns
      .map((name, place) => column(spaced(name), (row) => row.scores[place]))
      .filter(({ value }) => rows.some((row) => value(row) != null)),
  ];
}

/** Missing values come last in either direction. */
function byValue(value, sign) {
  const collator = new Intl.Collator("en", { numeric: true });
  return (first, second) => {
    const [a, b] = [value(first), value(second)];
    if (a == null || b == null) return (a == null) - (b == null);
    return sign * (typeof a === "number" ? a - b : collator.compare(a, b));
  };
}

function listItems(section) {
  const [data, search, count, head, body, more] = ["script", "input", "output", "thead", "tbody", ".more"]
    .map((selector) => section.querySelector(selector));
  const listing = JSON.parse(data.textContent);
  const columns = itemColumns(listing);
  let shown = FIRST_ROWS;

  function matches(row, words) {
    const texts = [row.item, row.question, row.stratum, listing.several && row.run];
    texts.push(row.flagged && spaced(listing.flag), ...row.scores);
    const all = texts.filter((text) => typeof text === "string").join(" ").toLowerCase();
    return words.every((word) => all.includes(word));
  }

  function draw() {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = listing.rows.filter((row) => matches(row, words));
    const rows = found.slice(0, shown).map((row) => {
      const cells = columns.map(({ cell, value }) => cell(value(row), row));
      for (let at = 1; at < cells.length; at++) cells[at].dataset.name = columns[at].name;
      return make("tr", { className: "opens", onclick: () => openItem(row) }, ...cells);
    });
    body.replaceChildren(...rows);
    count.value = found.length ? `${rows.length} of ${found.length} shown` : "No item matches.";
    more.hidden = rows.length === found.length;
  }

  function heading({ name, value, className }) {
    const cell = make("th", { className }, make("button", {}, name));
    cell.onclick = () => {
      const ascending = cell.ariaSort !== "ascending";
      for (const other of cell.parentNode.children) other.ariaSort = null;
      cell.ariaSort = ascending ? "ascending" : "descending";
      listing.rows.sort(byValue(value, ascending ? 1 : -1));
      draw();
    };
    return cell;
  }

  head.append(make("tr", {}, ...columns.map(heading)));
  search.oninput = draw;
  more.onclick = () => {
    shown += MORE_ROWS;
    draw();
  };
  draw();
}

document.querySelectorAll(".items").forEach(listItems);
addEventListener("beforeprint", () => {
  for (const folded of document.querySelectorAll("details")) folded.open = true;
});

const FIRST_ROWS = 10, MORE_ROWS = 200;

function itemColumns(listing) {
  const { rows, columns } = listing;
  const question = (_, row) =>
    make(
      "td",
      { className: "question" },
      make("button", {}, row.question ?? row.item),
      make("small", {}, row.question ? row.item : ""),
      ...flagOf(row, listing),
    );
  const column = (name, value, code) => ({ value, code, ...columnOf(name, rows.map(value), 2) });
  const varying = ({ value }) => distinct(rows.map(value)).length > 1;
  return [
    { name: "Item", value: (row) => row.question ?? row.item, className: "", cell: question },
    ...[column("Run", (row) => row.run), column("Stratum", (row) => row.stratum)].filter(varying),
    ...columns
      .map(([code, title], place) => column(title, (row) => row.scores[place], code))
      .filter(({ value }) => rows.some((row) => value(row) != null)),
  ];
}

/** A menu for each way to narrow the list. Its `keeps(row)` says whether the choice keeps a row. */
function filtersOf({ rows, flag }) {
  const menu = (name, all, choices) => {
    const counted = choices.map(([label, keeps]) => [label, keeps, rows.filter(keeps).length]);
    const used = [[all, () => true], ...counted.filter(([, , count]) => count > 0)];
    const options = used.map(([label, , count]) => new Option(count ? `${label} (${count})` : label, label));
    const select = make("select", { ariaLabel: name }, ...options);
    return Object.assign(select, { keeps: (row) => used[select.selectedIndex][1](row) });
  };
  const byValue = (name, value) => {
    const values = distinct(rows.map(value)).filter((each) => each != null).sort();
    const choices = values.map((each) => [each, (row) => value(row) === each]);
    return menu(name, `Any ${name}`, values.length > 1 ? choices : []);
  };
  const outcomes = [
    ...(flag ? [[flag.title, (row) => row.flagged]] : []),
    ["With a wrong answer", (row) => row.wrong],
    ["With a cell not read", (row) => row.unread],
  ];
  const parts = distinct(rows.flatMap((row) => Object.keys(row.parts)));
  return [
    menu("outcome", "Any outcome", outcomes),
    byValue("run", (row) => row.run),
    ...parts.map((name) => byValue(name, (row) => row.parts[name])),
  ].filter((select) => select.length > 1);
}

function searchedText(row, { flag, notices }) {
  const several = Object.keys(notices).length > 1;
  const flagged = row.flagged ? [flag.name, flag.name.replaceAll("_", " "), flag.title] : [];
  const answers = row.answers.map(([, text]) => text);
  const texts = [row.item, row.question, row.stratum, several && row.run, ...flagged, ...answers];
  return [...texts, ...row.scores].filter((text) => typeof text === "string").join("\n").toLowerCase();
}

/** Rows that hold the phrase or, if none does, those that hold all its words. */
function found(rows, query) {
  const phrase = query.trim().toLowerCase();
  const exact = rows.filter((row) => row.text.includes(phrase));
  const words = phrase.split(/\s+/);
  return exact.length ? exact : rows.filter((row) => words.every((word) => row.text.includes(word)));
}

/** Missing values come last in either direction. */
function inOrderOf(value, sign) {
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
  const columns = itemColumns(listing), filters = filtersOf(listing);
  for (const row of listing.rows) row.text = searchedText(row, listing);
  let shown = FIRST_ROWS;

  function draw() {
    const kept = found(listing.rows, search.value).filter((row) => filters.every(({ keeps }) => keeps(row)));
    const rows = kept.slice(0, shown).map((row) => {
      const cells = columns.map(({ cell, value }) => cell(value(row), row));
      return make("tr", { className: "opens", onclick: () => openItem(row, listing) }, ...cells);
    });
    body.replaceChildren(...rows);
    count.value = kept.length ? `${rows.length} of ${kept.length} shown` : "No item matches.";
    more.hidden = rows.length === kept.length;
  }

  function heading({ name, code, value, className }) {
    const cell = make("th", { className }, make("button", {}, name), make("code", {}, ...breakable(code ?? "")));
    cell.onclick = () => {
      const ascending = cell.ariaSort !== "ascending";
      for (const other of cell.parentNode.children) other.ariaSort = null;
      cell.ariaSort = ascending ? "ascending" : "descending";
      listing.rows.sort(inOrderOf(value, ascending ? 1 : -1));
      draw();
    };
    return cell;
  }

  head.append(make("tr", {}, ...columns.map(heading)));
  search.after(...filters);
  for (const control of [search, ...filters]) control.oninput = draw;
  more.onclick = () => {
    shown += MORE_ROWS;
    draw();
  };
  draw();
}

document.querySelectorAll(".items").forEach(listItems);

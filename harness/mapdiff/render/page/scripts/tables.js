// The tables of classes and of slices. A column is `{name, value(index), cell(index)}`.

const sortOrders = new Map(); // by table: {name, sign}

function numberColumn(name, value, format, extra = {}) {
  return { name, value, cell: index => format(value(index)), ...extra };
}

/** The metric with its 95% interval, which is also drawn as a bar. */
function metricColumns({ value, low, high }) {
  const bar = index =>
    html(
      "span",
      { class: "range", "aria-hidden": "true" },
      html("i", { style: `left:${100 * low[index]}%;right:${100 - 100 * high[index]}%` }),
      html("b", { style: `left:${100 * value[index]}%` }),
    );
  const interval = index =>
    Number.isFinite(low[index])
      ? [bar(index), `${low[index].toFixed(2)}–${high[index].toFixed(2)}`]
      : "–";
  const columns = [numberColumn(data.metric, index => value[index], formatShare)];
  if (low.some(Number.isFinite)) {
    columns.push({ name: "95% interval", value: index => low[index], cell: interval, quiet: true });
  }
  return columns;
}

function countColumns(counts, split) {
  const column = (name, key, format, extra) =>
    numberColumn(name, index => counts[index][key], format, extra);
  const columns = [
    column("TP", "tp", formatCount, { startsGroup: true }),
    column("FP", "fp", formatCount),
    column("FN", "fn", formatCount),
    column("precision", "precision", formatShare),
    column("recall", "recall", formatShare),
  ];
  if (!["mistakes", "fp", "fn"].includes(selection.kind)) {
    const ofKind = countKind(selection, split);
    const { name } = KINDS.find(({ key }) => key === selection.kind);
    columns.push(numberColumn(name, index => ofKind[index], formatCount));
  }
  return columns;
}

/** Each class's own best threshold, as a button that applies it. */
function bestThresholdColumn(model) {
  const cell = label => {
    const text = model.bestThresholds[label];
    if (!text) return "–";
    if (validThreshold(text) !== Number(text)) return text;
    const onclick = () => select({ label, threshold: Number(text), cell: null });
    return html("button", { class: "link", "data-key": `best-${label}`, onclick }, text);
  };
  const value = label => parseFloat(model.bestThresholds[label]);
  return { name: "best threshold", value, cell, startsGroup: true };
}

function sortedRows(rows, column, sign) {
  const compare = (one, other) => {
    const [a, b] = [column.value(one), column.value(other)];
    if (typeof a === "string") return sign * a.localeCompare(b, undefined, { numeric: true });
    return Number.isNaN(a) - Number.isNaN(b) || sign * (a - b) || 0;
  };
  return [...rows].sort(compare);
}

/** Draws a table whose rows select a class or a slice. `order` is its first sort order. */
function drawTable(id, { part, heading, names, rows, columns, order }) {
  const nameButton = index => {
    const pressed = String(selection[part] === index);
    const onclick = () => toggle(part, index);
    const attributes = { class: "name", "aria-pressed": pressed, "data-key": `${id}-${index}`, onclick };
    return html("button", attributes, names[index]);
  };
  const all = [{ name: heading, value: index => names[index], cell: nameButton }, ...columns];
  const { name: sortedBy, sign } = sortOrders.get(id) ?? order ?? {};
  const sortColumn = all.find(column => column.name === sortedBy);
  const classOf = column => [column.startsGroup && "group", column.quiet && "quiet"].filter(Boolean).join(" ");

  const headings = all.map(column => {
    const onclick = () => {
      sortOrders.set(id, { name: column.name, sign: column === sortColumn ? -sign : 1 });
      drawPage();
    };
    const direction = column === sortColumn && (sign > 0 ? "ascending" : "descending");
    const button = html("button", { "data-key": `${id}-sort-${column.name}`, onclick }, column.name);
    return html("th", { scope: "col", class: classOf(column), "aria-sort": direction }, button);
  });
  const lines = (sortColumn ? sortedRows(rows, sortColumn, sign) : rows).map(index =>
    html(
      "tr",
      { class: selection[part] === index && "chosen" },
      html("th", { scope: "row" }, nameButton(index)),
      columns.map(column => html("td", { class: classOf(column) }, column.cell(index))),
    ),
  );
  const body = html("tbody", {}, lines);
  byId(id).replaceChildren(html("thead", {}, html("tr", {}, headings)), body);
  moveByArrows(body);
}

function drawClassTable(model) {
  const counts = countMatches(model, selection, BY_CLASS);
  const query = byId("search").value.trim().toLowerCase();
  const rows = data.usedClasses.filter(label => classes[label].toLowerCase().includes(query));
  drawTable("class-table", {
    part: "label",
    heading: "class",
    names: classes,
    rows,
    order: { name: data.metric, sign: data.higherIsBetter ? 1 : -1 },
    columns: [
      numberColumn("objects", label => counts[label].objects, formatCount),
      ...metricColumns(model.byClass),
      ...countColumns(counts, BY_CLASS),
      bestThresholdColumn(model),
    ],
  });
  byId("search-count").textContent = query ? `${rows.length} of ${data.usedClasses.length}` : "";
}

function drawSliceTable(model) {
  if (!data.slices.length) return;
  const counts = countMatches(model, selection, BY_SLICE);
  drawTable("slice-table", {
    part: "slice",
    heading: data.sliceAttribute,
    names: data.slices,
    rows: [...data.slices.keys()],
    columns: [
      numberColumn("images", slice => data.sliceImages[slice], formatCount),
      numberColumn("objects", slice => counts[slice].objects, formatCount),
      ...metricColumns(model.bySlice),
      ...countColumns(counts, BY_SLICE),
    ],
  });
}

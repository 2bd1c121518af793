// The bars of the kinds of error, and the confusion matrix. Each bar and cell opens its examples.

const MOST_CONFUSED_CLASSES = 16;

function drawErrorBars(model, counts) {
  const longest = Math.max(...counts.kinds, 1);
  const bar = (kind, index) => {
    const cost = model.costs[index]?.[selection.label + 1]; // the mean comes before the classes
    return html(
      "button",
      {
        class: `bar ${kind.side}`,
        "aria-pressed": String(selection.kind === kind.key),
        "data-key": `bar-${kind.key}`,
        onclick: () => openExamples({ kind: kind.key }),
      },
      html("span", { class: "what" }, html("b", {}, capitalised(kind.name)), " ", kind.meaning),
      html("span", { class: "track" }, html("i", { style: `width:${(100 * counts.kinds[index]) / longest}%` })),
      html("span", { class: "count" }, formatCount(counts.kinds[index])),
      html("span", { class: "cost" }, formatPoints(cost)),
    );
  };
  for (const side of ["fp", "fn"]) {
    const bars = data.kinds.flatMap((kind, index) => (kind.side === side ? [bar(kind, index)] : []));
    byId(`${side}-bars`).replaceChildren(...bars);
  }
}

/** Calls `visit(true class, predicted class, detection, annotation)` for each selected pair. */
function eachConfusion(model, chosen, visit) {
  const { detections } = model;
  const tests = chosen.kind === "mistakes" ? null : kindTests(model, chosen);
  const visitIfSelected = (detection, annotation) => {
    const truth = annotation < 0 ? BACKGROUND : annotations.label[annotation];
    const predicted = detection < 0 ? BACKGROUND : detections.label[detection];
    const [table, row] = annotation < 0 ? [detections, detection] : [annotations, annotation];
    if (![ALL, truth, predicted].includes(chosen.label) || !inSizeAndSlice(table, row, chosen)) return;
    const isOfKind =
      !tests ||
      (detection >= 0 && tests.detection(detection)) ||
      (annotation >= 0 && tests.annotation(annotation));
    if (isOfKind) visit(truth, predicted, detection, annotation);
  };
  for (let row = 0, kept = countKept(model, chosen.threshold); row < kept; row++) {
    if (detections.status[row] <= FP) visitIfSelected(row, detections.confusedWith[row]);
  }
  model.annotations.confusedWith.forEach((partner, row) => {
    const counts = model.annotations.kind[row] >= 0;
    if (counts && !isKept(model, partner, chosen.threshold)) visitIfSelected(-1, row);
  });
}

/** The classes that are most often taken for another, then those with other mistakes. */
function mostConfused(mixUps, mistakes, present) {
  const labels = [...present].filter(label => label !== BACKGROUND);
  labels.sort((a, b) => mixUps[b] - mixUps[a] || mistakes[b] - mistakes[a] || a - b);
  return labels.slice(0, MOST_CONFUSED_CLASSES).sort((a, b) => a - b);
}

function confusionCell(truth, predicted, count, share) {
  const side = truth === predicted ? "tp" : predicted === BACKGROUND ? "fn" : "fp";
  if (!count) return html("td", { class: truth === predicted && "diagonal" });
  const attributes = {
    class: share > 0.6 ? `${side} deep` : side,
    style: `--share:${Math.round(14 + 86 * share)}%`,
    title: `${describeCell([truth, predicted])}: ${formatCount(count)}`,
    "aria-pressed": String(selection.cell?.join() === `${truth},${predicted}`),
    "data-key": `cell-${truth}-${predicted}`,
    onclick: () => openExamples({ kind: selection.kind, cell: [truth, predicted] }),
  };
  const text = count < 1e4 ? count : `${Math.round(count / 1e3)}k`;
  return html("td", {}, html("button", { ...attributes, "aria-label": attributes.title }, text));
}

function describeCell([truth, predicted]) {
  if (truth === BACKGROUND) return `Background detected as ${classes[predicted]}`;
  if (predicted === BACKGROUND) return `${classes[truth]} not detected`;
  return `${classes[truth]} detected as ${classes[predicted]}`;
}

function drawConfusion() {
  const side = BACKGROUND + 1;
  const cells = new Map();
  const present = new Set();
  const [totals, mistakes, mixUps] = [0, 0, 0].map(() => new Int32Array(side));
  eachConfusion(modelWithMistakes(selection), selection, (truth, predicted) => {
    cells.set(truth * side + predicted, (cells.get(truth * side + predicted) ?? 0) + 1);
    totals[truth]++;
    for (const label of [truth, predicted]) {
      present.add(label);
      if (truth !== predicted) mistakes[label]++;
      if (truth !== predicted && Math.max(truth, predicted) < BACKGROUND) mixUps[label]++;
    }
  });
  const shown = [...mostConfused(mixUps, mistakes, present), BACKGROUND];
  const heading = (label, scope) =>
    html("th", { scope, title: classes[label] }, html("span", {}, data.shortClasses[label] ?? "background"));
  const rows = shown.map(truth =>
    html(
      "tr",
      {},
      heading(truth, "row"),
      shown.map(predicted => {
        const count = cells.get(truth * side + predicted) ?? 0;
        return confusionCell(truth, predicted, count, count / totals[truth]);
      }),
    ),
  );
  const corner = html("td", { class: "corner" }, "predicted →", html("br"), "true ↓");
  const head = html("thead", {}, html("tr", {}, corner, shown.map(label => heading(label, "col"))));
  const body = html("tbody", {}, rows);
  byId("confusion").replaceChildren(head, body);
  byId("confusion").classList.toggle("few", shown.length <= 8);
  moveByArrows(body);
  present.delete(BACKGROUND);
  byId("confusion-count").textContent =
    present.size > MOST_CONFUSED_CLASSES
      ? `These are the ${MOST_CONFUSED_CLASSES} most confused of ${present.size} classes; select a class to see its own.`
      : "";
}

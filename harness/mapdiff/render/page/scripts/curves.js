// The curves of the selection: precision and recall, the threshold, calibration, and AP.

const ACCENT = "var(--accent)";
const MUTED = "var(--muted)";
const CALIBRATION_BINS = 10;
const CURVE_DETAIL = 0.002; // the least step between points, in count and in score
const FPPI_AXIS = { name: "false positives per image", log: true, ticks: [0.001, 0.01, 0.1, 1, 10] };
const MISS_RATE_AXIS = { name: "miss rate", log: true, ticks: [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1] };

/**
 * Running TP and FP counts as the score falls, and the counts in each bin of the calibration.
 * A long curve keeps only the points that a chart can tell apart. `without` has tests for rows to leave out.
 */
function curveOf(model, chosen, without = null) {
  const { score, status } = model.detections;
  const bins = Array.from({ length: CALIBRATION_BINS }, () => ({ count: 0, tp: 0, scores: 0 }));
  const curve = { scores: [], tp: [], fp: [], objects: countObjects(model, chosen, without), bins };
  const scoreStep = (data.scoreRange[1] - data.scoreRange[0]) * CURVE_DETAIL;
  let [tp, fp, lastScore] = [0, 0, NaN];
  let [nextCount, nextScore] = [0, Infinity];
  const addPoint = () => {
    curve.scores.push(lastScore);
    curve.tp.push(tp);
    curve.fp.push(fp);
    [nextCount, nextScore] = [(tp + fp) * (1 + CURVE_DETAIL), lastScore - scoreStep];
  };
  for (let row = 0; row < score.length; row++) {
    if (status[row] > FP || !isSelected(model.detections, row, chosen)) continue;
    // No threshold parts equal scores, so a point can only come before a lower one.
    if (score[row] < lastScore && (tp + fp >= nextCount || score[row] <= nextScore)) addPoint();
    lastScore = score[row];
    const isTp = status[row] === TP;
    if (isTp) tp++;
    else if (!without?.detection(row)) fp++;
    const bin = bins[Math.max(0, Math.min(Math.floor(lastScore * CALIBRATION_BINS), CALIBRATION_BINS - 1))];
    bin.count++;
    bin.scores += lastScore;
    if (isTp) bin.tp++;
  }
  if (!Number.isNaN(lastScore)) addPoint();
  return curve;
}

function countObjects(model, chosen, without) {
  const { kind } = model.annotations;
  let objects = 0;
  for (let row = 0; row < kind.length; row++) {
    if (kind[row] < 0 || !isSelected(annotations, row, chosen)) continue;
    if (kind[row] === LOW_SCORE || !without?.annotation(row)) objects++;
  }
  return objects;
}

function along(curve, measure) {
  return curve.tp.map((tp, point) => measure(tp, curve.fp[point], curve.objects));
}

const precisionOf = (tp, fp) => tp / (tp + fp);
const recallOf = (tp, _fp, objects) => tp / objects;
const f1Of = (tp, fp, objects) => ratesOf(tp, fp, objects).f1;

/** The axes of the main curve: miss rate against FPPI, or else precision against recall. */
function mainAxes() {
  if (!data.missRate) {
    const xAxis = { ...UNIT_AXIS, name: "recall" };
    return { xAxis, yAxis: { ...UNIT_AXIS, name: "precision" }, x: recallOf, y: precisionOf };
  }
  const count = selection.slice === ALL ? data.imagesCounted : data.sliceImagesCounted[selection.slice];
  const y = (tp, _fp, objects) => 1 - tp / objects;
  return { xAxis: FPPI_AXIS, yAxis: MISS_RATE_AXIS, x: (_tp, fp) => fp / count, y };
}

function drawMainCurve(model, curve) {
  const { xAxis, yAxis, x, y } = mainAxes();
  const lineOf = (own, style) => ({ xs: along(own, x), ys: along(own, y), ...style });
  const markerOf = (own, colour) => {
    const [{ tp, fp, objects }] = countMatches(own, selection);
    return { x: x(tp, fp, objects), y: y(tp, fp, objects), colour };
  };
  const lines = [lineOf(curve, { name: model.name, colour: ACCENT })];
  const markers = [markerOf(model, ACCENT)];
  if (model.other) {
    lines.unshift(lineOf(curveOf(model.other, selection), { name: model.other.name, colour: MUTED }));
    markers.unshift(markerOf(model.other, MUTED));
  }
  const kind = data.kinds.find(({ key }) => key === selection.kind);
  if (kind && kind !== data.kinds[LOW_SCORE]) {
    const rest = curveOf(model, selection, kindTests(model, selection));
    lines.push(lineOf(rest, { name: `without “${kind.name}”`, colour: "var(--fp)", dashed: true }));
  }
  drawChart(byId("main-curve"), { xAxis, yAxis, lines, markers });
}

function drawThresholdCurves(curve) {
  const [low, high] = data.scoreRange;
  const ticks = UNIT_AXIS.ticks.map(share => Number((low + share * (high - low)).toPrecision(6)));
  const lineOf = (name, measure, colour) => ({ name, xs: curve.scores, ys: along(curve, measure), colour });
  drawChart(byId("threshold-curves"), {
    xAxis: { name: "score threshold", ticks },
    yAxis: UNIT_AXIS,
    lines: [
      lineOf("precision", precisionOf, "var(--fp)"),
      lineOf("recall", recallOf, "var(--fn)"),
      lineOf("F1", f1Of, "var(--text)"),
    ],
    rule: selection.threshold,
  });
}

function drawCalibration(curve) {
  if (!byId("calibration")) return;
  const filled = curve.bins.filter(bin => bin.count);
  const xs = filled.map(bin => bin.scores / bin.count);
  const ys = filled.map(bin => bin.tp / bin.count);
  drawChart(byId("calibration"), {
    xAxis: { ...UNIT_AXIS, name: "score" },
    yAxis: { ...UNIT_AXIS, name: "share that are TP" },
    lines: [
      { name: "perfectly calibrated", xs: [0, 1], ys: [0, 1], colour: MUTED, dashed: true },
      { xs, ys, colour: ACCENT, dots: true },
    ],
  });
}

function drawByIou(model) {
  const count = data.iouLevels.length;
  const start = count * (selection.label + 1); // the mean comes before the classes
  drawChart(byId("by-iou"), {
    xAxis: { name: `${data.overlap} threshold`, ticks: [0.5, 0.6, 0.7, 0.8, 0.9, 1] },
    yAxis: { ...UNIT_AXIS, name: "AP" },
    lines: model.byIou.map(({ name, colour, values }, index) => ({
      name,
      colour,
      dashed: index % 2 === 1,
      xs: data.iouLevels,
      ys: values.subarray(start, start + count),
    })),
  });
}

/** One class's points, and the area that each evaluator calls their AP. Python drew the paths. */
function drawPanels(model) {
  if (!byId("panels")) return;
  const label = selection.label === ALL ? model.largestClass : selection.label;
  const drawn = model.panels[label];
  const which = selection.label === ALL ? ", the class with the most objects," : "";
  byId("panels").hidden = !drawn;
  byId("panels-class").textContent = drawn
    ? `The dots are ${classes[label]}${which} at ${data.overlap} ${data.classIou[label]}`
    : "This class has no objects, and so no curve";
  if (!drawn) return;
  byId("panels").querySelectorAll("svg").forEach((panel, index) => {
    panel.querySelector(".points").setAttribute("d", drawn.points);
    panel.querySelector(".area").setAttribute("d", drawn.areas[index]);
    panel.querySelector(".value").textContent = drawn.values[index];
  });
}

function drawCurves(model) {
  const curve = curveOf(model, selection);
  drawMainCurve(model, curve);
  drawThresholdCurves(curve);
  drawCalibration(curve);
  drawByIou(model);
  drawPanels(model);
}

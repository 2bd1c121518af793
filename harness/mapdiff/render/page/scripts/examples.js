// What to draw and to say for one detection, object or suspect label.
// An example's key is "d", "a" or "s", then the model and the row, as in "d0-17".

const keyOf = (type, model, row) => `${type}${models.indexOf(model)}-${row}`;
const LARGEST_FIRST = [...annotations.area.keys()].sort((a, b) => annotations.area[b] - annotations.area[a]);
const NOTHING = "nothing";
const formatIou = percentage => (percentage / 100).toFixed(2);

function describeDetection(model, row) {
  const { label, score } = model.detections;
  return `${formatDown(score[row], 2)} ${classes[label[row]]} detection`;
}

/** The four facts that every caption gives. Either row may be -1. */
function factsOf(model, detection, annotation, iou) {
  const { label, score } = model.detections;
  return {
    predicted: detection < 0 ? NOTHING : classes[label[detection]],
    truth: annotation < 0 ? NOTHING : classes[annotations.label[annotation]],
    score: detection < 0 ? "–" : formatDown(score[detection], 3),
    iou: detection < 0 || annotation < 0 ? "–" : formatIou(iou),
  };
}

function detectionExample(model, row) {
  const { detections } = model;
  const [status, kind] = [detections.status[row], data.kinds[detections.kind[row]]];
  const isCell = selection.cell && selection.cell[0] !== BACKGROUND && detections.confusedWith[row] >= 0;
  const annotation = (isCell ? detections.confusedWith : detections.annotation)[row];
  const iou = (isCell ? detections.confusedIou : detections.iou)[row];
  const verdict = { [TP]: "true positive", [IGNORED]: "ignored" }[status] ?? "dropped";
  const remarks = [kind && `It ${kind.meaning}.`, model.disputes[detections.dispute[row]]];
  if (model.other && status === FP && !isKept(model.other, detections.twin[row], selection.threshold)) {
    remarks.push(`Only ${model.name} has this false positive.`);
  }
  return {
    side: { [TP]: "tp", [FP]: "fp" }[status] ?? "neither",
    title: kind?.name ?? verdict,
    image: detections.image[row],
    subject: detectionMark(model, row),
    partners: annotation < 0 ? [] : [labelMark(annotation)],
    facts: factsOf(model, row, annotation, iou),
    remark: remarks.filter(Boolean).join(" "),
    isRemarkNews: selection.kind === "disputed",
  };
}

/** Why the detection nearest to a missed object does not count for it. */
function explainMiss(model, row) {
  const nearest = model.annotations.nearest[row];
  const relation = data.relations[model.annotations.relation[row]];
  if (!relation) return "No detection is on it.";
  if (nearest < 0) return `A detection with a score under ${data.floor}, which this page leaves out, ${relation}.`;
  const isLow = !isKept(model, nearest, selection.threshold);
  return `A ${describeDetection(model, nearest)} ${relation}${isLow ? ". Its score is under the threshold" : ""}.`;
}

function objectExample(model, row) {
  const kind = data.kinds[kindOfMiss(model, row, selection.threshold)];
  const nearest = model.annotations.nearest[row];
  const partners = nearest < 0 ? [] : [detectionMark(model, nearest)];
  const remarks = [kind && explainMiss(model, row)];
  const { status, annotation } = model.detections;
  if (status[nearest] === TP && annotation[nearest] >= 0 && annotation[nearest] !== row) {
    partners.push(labelMark(annotation[nearest]));
  }
  if (model.other && kind && isFound(model.other, row, selection.threshold)) {
    const finder = model.other.annotations.detection[row];
    partners.push(detectionMark(model.other, finder, "var(--rival)"));
    const score = formatDown(model.other.detections.score[finder], 2);
    remarks.unshift(`${model.other.name} finds it at ${score}. With ${model.name}:`);
  }
  return {
    side: kind ? "fn" : "tp",
    title: kind?.name ?? "found",
    image: annotations.image[row],
    subject: labelMark(row),
    partners,
    facts: factsOf(model, nearest, row, model.annotations.iou[row]),
    remark: remarks.filter(Boolean).join(" "),
    isRemarkNews: true,
  };
}

function suspectExample(model, index) {
  const { kind, detection, annotation, original, iou, remark } = model.suspects[index];
  const marks = [
    annotation >= 0 && labelMark(annotation),
    original >= 0 && labelMark(original),
    detection >= 0 && detectionMark(model, detection),
  ].filter(Boolean);
  const facts = factsOf(model, detection, annotation, iou);
  if (original >= 0) facts.iou = formatIou(iou);
  const [subject, ...partners] = marks;
  const image = subject.table.image[subject.row];
  return { side: "suspect", title: kind, image, subject, partners, facts, remark, isRemarkNews: true };
}

/** The example that a key names, or null if there is none. */
function exampleOf(key) {
  const [, type, place, digits] = key?.match(/^([das])(\d)-(\d+)$/) ?? [];
  const [model, row] = [models[place], Number(digits)];
  if (!model) return null;
  const [rows, describe] = {
    d: [model.detections.score, detectionExample],
    a: [annotations.image, objectExample],
    s: [model.suspects, suspectExample],
  }[type];
  return row < rows.length ? { key, model, ...describe(model, row) } : null;
}

function rowsInCell(chosen) {
  const rows = { model: modelWithMistakes(chosen), detections: [], annotations: [] };
  eachConfusion(rows.model, chosen, (truth, predicted, detection, annotation) => {
    if (truth !== chosen.cell[0] || predicted !== chosen.cell[1]) return;
    if (detection >= 0) rows.detections.push(detection);
    else rows.annotations.push(annotation);
  });
  return rows;
}

/** The gallery's keys, worst first: the most confident detections and largest misses, in turn. */
function galleryKeys(chosen) {
  const rows = chosen.cell ? rowsInCell(chosen) : rowsOfKind(chosen);
  const isListed = new Uint8Array(annotations.image.length);
  for (const row of rows.annotations) isListed[row] = 1;
  const misses = LARGEST_FIRST.filter(row => isListed[row]);
  const keys = [];
  for (let rank = 0; rank < Math.max(rows.detections.length, misses.length); rank++) {
    if (rank < rows.detections.length) keys.push(keyOf("d", rows.model, rows.detections[rank]));
    if (rank < misses.length) keys.push(keyOf("a", rows.model, misses[rank]));
  }
  return keys;
}

function suspectKeys(chosen) {
  const model = models[chosen.model];
  return model.suspects.flatMap(({ annotation, detection }, index) => {
    const [table, row] = annotation >= 0 ? [annotations, annotation] : [model.detections, detection];
    return isSelected(table, row, chosen) ? [keyOf("s", model, index)] : [];
  });
}

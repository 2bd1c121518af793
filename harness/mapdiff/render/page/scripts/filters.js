// Which rows a selection keeps, and their counts.

/** Slices may overlap, so a row has a list of them. */
function slicesOf(table, row) {
  return data.sliceSets[images.sliceSet[table.image[row]]];
}

function inSizeAndSlice(table, row, chosen) {
  return (
    (chosen.size === ALL || table.size[row] === chosen.size) &&
    (chosen.slice === ALL || slicesOf(table, row).includes(chosen.slice))
  );
}

function isSelected(table, row, chosen) {
  return (
    (chosen.label === ALL || table.label[row] === chosen.label) && inSizeAndSlice(table, row, chosen)
  );
}

function isFound(model, annotation, threshold) {
  return isKept(model, model.annotations.detection[annotation], threshold);
}

/** The kind of a false negative, or -1 for an object that is found or does not count. */
function kindOfMiss(model, annotation, threshold) {
  if (isFound(model, annotation, threshold)) return -1;
  const kind = model.annotations.kind[annotation];
  const hasNearMiss = kind === MISCLASSIFIED || kind === MISLOCATED;
  const isNearMissCut = hasNearMiss && !isKept(model, model.annotations.nearest[annotation], threshold);
  return isNearMissCut ? MISSED : kind;
}

/** Tests of whether a kept detection, and an annotation, are of the selected kind. */
function kindTests(model, { kind, threshold }) {
  const { status, dispute, twin } = model.detections;
  const never = () => false;
  const isFp = row => status[row] === FP;
  const isFn = row => kindOfMiss(model, row, threshold) >= 0;
  const isOwnFp = row => isFp(row) && !isKept(model.other, twin[row], threshold);
  const foundOnlyBy = finder => row =>
    isFound(finder, row, threshold) && kindOfMiss(finder.other, row, threshold) >= 0;
  const index = data.kinds.findIndex(({ key }) => key === kind);

  const [detection, annotation] = {
    mistakes: [isFp, isFn],
    fp: [isFp, never],
    fn: [never, isFn],
    disputed: [row => dispute[row] >= 0, never],
    fixed: [never, foundOnlyBy(models[1])],
    broken: [never, foundOnlyBy(models[0])],
    "fp-gone": [model === models[0] ? isOwnFp : never, never],
    "fp-new": [model === models[1] ? isOwnFp : never, never],
  }[kind] ?? [
    row => model.detections.kind[row] === index,
    row => kindOfMiss(model, row, threshold) === index,
  ];
  return { detection, annotation };
}

/** A difference between two models is shown on the one that has the mistake. */
function modelWithMistakes(chosen) {
  return models[{ fixed: 0, "fp-gone": 0, broken: 1, "fp-new": 1 }[chosen.kind] ?? chosen.model];
}

/** The rows of the selected kind: detections by falling score, and annotations. */
function rowsOfKind(chosen) {
  const model = modelWithMistakes(chosen);
  const tests = kindTests(model, chosen);
  const rows = { model, detections: [], annotations: [] };
  for (let row = 0, kept = countKept(model, chosen.threshold); row < kept; row++) {
    if (isSelected(model.detections, row, chosen) && tests.detection(row)) rows.detections.push(row);
  }
  for (let row = 0; row < annotations.image.length; row++) {
    if (isSelected(annotations, row, chosen) && tests.annotation(row)) rows.annotations.push(row);
  }
  return rows;
}

/** Ways to split the rows: the part of the selection, the number of groups, and a row's groups. */
const BY_CLASS = { part: "label", groups: classes.length, of: (table, row) => [table.label[row]] };
const BY_SLICE = { part: "slice", groups: data.slices.length, of: slicesOf };
const TOGETHER = { part: "none", groups: 1, of: () => [0] };

/** TP, FP, FN and each kind of error at the threshold, in each group. */
function countMatches(model, chosen, split = TOGETHER) {
  const within = { ...chosen, [split.part]: ALL };
  const { detections } = model;
  const groups = Array.from({ length: split.groups }, () => ({
    tp: 0,
    fp: 0,
    fn: 0,
    kinds: data.kinds.map(() => 0),
  }));
  for (let row = 0, kept = countKept(model, chosen.threshold); row < kept; row++) {
    if (detections.status[row] > FP || !isSelected(detections, row, within)) continue;
    for (const index of split.of(detections, row)) {
      if (detections.status[row] === TP) groups[index].tp++;
      else groups[index].fp++;
      if (detections.kind[row] >= 0) groups[index].kinds[detections.kind[row]]++;
    }
  }
  for (let row = 0; row < annotations.image.length; row++) {
    const kind = kindOfMiss(model, row, chosen.threshold);
    if (kind < 0 || !isSelected(annotations, row, within)) continue;
    for (const index of split.of(annotations, row)) {
      groups[index].fn++;
      groups[index].kinds[kind]++;
    }
  }
  return groups.map(group => ({ ...group, ...ratesOf(group.tp, group.fp, group.tp + group.fn) }));
}

/** The number of rows of the selected kind in each group. */
function countKind(chosen, split = TOGETHER) {
  const rows = rowsOfKind({ ...chosen, [split.part]: ALL });
  const counts = new Int32Array(split.groups);
  const add = table => row => split.of(table, row).forEach(index => counts[index]++);
  rows.detections.forEach(add(rows.model.detections));
  rows.annotations.forEach(add(annotations));
  return counts;
}

function ratesOf(tp, fp, objects) {
  return {
    objects,
    precision: tp / (tp + fp),
    recall: tp / objects,
    f1: (2 * tp) / (tp + fp + objects),
  };
}

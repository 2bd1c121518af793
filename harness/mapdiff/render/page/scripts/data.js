// The match table that Python embedded (payload.py). Nothing on this page decides a match.
// The scripts are joined in the order of SCRIPTS in index.py, and share one scope.

const ARRAY_TYPES = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** Turns `{dtype, base64}` into a typed array, and leaves other values as they are. */
function reviveColumn(_key, value) {
  if (value?.base64 === undefined) return value;
  const text = atob(value.base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new ARRAY_TYPES[value.dtype](bytes.buffer);
}

const data = JSON.parse(document.getElementById("data").textContent, reviveColumn);
const { classes, images, annotations, models } = data;

const [TP, FP, IGNORED] = ["tp", "fp", "ignored"].map(name => data.statuses.indexOf(name));
const BACKGROUND = classes.length; // the last row and column of the confusion matrix
const [MISSED, MISCLASSIFIED, MISLOCATED, LOW_SCORE] = ["missed", "misclassified", "mislocated", "low-score"].map(
  key => data.kinds.findIndex(kind => kind.key === key),
);
const hasTwoModels = models.length === 2;

/** For each annotation, the detection that it is paired with in the confusion matrix, or -1. */
function confusionPartners(model) {
  const partners = new Int32Array(annotations.image.length).fill(-1);
  model.detections.confusedWith.forEach((annotation, row) => {
    if (annotation >= 0) partners[annotation] = row;
  });
  return partners;
}

for (const [index, model] of models.entries()) {
  model.annotations.confusedWith = confusionPartners(model);
  model.other = hasTwoModels ? models[1 - index] : null;
}

/** Detections are in order of falling score, so a threshold keeps this many from the start. */
function countKept(model, threshold) {
  const scores = model.detections.score;
  let [low, high] = [0, scores.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (scores[middle] >= threshold) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Whether a row (which may be -1, for none) is a detection that the threshold keeps. */
function isKept(model, row, threshold) {
  return row >= 0 && model.detections.score[row] >= threshold;
}

function rowsOnImage(table, image) {
  const rows = [];
  for (let row = table.image.indexOf(image); row >= 0; row = table.image.indexOf(image, row + 1)) {
    rows.push(row);
  }
  return rows;
}

function boxOf(table, row) {
  return [...table.box.subarray(4 * row, 4 * row + 4)];
}

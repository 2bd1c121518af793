// The one selection that drives the page. It lives in the URL, so links and Back both work.

const ALL = -1;

/** What the gallery can show besides one kind of error. */
const GROUPS = [
  { key: "mistakes", name: "All mistakes" },
  { key: "fp", name: "False positives" },
  { key: "fn", name: "False negatives" },
  ...(data.hasDisputes ? [{ key: "disputed", name: "Evaluators disagree" }] : []),
  ...(hasTwoModels
    ? [
        { key: "fixed", name: "Objects gained" },
        { key: "broken", name: "Objects lost" },
        { key: "fp-gone", name: "False positives gone" },
        { key: "fp-new", name: "New false positives" },
      ]
    : []),
];
const KINDS = [...GROUPS, ...data.kinds];

const DEFAULT_SELECTION = {
  model: models.length - 1,
  label: ALL,
  size: ALL,
  slice: ALL,
  kind: "mistakes",
  threshold: data.threshold,
  cell: null, // of the confusion matrix: [true class, predicted class]
  view: null, // the key of the example in the large view
};

/** The parts that the URL gives by name: the parameter, and the names. */
const NAMED_PARTS = {
  model: ["model", models.map(model => model.name)],
  label: ["class", classes],
  size: ["size", data.sizes],
  slice: ["slice", data.slices],
};

function selectionInUrl() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const chosen = { ...DEFAULT_SELECTION, view: parameters.get("view") };
  for (const [part, [parameter, names]] of Object.entries(NAMED_PARTS)) {
    const index = names.indexOf(parameters.get(parameter));
    if (index >= 0) chosen[part] = index;
  }
  if (KINDS.some(kind => kind.key === parameters.get("kind"))) chosen.kind = parameters.get("kind");
  chosen.threshold = validThreshold(parameters.get("threshold") ?? "") ?? data.threshold;
  const cell = parameters.get("cell")?.match(/^(\d+)-(\d+)$/)?.slice(1).map(Number);
  if (cell?.every(label => label <= BACKGROUND)) chosen.cell = cell;
  return chosen;
}

/** A typed threshold as a number, no lower than the scores that the page holds. */
function validThreshold(text) {
  const threshold = parseFloat(text.replace(",", "."));
  return Number.isFinite(threshold) ? Math.max(threshold, data.floor ?? -Infinity) : null;
}

function urlOf(chosen) {
  const parameters = new URLSearchParams();
  for (const [part, [parameter, names]] of Object.entries(NAMED_PARTS)) {
    if (chosen[part] !== DEFAULT_SELECTION[part]) parameters.set(parameter, names[chosen[part]]);
  }
  for (const part of ["kind", "threshold", "view"]) {
    if (chosen[part] !== DEFAULT_SELECTION[part]) parameters.set(part, chosen[part]);
  }
  if (chosen.cell) parameters.set("cell", chosen.cell.join("-"));
  return `${location.href.split("#")[0]}#${parameters}`;
}

let selection = selectionInUrl();

/** Changes the selection, as a new step in the history unless `replace` is set. */
function select(changes, { replace = false } = {}) {
  const before = urlOf(selectionInUrl());
  selection = { ...selection, ...changes };
  if (urlOf(selection) !== before) {
    history[replace ? "replaceState" : "pushState"](null, "", urlOf(selection));
  }
  drawPage();
}

/** Selects a class, size or slice, or clears it if it is selected already. */
function toggle(part, index) {
  select({ [part]: selection[part] === index ? ALL : index, cell: null });
}

function openExamples(changes) {
  select({ kind: "mistakes", cell: null, ...changes });
  goTo("gallery");
}

function goTo(id) {
  byId(id).scrollIntoView();
  byId(id).focus({ preventScroll: true });
}

/** The selected class, size and slice in words. */
function describeSelection() {
  const parts = [selection.label === ALL ? "all classes" : classes[selection.label]];
  if (selection.size !== ALL) parts.push(`${data.sizes[selection.size]} objects`);
  if (selection.slice !== ALL) parts.push(`${data.sliceAttribute} ${data.slices[selection.slice]}`);
  return parts.join(", ");
}

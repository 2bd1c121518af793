// The grids of examples, and the large view that a card opens.

const CARD_FRAME = [240, 180];

const galleries = {
  gallery: { keysOf: galleryKeys, step: 20, keys: [], shown: 0 },
  suspects: { keysOf: suspectKeys, step: 10, keys: [], shown: 0 },
};

function drawBadge({ side, title }) {
  return html("span", { class: `badge ${side}` }, capitalised(title));
}

function drawFacts({ predicted, truth, score, iou }) {
  const fact = (name, value, part) =>
    html("span", { class: `fact ${part}` }, html("span", {}, name), " ", html("b", {}, value));
  return html(
    "span",
    { class: "facts" },
    fact("predicted", predicted, "predicted"),
    fact("score", score, "score"),
    fact("true", truth, "truth"),
    fact(data.overlap, iou, "iou"),
  );
}

function drawCard(key) {
  const example = exampleOf(key);
  const name = images.names[example.image];
  return html(
    "button",
    { class: "card", "data-key": key, onclick: () => select({ view: key }) },
    drawScene(example, CARD_FRAME),
    html(
      "span",
      { class: "caption" },
      html("span", { class: "head" }, drawBadge(example), html("span", { class: "file", title: name }, html("bdi", {}, name))),
      drawFacts(example.facts),
      example.isRemarkNews && html("span", { class: "remark" }, example.remark),
    ),
  );
}

/** Adds the next cards to a grid, and gives them. */
function showMore(id) {
  const gallery = galleries[id];
  const cards = gallery.keys.slice(gallery.shown, gallery.shown + gallery.step).map(drawCard);
  gallery.shown += cards.length;
  byId(`${id}-cards`).append(...cards);
  const left = gallery.keys.length - gallery.shown;
  byId(`${id}-more`).hidden = !left;
  byId(`${id}-more`).textContent = `Show more (${formatCount(left)} left)`;
  return cards;
}

function drawKindChips() {
  const chip = (name, isPressed, key, onclick) =>
    html("button", { class: "chip", "aria-pressed": String(isPressed), "data-key": key, onclick }, name);
  const shown = KINDS.filter(kind => GROUPS.includes(kind) || kind.key === selection.kind);
  const chips = shown.map(({ key, name }) => {
    const isPressed = key === selection.kind && !selection.cell;
    return chip(capitalised(name), isPressed, `chip-${key}`, () => select({ kind: key, cell: null }));
  });
  if (selection.cell) {
    chips.push(chip(`${describeCell(selection.cell)} ×`, true, "chip-cell", () => select({ cell: null })));
  }
  byId("kind-chips").replaceChildren(...chips);
}

function drawGalleries() {
  drawKindChips();
  for (const [id, gallery] of Object.entries(galleries)) {
    Object.assign(gallery, { keys: gallery.keysOf(selection), shown: 0 });
    byId(`${id}-cards`).replaceChildren();
    byId(`${id}-count`).textContent = formatCount(gallery.keys.length);
    byId(`${id}-empty`).hidden = gallery.keys.length > 0;
    showMore(id);
  }
}

function keysInView() {
  return galleries[selection.view.startsWith("s") ? "suspects" : "gallery"].keys;
}

function stepView(step) {
  const keys = keysInView();
  const view = keys[keys.indexOf(selection.view) + step];
  if (view) select({ view }, { replace: true });
}

function drawViewer() {
  const [dialog, example] = [byId("viewer"), exampleOf(selection.view)];
  if (!example) return dialog.close();
  if (!dialog.open) dialog.showModal();
  const keys = keysInView();
  const place = keys.indexOf(example.key);
  byId("viewer-title").replaceChildren(drawBadge(example), html("span", {}, images.names[example.image]));
  byId("viewer-place").textContent = place < 0 ? "" : `${formatCount(place + 1)} of ${formatCount(keys.length)}`;
  byId("viewer-caption").replaceChildren(drawFacts(example.facts), html("p", {}, example.remark));
  byId("viewer-model").textContent = hasTwoModels ? example.model.name : "detections";
  if (hasTwoModels) byId("viewer-rival").textContent = example.model.other.name;
  const stage = byId("viewer-stage");
  const options = { zoom: byId("viewer-zoom").checked, showContext: byId("viewer-context").checked };
  const frame = [stage.clientWidth, stage.clientHeight];
  stage.replaceChildren(drawScene(example, frame, { ...options, tagContext: true }));
}

function connectGalleries() {
  for (const id of Object.keys(galleries)) byId(`${id}-more`).onclick = () => showMore(id)[0].focus();
  const dialog = byId("viewer");
  dialog.onclose = () => {
    if (selection.view && !dialog.open) select({ view: null }, { replace: true });
  };
  dialog.onclick = event => {
    if (event.target === dialog) dialog.close(); // a click on the backdrop
  };
  dialog.onkeydown = event => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step && !event.altKey && !event.metaKey) stepView(step);
  };
  byId("viewer-close").onclick = () => dialog.close();
  byId("viewer-previous").onclick = () => stepView(-1);
  byId("viewer-next").onclick = () => stepView(1);
  byId("viewer-zoom").onchange = byId("viewer-context").onchange = drawViewer;
}

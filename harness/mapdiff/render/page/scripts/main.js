// The controls of the selection, and the drawing of the whole page from it.

let drawnUrl = null; // of the selection that is on the page, apart from the large view

function fillMenus() {
  const options = names => names.map((name, index) => new Option(name, index));
  const byName = [...data.usedClasses].sort((a, b) =>
    classes[a].localeCompare(classes[b], undefined, { numeric: true }),
  );
  byId("label").append(...byName.map(label => new Option(data.shortClasses[label], label)));
  byId("size")?.append(...options(data.sizes.map(capitalised)));
  byId("slice")?.append(...options(data.slices));
  byId("model")?.append(...options(models.map(model => model.name)));
  const kindOptions = kinds => kinds.map(({ key, name }) => new Option(capitalised(name), key));
  const group = (label, side) =>
    html("optgroup", { label }, kindOptions(data.kinds.filter(kind => kind.side === side)));
  byId("kind").append(...kindOptions(GROUPS), group("False positives", "fp"), group("False negatives", "fn"));
}

function connectControls() {
  for (const part of Object.keys(NAMED_PARTS)) {
    byId(part)?.addEventListener("change", ({ target }) => select({ [part]: Number(target.value), cell: null }));
  }
  byId("kind").onchange = ({ target }) => select({ kind: target.value, cell: null });
  byId("reset").onclick = () => select(DEFAULT_SELECTION);
  byId("search").oninput = () => drawClassTable(models[selection.model]);

  const [low, high] = data.scoreRange;
  const slider = Object.assign(byId("slider"), { min: low, max: high, step: (high - low) / 200 });
  // While the slider moves the page follows it, and only where it stops enters the history.
  slider.oninput = () => {
    selection = { ...selection, threshold: validThreshold(slider.value) };
    requestAnimationFrame(drawPage);
  };
  slider.onchange = () => select({ threshold: validThreshold(slider.value) });
  byId("threshold").onchange = ({ target }) => {
    select({ threshold: validThreshold(target.value) ?? selection.threshold });
  };

  for (const button of document.querySelectorAll("[data-go]")) button.onclick = () => goTo(button.dataset.go);
  for (const tile of document.querySelectorAll("[data-kind]")) {
    tile.onclick = () => openExamples({ kind: tile.dataset.kind });
  }
}

function drawControls() {
  for (const part of [...Object.keys(NAMED_PARTS), "kind"]) {
    if (!byId(part)) continue;
    byId(part).value = selection[part];
    byId(part).classList.toggle("set", selection[part] !== DEFAULT_SELECTION[part]);
  }
  byId("slider").value = byId("threshold").value = selection.threshold;
  byId("reset").disabled = urlOf({ ...selection, view: null }) === urlOf(DEFAULT_SELECTION);
}

function drawCounts(model, counts) {
  for (const name of ["tp", "fp", "fn"]) byId(`count-${name}`).textContent = formatCount(counts[name]);
  for (const name of ["precision", "recall", "f1"]) byId(name).textContent = formatShare(counts[name]);
  const levels = selection.label === ALL ? data.usedClasses.map(label => data.classIou[label]) : [data.classIou[selection.label]];
  const iou = [...new Set(levels)].sort().join(" or ") || data.classIou[0];
  const subject = hasTwoModels ? `${model.name}, ${describeSelection()}` : describeSelection();
  byId("selected").textContent =
    `Selected: ${subject}, scores from ${selection.threshold}. ` +
    `${counted(counts.objects, "object")}, matched at ${data.overlap} ${iou} under ${data.protocol}.`;
}

function drawPage() {
  drawControls();
  const url = urlOf({ ...selection, view: null }) + JSON.stringify([...sortOrders]) + innerWidth;
  if (url !== drawnUrl) {
    drawnUrl = url;
    const model = models[selection.model];
    const [counts] = countMatches(model, selection);
    keepingFocus(() => {
      drawCurves(model);
      drawCounts(model, counts);
      drawChanges();
      drawClassTable(model);
      drawSliceTable(model);
      drawErrorBars(model, counts);
      drawConfusion();
      drawGalleries();
    });
  }
  drawViewer();
}

fillMenus();
connectControls();
connectGalleries();
addEventListener("popstate", () => {
  selection = selectionInUrl();
  drawPage();
});
addEventListener("resize", () => {
  measureCharts();
  drawPage();
});
addEventListener("pageshow", drawControls);
measureCharts();
drawPage();

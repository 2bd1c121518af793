// What the second model fixed and broke: in all, by class and by slice.

const CHANGES = [
  { kind: "fixed", name: "gained", isGood: true },
  { kind: "broken", name: "lost", isGood: false },
  { kind: "fp-gone", name: "FP gone", isGood: true },
  { kind: "fp-new", name: "FP new", isGood: false },
];

function drawChangeTiles() {
  const tiles = CHANGES.map(({ kind, isGood }) =>
    html(
      "button",
      {
        class: `tile ${isGood ? "good" : "bad"}`,
        "data-key": `change-${kind}`,
        onclick: () => openExamples({ kind }),
      },
      html("span", {}, KINDS.find(({ key }) => key === kind).name),
      html("b", { id: `count-${kind}` }, formatCount(countKind({ ...selection, kind })[0])),
    ),
  );
  byId("change-tiles").replaceChildren(...tiles);
}

const ENOUGH_IMAGES = 5; // resampling fewer gives an interval that is far too narrow

/** The difference is marked only where its paired interval leaves out zero. */
function differenceColumns({ value, low, high }, imageCounts) {
  const difference = index => {
    const isClear = imageCounts[index] >= ENOUGH_IMAGES && (low[index] > 0 || high[index] < 0);
    const verdict = value[index] > 0 === data.higherIsBetter ? "good" : "bad";
    return html(isClear ? "b" : "span", { class: isClear && verdict }, formatPoints(value[index]));
  };
  const interval = index =>
    Number.isFinite(low[index]) ? `${formatPoints(low[index])} to ${formatPoints(high[index])}` : "–";
  return [
    { name: "change", value: index => value[index], cell: difference },
    { name: "95% interval", value: index => low[index], cell: interval, quiet: true },
  ];
}

function changeColumns(split, key) {
  const objects = countMatches(models[1], selection, split);
  const metrics = models.map((model, place) =>
    numberColumn(`${data.metric} ${["before", "after"][place]}`, index => model[key].value[index], formatShare),
  );
  const changes = CHANGES.map(({ kind, name }, place) => {
    const counts = countKind({ ...selection, kind }, split);
    const cell = index => {
      const onclick = () => openExamples({ kind, [split.part]: index });
      const attributes = { class: "link", "data-key": `${kind}-${split.part}-${index}`, onclick };
      return counts[index] ? html("button", attributes, formatCount(counts[index])) : "0";
    };
    return { name, value: index => counts[index], cell, startsGroup: place === 0 };
  });
  return [
    numberColumn("objects", index => objects[index].objects, formatCount),
    ...metrics,
    ...differenceColumns(data.change[key], split === BY_CLASS ? data.change.classImages : data.sliceImages),
    ...changes,
  ];
}

function drawChanges() {
  if (!hasTwoModels) return;
  drawChangeTiles();
  drawTable("class-changes", {
    part: "label",
    heading: "class",
    names: classes,
    rows: data.usedClasses,
    columns: changeColumns(BY_CLASS, "byClass"),
    order: { name: "change", sign: data.higherIsBetter ? 1 : -1 },
  });
  if (!data.slices.length) return;
  drawTable("slice-changes", {
    part: "slice",
    heading: data.sliceAttribute,
    names: data.slices,
    rows: [...data.slices.keys()],
    columns: changeColumns(BY_SLICE, "bySlice"),
  });
}

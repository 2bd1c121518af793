// A picture of one example on its image. A mark is `{table, row, colour, tag, isLabel}`.

const ZOOM_MARGIN = 1.9; // the view is this many times as large as the example
const TAG_HEIGHT = 18;

function labelMark(row) {
  const isIgnored = models[selection.model].annotations.kind[row] < 0;
  const name = data.shortClasses[annotations.label[row]];
  const [colour, tag] = isIgnored ? ["var(--ignored)", `${name} (ignored)`] : ["var(--label)", name];
  return { table: annotations, row, colour, tag, isLabel: true, isIgnored };
}

/** A benchmark's ignore region is a label of every class. It is drawn once. */
function labelMarksOn(image) {
  const byPlace = new Map();
  for (const mark of rowsOnImage(annotations, image).map(labelMark)) {
    const place = mark.isIgnored ? boxOf(annotations, mark.row).join() : mark.row;
    byPlace.set(place, byPlace.has(place) ? { ...mark, tag: "ignored" } : mark);
  }
  return [...byPlace.values()];
}

function detectionMark(model, row, colour = "var(--detection)") {
  const table = model.detections;
  const tag = `${data.shortClasses[table.label[row]]} ${formatDown(table.score[row], 2)}`;
  return { table, row, colour, tag };
}

function boundsOf(marks) {
  const boxes = marks.map(({ table, row }) => boxOf(table, row));
  const end = (pick, side) => boxes.reduce((most, box) => pick(most, box[side]), boxes[0][side]);
  return [end(Math.min, 0), end(Math.min, 1), end(Math.max, 2), end(Math.max, 3)];
}

/** The part of the image to show, `[x, y, width, height]`, with the frame's proportions. */
function viewOf(bounds, size, frame, zoom) {
  const whole = Math.max(size[0] / frame[0], size[1] / frame[1]);
  const needed = Math.max((bounds[2] - bounds[0]) / frame[0], (bounds[3] - bounds[1]) / frame[1]);
  const scale = (zoom ? Math.min(whole, Math.max(ZOOM_MARGIN * needed, whole / 14)) : whole) * 1.03;
  const origin = [0, 1].map(axis => {
    const [half, middle] = [(scale * frame[axis]) / 2, (bounds[axis] + bounds[axis + 2]) / 2];
    const reach = Math.min(0.96 * half, size[axis] / 2);
    return Math.min(Math.max(middle, reach), size[axis] - reach) - half;
  });
  return [...origin, scale * frame[0], scale * frame[1]];
}

/** `role` is "subject", "partner" or "context". */
function drawMark(mark, role) {
  const { outline, fill, joints, isClosed } = pathsOf(mark.table, mark.row);
  return svg(
    "g",
    { class: `mark ${role}${isClosed ? " closed" : ""}`, style: `color:${mark.colour}` },
    fill && svg("path", { class: "fill", d: fill }),
    role !== "context" && svg("path", { class: "halo", d: outline }),
    svg("path", { class: "outline", d: outline }),
    joints && svg("path", { class: "joints", d: joints }),
  );
}

/** Detections are named above their box and labels below it, so that neither hides the other. */
function drawTag(mark, role, view, frame, taken) {
  const [left, top, , bottom] = boxOf(mark.table, mark.row).map(
    (value, side) => ((value - view[side % 2]) * frame[0]) / view[2],
  );
  const width = 10 + [...mark.tag].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 12 : 6.7), 0);
  const x = Math.max(0, Math.min(left - 2, frame[0] - width));
  let y = mark.isLabel ? bottom + 3 : top - TAG_HEIGHT - 3;
  y = Math.max(0, Math.min(y, frame[1] - TAG_HEIGHT));
  const collides = () =>
    taken.some(tag => Math.abs(tag.y - y) < TAG_HEIGHT && x < tag.x + tag.width && tag.x < x + width);
  const isOutside = left > frame[0] || top > frame[1] || bottom < 0 || left < -frame[0] / 8;
  if (role === "context" && (isOutside || collides())) return null;
  const step = y < frame[1] / 2 ? TAG_HEIGHT + 1 : -TAG_HEIGHT - 1;
  while (collides()) y += step;
  taken.push({ x, y, width });
  return svg(
    "g",
    { class: `tag ${role}`, style: `color:${mark.colour}`, transform: `translate(${x} ${y})` },
    svg("rect", { width, height: TAG_HEIGHT, rx: 3 }),
    svg("text", { x: width / 2, y: 13 }, mark.tag),
  );
}

/** The image's other labels, and the model's other detections that the threshold keeps. */
function contextOf({ image, model, subject, partners }) {
  const kept = rowsOnImage(model.detections, image).filter(row =>
    isKept(model, row, selection.threshold),
  );
  const marks = [...labelMarksOn(image), ...kept.map(row => detectionMark(model, row))];
  const isInQuestion = ({ table, row }) =>
    [subject, ...partners].some(mark => mark.table === table && mark.row === row);
  return marks.filter(mark => !isInQuestion(mark));
}

/** The image file, if it is embedded or can be found. Without it the canvas stays blank. */
function drawPhoto(image) {
  const href = images.embedded[image] ?? images.links[image];
  if (!href) return null;
  const [width, height] = [images.width[image] || null, images.height[image] || null];
  const onerror = event => event.target.remove();
  return svg("image", { href, width, height, preserveAspectRatio: "none", onerror });
}

/** Draws an example in a frame of `[width, height]` pixels. All but its subject is dimmed. */
function drawScene(example, frame, { zoom = true, showContext = true, tagContext = false } = {}) {
  const { image, subject, partners } = example;
  const context = contextOf(example);
  const extent = boundsOf([subject, ...partners, ...context]);
  const size = [images.width[image] || 1.05 * extent[2] || 1, images.height[image] || 1.05 * extent[3] || 1];
  const bounds = boundsOf([subject, ...partners]);
  const view = viewOf(bounds, size, frame, zoom);
  const shown = showContext ? context : [];
  const [left, top, right, bottom] = bounds;
  const veil = `M0 0H${size[0]}V${size[1]}H0zM${left} ${top}H${right}V${bottom}H${left}z`;

  const taken = [];
  const tags = [
    drawTag(subject, "subject", view, frame, taken),
    ...partners.map(mark => drawTag(mark, "partner", view, frame, taken)),
    ...(tagContext ? shown.map(mark => drawTag(mark, "context", view, frame, taken)) : []),
  ];
  return svg(
    "svg",
    { class: "scene", viewBox: `0 0 ${frame.join(" ")}`, "aria-hidden": "true" },
    svg(
      "svg",
      { viewBox: view.join(" "), width: frame[0], height: frame[1] },
      svg("rect", { class: "canvas", width: size[0], height: size[1] }),
      drawPhoto(image),
      svg("path", { class: "veil", d: veil }),
      shown.map(mark => drawMark(mark, "context")),
      drawMark(subject, "subject"),
      partners.map(mark => drawMark(mark, "partner")),
    ),
    tags,
  );
}

// SVG paths for a box, a rotated box, a mask or a pose, in the image's pixels.

/** COCO's compressed run lengths, as the places where the mask starts and stops. */
function maskEdges(code) {
  const counts = [];
  let [value, shift] = [0, 0];
  for (let index = 0; index < code.length; index++) {
    const digit = code.charCodeAt(index) - 48;
    value += (digit & 31) * 2 ** shift;
    shift += 5;
    if (digit & 32) continue; // more digits follow
    if (digit & 16) value -= 2 ** shift; // the sign
    counts.push(counts.length > 2 ? value + counts.at(-2) : value);
    [value, shift] = [0, 0];
  }
  let place = 0;
  return counts.map(count => (place += count));
}

/** For each column of pixels that the mask touches, the top and the bottom of each run. */
function maskColumns({ counts, size: [height] }) {
  const edges = maskEdges(counts);
  const columns = new Map();
  for (let index = 0; index + 1 < edges.length; index += 2) {
    for (let start = edges[index]; start < edges[index + 1]; ) {
      const x = Math.floor(start / height);
      const stop = Math.min(edges[index + 1], (x + 1) * height);
      if (!columns.has(x)) columns.set(x, []);
      columns.get(x).push(start - x * height, stop - x * height);
      start = stop;
    }
  }
  return columns;
}

function maskPaths(mask) {
  const columns = maskColumns(mask);
  const paths = { fill: "", outline: "" };
  for (const [x, ends] of columns) {
    for (let index = 0; index < ends.length; index += 2) {
      paths.fill += `M${x} ${ends[index]}h1V${ends[index + 1]}h-1z`;
      paths.outline += `M${x} ${ends[index]}h1M${x} ${ends[index + 1]}h1`;
    }
  }
  // Between two columns, the outline runs where exactly one of them is inside the mask.
  for (const x of new Set([...columns.keys()].flatMap(x => [x, x + 1]))) {
    const ends = [...(columns.get(x - 1) ?? []), ...(columns.get(x) ?? [])].sort((a, b) => a - b);
    for (let index = 0; index < ends.length; index += 2) {
      if (ends[index] < ends[index + 1]) paths.outline += `M${x} ${ends[index]}V${ends[index + 1]}`;
    }
  }
  return paths;
}

/** `points` has `[x, y]` for each keypoint, or null where it is not labelled. */
function posePaths(points) {
  const limbs = data.skeleton.filter(([one, other]) => points[one] && points[other]);
  return {
    outline: limbs.map(([one, other]) => `M${points[one]}L${points[other]}`).join(""),
    joints: points.map(point => (point ? `M${point}h0` : "")).join(""),
  };
}

/** `{outline, fill, joints}`. A row whose shape is not in the page is drawn as its box. */
function pathsOf(table, row) {
  const shape = table.shapes[row];
  if (shape?.mask) return maskPaths(shape.mask);
  if (shape?.points?.some(Boolean)) return posePaths(shape.points);
  if (shape?.polygon) return { outline: `M${shape.polygon}z`, isClosed: true };
  const [left, top, right, bottom] = boxOf(table, row);
  return { outline: `M${left} ${top}H${right}V${bottom}H${left}z`, isClosed: true };
}

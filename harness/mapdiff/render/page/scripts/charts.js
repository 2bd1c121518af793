// A line chart in SVG, drawn at its container's own width so that its text keeps its size.

const MARGIN = { left: 44, right: 14, top: 10, bottom: 38 };
const UNIT_AXIS = { ticks: [0, 0.2, 0.4, 0.6, 0.8, 1] };

const chartWidths = new Map(); // by container

/** Measuring lays out the whole page, so it is done only when the window's size changes. */
function measureCharts() {
  for (const container of document.querySelectorAll(".chart")) chartWidths.set(container, container.clientWidth);
}

/** Maps values to pixels. An axis runs from its first tick to its last. */
function scaleOf(axis, start, end) {
  const warp = axis.log ? Math.log : value => value;
  const [first, last] = [axis.ticks[0], axis.ticks.at(-1)];
  const [low, span] = [warp(first), warp(last) - warp(first)];
  return value => start + ((warp(Math.min(Math.max(value, first), last)) - low) / span) * (end - start);
}

/** Leaves out the points that fall on the one before, of which a long curve has thousands. */
function pathThrough(xs, ys, x, y) {
  const steps = [];
  let [lastX, lastY] = [NaN, NaN];
  for (let index = 0; index < xs.length; index++) {
    const [left, top] = [Math.round(2 * x(xs[index])) / 2, Math.round(2 * y(ys[index])) / 2];
    if (Number.isNaN(left + top) || (left === lastX && top === lastY)) continue;
    steps.push(`${left} ${top}`);
    [lastX, lastY] = [left, top];
  }
  return steps.length ? `M${steps.join("L")}h0` : "";
}

function axesOf({ xAxis, yAxis }, x, y) {
  const [left, right] = [x(xAxis.ticks[0]), x(xAxis.ticks.at(-1))];
  const [bottom, top] = [y(yAxis.ticks[0]), y(yAxis.ticks.at(-1))];
  return [
    ...yAxis.ticks.flatMap(tick => [
      svg("path", { class: "grid", d: `M${left} ${y(tick)}H${right}` }),
      svg("text", { x: left - 7, y: y(tick) + 4, "text-anchor": "end" }, tick),
    ]),
    ...xAxis.ticks.map(tick =>
      svg("text", { x: x(tick), y: bottom + 16, "text-anchor": "middle" }, tick),
    ),
    svg("text", { x: (left + right) / 2, y: bottom + 34, "text-anchor": "middle" }, xAxis.name),
    svg(
      "text",
      { transform: `translate(10 ${(top + bottom) / 2})rotate(-90)`, "text-anchor": "middle" },
      yAxis.name ?? "",
    ),
  ];
}

/**
 * Fills a container with a chart and its legend.
 * A line is `{name, xs, ys, colour, dashed, dots}`, and a marker `{x, y, colour}`.
 */
function drawChart(container, chart) {
  const width = chartWidths.get(container) || 360;
  const height = Math.min(260, 0.75 * width);
  const x = scaleOf(chart.xAxis, MARGIN.left, width - MARGIN.right);
  const y = scaleOf(chart.yAxis, height - MARGIN.bottom, MARGIN.top);
  const dot = (left, top, colour, r) =>
    Number.isFinite(left + top) &&
    svg("circle", { class: "dot", cx: x(left), cy: y(top), r, fill: colour });

  const lines = chart.lines.flatMap(({ xs, ys, colour, dashed, dots }) => [
    svg("path", { class: dashed ? "line dashed" : "line", stroke: colour, d: pathThrough(xs, ys, x, y) }),
    ...(dots ? xs.map((left, index) => dot(left, ys[index], colour, 3.5)) : []),
  ]);
  const label = `${chart.yAxis.name ?? "Rates"} against ${chart.xAxis.name}`;
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    axesOf(chart, x, y),
    chart.rule != null &&
      svg("path", { class: "rule", d: `M${x(chart.rule)} ${MARGIN.top}V${height - MARGIN.bottom}` }),
    lines,
    (chart.markers ?? []).map(marker => dot(marker.x, marker.y, marker.colour, 5)),
  );
  const keys = chart.lines
    .filter(line => line.name)
    .map(({ name, colour, dashed }) =>
      html("li", {}, html("i", { class: dashed ? "key dashed" : "key", style: `color:${colour}` }), name),
    );
  container.replaceChildren(picture, html("ul", { class: "legend" }, keys));
}

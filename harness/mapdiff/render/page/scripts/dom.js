// Making elements, and formatting numbers. Names from the data only ever become text nodes.

const byId = id => document.getElementById(id);

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...children.flat().filter(child => child != null && child !== false));
  return element;
}

function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const countFormat = new Intl.NumberFormat("en-US");
const formatCount = count => countFormat.format(count);
const formatShare = share => (Number.isFinite(share) ? share.toFixed(3) : "–");
const counted = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
const capitalised = text => text[0].toUpperCase() + text.slice(1);

function formatPoints(difference) {
  if (!Number.isFinite(difference)) return "–";
  const text = Math.abs(100 * difference).toFixed(1);
  if (Number(text) === 0) return text;
  return (difference > 0 ? "+" : "−") + text;
}

/** Rounds down, so that a score just under a threshold never looks as if it passed. */
function formatDown(value, digits) {
  const nearest = value.toFixed(digits);
  return Number(nearest) > value ? (Number(nearest) - 10 ** -digits).toFixed(digits) : nearest;
}

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

/** Makes the buttons in a table's body one stop for Tab. The arrow keys move among them. */
function moveByArrows(body) {
  const rows = [...body.rows]
    .map(row => [...row.querySelectorAll("button")])
    .filter(buttons => buttons.length);
  const buttons = rows.flat();
  const stop = buttons.find(button => button.ariaPressed === "true") ?? buttons[0];
  for (const button of buttons) button.tabIndex = button === stop ? 0 : -1;

  body.onkeydown = event => {
    const row = rows.findIndex(own => own.includes(event.target));
    if (!Object.hasOwn(ARROWS, event.key) || event.altKey || event.metaKey || row < 0) return;
    const [down, across] = ARROWS[event.key];
    const line = rows[row + down] ?? [];
    const next = line[Math.min(rows[row].indexOf(event.target) + across, line.length - 1)];
    if (!next) return;
    event.preventDefault();
    for (const button of buttons) button.tabIndex = button === next ? 0 : -1;
    next.focus();
  };
}

/** Runs a function that replaces elements, and gives the focus to the one with the same key. */
function keepingFocus(redraw) {
  const key = document.activeElement?.dataset?.key;
  redraw();
  if (key && document.activeElement?.dataset?.key !== key) {
    document.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  }
}

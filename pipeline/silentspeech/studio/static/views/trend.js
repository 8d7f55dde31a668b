// The practice trend: the share recognised among the latest tries, try by try.

import { $ } from "../dom.js";
import { t } from "../strings.js";

const WINDOW = 10;
const [LEFT, RIGHT, TOP, BOTTOM] = [38, 294, 8, 112];

function shape(tag, attributes, text = "") {
  const element = document.createElementNS($("trend").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

/** `history` says for each try, oldest first, whether it was recognised. */
export function drawTrend(history) {
  $("trend-card").hidden = !history.length;
  if (!history.length) return;
  const windows = history.map((_, i) => history.slice(Math.max(0, i + 1 - WINDOW), i + 1));
  const right = (tries) => tries.filter(Boolean).length;
  const y = (share) => BOTTOM - share * (BOTTOM - TOP);
  const x = (i) => LEFT + (i * (RIGHT - LEFT)) / Math.max(WINDOW, history.length - 1);
  const points = windows.map((tries, i) => [x(i), y(right(tries) / tries.length)]);
  const grid = [0, 0.5, 1].flatMap((share) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
    shape("text", { x: LEFT - 7, y: y(share) + 4 }, `${100 * share}%`),
  ]);
  const [cx, cy] = points.at(-1);
  $("trend").replaceChildren(...grid, shape("polyline", { points: points.join(" ") }), shape("circle", { cx, cy, r: 3.5 }));
  $("trend-text").textContent = t("practise.trend", { right: right(windows.at(-1)), count: windows.at(-1).length });
}

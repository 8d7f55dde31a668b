// The live pictures, which move from view to view, and the regions drawn on them.

import { changeSettings, state, updates } from "./api.js";
import { canvases, capture, tracks } from "./cameras.js";
import { $ } from "./dom.js";

const TITLES = { lips: "Lips", tongue: "Tongue" };
const SMALLEST = 8;

function createMonitor(stream) {
  const monitor = $("monitor").content.firstElementChild.cloneNode(true);
  const canvas = Object.assign(canvases[stream], { role: "img", ariaLabel: `Live picture of the ${stream}` });
  const [picture, box, fields] = [".picture", ".region", "fieldset"].map((part) => monitor.querySelector(part));
  const inputs = [...fields.querySelectorAll("input")];
  monitor.id = `monitor-${stream}`;
  monitor.querySelector("b").textContent = TITLES[stream];
  fields.ariaLabel = `Region of the ${stream}, in pixels`;
  picture.prepend(canvas);

  function draw(region) {
    box.hidden = !region;
    // Four numbers that are being typed are no region yet.
    if (!region && inputs.includes(document.activeElement)) return;
    ["left", "top", "width", "height"].forEach((side, i) => {
      inputs[i].value = region?.[i] ?? "";
      if (region) box.style[side] = `${(100 * region[i]) / (i % 2 ? canvas.height : canvas.width)}%`;
    });
  }

  function refresh() {
    monitor.hidden = !tracks[stream];
    const rate = Math.round(tracks[stream]?.getSettings().frameRate);
    monitor.querySelector(".format").textContent = `${canvas.width} × ${canvas.height}, ${rate} frames a second`;
    draw(state.settings.regions[stream]);
  }

  const clamp = (value, least, most) => Math.round(Math.max(least, Math.min(most, value)));
  const save = (region) => changeSettings({ regions: { ...state.settings.regions, [stream]: region } });

  function point({ clientX, clientY }) {
    const { left, top, width } = canvas.getBoundingClientRect();
    const zoom = canvas.width / width;
    return [clamp((clientX - left) * zoom, 0, canvas.width), clamp((clientY - top) * zoom, 0, canvas.height)];
  }

  picture.addEventListener("pointerdown", (down) => {
    if (!picture.closest(".editable")) return;
    const [x0, y0] = point(down);
    const spanned = ([x, y]) => [Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)];
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (move) => draw(spanned(point(move)));
    picture.onpointerup = (up) => {
      picture.onpointermove = picture.onpointerup = null;
      const region = spanned(point(up));
      return Math.min(region[2], region[3]) < SMALLEST ? refresh() : save(region);
    };
  });
  fields.addEventListener("change", () => {
    const [left, top, width, height] = inputs.map((input) => input.valueAsNumber);
    if ([left, top, width, height].some(Number.isNaN)) return;
    const [x, y] = [clamp(left, 0, canvas.width - SMALLEST), clamp(top, 0, canvas.height - SMALLEST)];
    return save([x, y, clamp(width, SMALLEST, canvas.width - x), clamp(height, SMALLEST, canvas.height - y)]);
  });
  fields.querySelector("button").addEventListener("click", () => save(undefined));
  capture.addEventListener("change", refresh);
  updates.addEventListener("change", refresh);
  return monitor;
}

export const monitors = { lips: createMonitor("lips"), tongue: createMonitor("tongue") };

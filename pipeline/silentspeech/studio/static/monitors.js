// The live pictures, which move from view to view, and the region or point that is marked on them.

import { changeSettings, state, updates } from "./api.js";
import { devices, trackOf, videos } from "./capture/devices.js";
import { $ } from "./dom.js";
import { t, translate } from "./strings.js";

const SMALLEST = 8;
const clamp = (value, least, most) => Math.round(Math.max(least, Math.min(most, value)));

/** Lay `box` over the [x, y, width, height] of a stream's picture, or hide it. */
export function placeBox(box, stream, region) {
  const { videoWidth, videoHeight } = videos[stream];
  box.hidden = !region;
  region?.forEach((value, i) => {
    box.style[["left", "top", "width", "height"][i]] = `${(100 * value) / (i % 2 ? videoHeight : videoWidth)}%`;
  });
}

function createMonitor(stream) {
  const monitor = $("monitor").content.firstElementChild.cloneNode(true);
  const video = Object.assign(videos[stream], { ariaLabel: t("monitor.live", { stream }) });
  const [picture, box, fields] = [".picture", ".region", "fieldset"].map((part) => monitor.querySelector(part));
  const inputs = [...fields.querySelectorAll("input")];
  translate(monitor);
  monitor.id = `monitor-${stream}`;
  monitor.querySelector("b").textContent = t(`monitor.${stream}`);
  fields.ariaLabel = t("monitor.region", { stream });
  picture.prepend(video);

  function draw(region) {
    placeBox(box, stream, region);
    // Four numbers that are being typed are no region yet.
    if (!inputs.includes(document.activeElement)) inputs.forEach((input, i) => (input.value = region?.[i] ?? ""));
  }

  function refresh() {
    monitor.hidden = !trackOf(stream);
    const rate = Math.round(trackOf(stream)?.getSettings().frameRate ?? 0);
    const size = `${video.videoWidth} × ${video.videoHeight}`;
    monitor.querySelector(".format").textContent = rate ? t("monitor.format", { size, rate }) : size;
    picture.style.setProperty("--aspect", video.videoWidth / video.videoHeight || 1);
    draw(state.speaker?.settings.regions[stream]);
  }

  /** A region, a point on the mouth, or neither. */
  const save = (region, point = null) =>
    changeSettings(({ regions }) => ({ regions: { ...regions, [stream]: region }, ...(stream === "lips" && { point }) }));

  function pixel({ clientX, clientY }) {
    const { left, top, width } = video.getBoundingClientRect();
    const zoom = video.videoWidth / width;
    return [clamp((clientX - left) * zoom, 0, video.videoWidth), clamp((clientY - top) * zoom, 0, video.videoHeight)];
  }

  picture.addEventListener("pointerdown", (down) => {
    if (!picture.closest(".editable")) return;
    const [x0, y0] = pixel(down);
    const spanned = ([x, y]) => [Math.min(x, x0), Math.min(y, y0), Math.abs(x - x0), Math.abs(y - y0)];
    picture.setPointerCapture(down.pointerId);
    picture.onpointermove = (move) => draw(spanned(pixel(move)));
    picture.onpointerup = (up) => {
      picture.onpointermove = picture.onpointerup = null;
      const region = spanned(pixel(up));
      const dragged = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > SMALLEST;
      if (!dragged && stream === "lips") return save(undefined, [x0, y0]);
      return dragged && Math.min(region[2], region[3]) >= SMALLEST ? save(region) : refresh();
    };
  });
  fields.addEventListener("change", () => {
    const [left, top, width, height] = inputs.map((input) => input.valueAsNumber);
    if ([left, top, width, height].some(Number.isNaN)) return;
    const [x, y] = [clamp(left, 0, video.videoWidth - SMALLEST), clamp(top, 0, video.videoHeight - SMALLEST)];
    return save([x, y, clamp(width, SMALLEST, video.videoWidth - x), clamp(height, SMALLEST, video.videoHeight - y)]);
  });
  fields.querySelector("button").addEventListener("click", () => save(undefined));
  devices.addEventListener("change", refresh);
  updates.addEventListener("change", refresh);
  return monitor;
}

export const monitors = { lips: createMonitor("lips"), tongue: createMonitor("tongue") };

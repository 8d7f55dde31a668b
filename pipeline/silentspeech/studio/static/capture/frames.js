// A camera's frames as grey packets, and alerts while it stalls or shows nothing.

import * as alerts from "../alerts.js";
import { t } from "../strings.js";
import { HEADER_BYTES, deviceClock, outlet, writeHeader } from "./packets.js";

const WATCH_SECONDS = 0.4;
/** So many looks in a row raise an alert. One alone may follow a moment in which the page was busy. */
const LOOKS = 3;
const BLANK = 2.5;

/** Returns a function that turns a `VideoFrame` into a packet, in one buffer that it uses again. */
function greyPacker(source) {
  let buffer = new Uint8Array(), context;
  const reserve = (bytes) => buffer.length >= HEADER_BYTES + bytes || (buffer = new Uint8Array(HEADER_BYTES + bytes));

  /** Cameras deliver YUV, whose first plane is the grey picture: copying it costs next to nothing. */
  async function luma(frame) {
    reserve(frame.allocationSize());
    await frame.copyTo(buffer.subarray(HEADER_BYTES));
    return { width: frame.visibleRect.width, height: frame.visibleRect.height, limited: !frame.colorSpace.fullRange };
  }

  function drawn(frame) {
    const { displayWidth: width, displayHeight: height } = frame;
    if (context?.canvas.width !== width || context.canvas.height !== height) {
      context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
    }
    context.drawImage(frame, 0, 0);
    const { data } = context.getImageData(0, 0, width, height);
    reserve(width * height);
    const grey = buffer.subarray(HEADER_BYTES);
    for (let from = 0, to = 0; from < data.length; from += 4, to++) {
      grey[to] = (77 * data[from] + 150 * data[from + 1] + 29 * data[from + 2] + 128) >> 8;
    }
    return { width, height };
  }

  return async (frame, time) => {
    const planar = /^(I4\d\dA?|NV12)$/.test(frame.format) && !frame.rotation && !frame.flip;
    const picture = planar ? await luma(frame) : drawn(frame);
    writeHeader(buffer, { source, time, ...picture });
    return { ...picture, packet: buffer.subarray(0, HEADER_BYTES + picture.width * picture.height) };
  };
}

/** Whether the means of a grid of cells, in which a covered camera's noise averages out, are all alike. */
function isBlank({ packet, width, height }) {
  const [CELLS, SAMPLES] = [12, 6];
  const means = new Array(CELLS * CELLS).fill(0);
  const at = (step, side) => Math.floor(((step + 0.5) * side) / (CELLS * SAMPLES));
  for (let y = 0; y < CELLS * SAMPLES; y++) {
    for (let x = 0; x < CELLS * SAMPLES; x++) {
      const cell = Math.floor(y / SAMPLES) * CELLS + Math.floor(x / SAMPLES);
      means[cell] += packet[HEADER_BYTES + at(y, height) * width + at(x, width)] / SAMPLES ** 2;
    }
  }
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  return mean(means.map((value) => value ** 2)) - mean(means) ** 2 < BLANK ** 2;
}

/** Chromium hands over every frame, whatever the screen's rate, and holds them while the page is busy. */
async function* processed(track) {
  const frames = new MediaStreamTrackProcessor({ track, maxBufferSize: 30 }).readable.getReader();
  const clock = deviceClock(1e-5);
  for (let next; !(next = await frames.read()).done; ) yield [next.value, clock(next.value.timestamp / 1e6)];
}

/** Other browsers give the frames that they paint. */
async function* painted(video) {
  for (;;) {
    const { captureTime, presentationTime } = await new Promise((done) =>
      video.requestVideoFrameCallback((_, metadata) => done(metadata)),
    );
    yield [new VideoFrame(video, { timestamp: 0 }), (captureTime || presentationTime) / 1000];
  }
}

/** Pass the frames of `track`, which `video` shows, to the outlet until `signal` is aborted. */
export async function readFrames(source, track, video, signal) {
  const pack = greyPacker(source);
  const hidden = () => !window.MediaStreamTrackProcessor && (document.hidden || !video.checkVisibility());
  let [emptyLooks, blankLooks, due] = [-LOOKS, 0, true];
  const watch = setInterval(() => {
    [emptyLooks, due] = [hidden() ? 0 : emptyLooks + 1, true];
    if (emptyLooks > LOOKS) alerts.raise(`stalled-${source}`, t("camera.stalled", { stream: source }));
  }, 1000 * WATCH_SECONDS);
  signal.addEventListener("abort", () => {
    clearInterval(watch);
    for (const fault of ["stalled", "blank"]) alerts.clear(`${fault}-${source}`);
  });

  for await (const [frame, time] of window.MediaStreamTrackProcessor ? processed(track) : painted(video)) {
    const channel = outlet.channel?.wants(source, time) && outlet.channel;
    const picture = !signal.aborted && (channel || due) && (await pack(frame, time));
    frame.close();
    if (signal.aborted) return;
    emptyLooks = 0;
    alerts.clear(`stalled-${source}`);
    if (channel) channel.send(picture.packet);
    if (picture && due) {
      [blankLooks, due] = [isBlank(picture) ? blankLooks + 1 : 0, false];
      alerts.raiseWhile(blankLooks >= LOOKS, `blank-${source}`, t("camera.blank", { stream: source }));
    }
  }
}

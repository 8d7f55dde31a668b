// The cameras and the microphone, with every capture timed in seconds on the page's one clock.

import { state } from "./api.js";
import { alertUser } from "./dom.js";

export const STREAMS = ["tongue", "lips"];
export const SOUND_RATE = 16000;
const DEFAULT_SIZE = [640, 480];

/**
 * Fires "frame" {source, time, canvas}, "sound" {source, time, samples}, and "change" when a device
 * opens or is lost.
 */
export const capture = new EventTarget();
export const canvases = Object.fromEntries(STREAMS.map((stream) => [stream, document.createElement("canvas")]));
export const tracks = {};

export const openStreams = () => STREAMS.filter((stream) => tracks[stream]);
export const remembered = (source) => localStorage.getItem(`device-${source}`);
const emit = (type, detail) => capture.dispatchEvent(new CustomEvent(type, { detail }));

/**
 * Maps a device's own timestamps onto the page's clock. The quickest delivery seen shows the offset
 * between the two, so a busy page does not disturb the times. The device's clock may lose `drift` seconds
 * from one capture to the next.
 */
function deviceClock(drift) {
  let offset = Infinity;
  return (seconds) => {
    offset = Math.min(offset + drift, performance.now() / 1000 - seconds);
    return seconds + offset;
  };
}

function show(source, picture, width, height, time) {
  const canvas = canvases[source];
  // Video coding needs even sizes.
  const size = { width: width & ~1, height: height & ~1 };
  const resized = canvas.width !== size.width || canvas.height !== size.height;
  if (resized) Object.assign(canvas, size);
  canvas.getContext("2d", { willReadFrequently: true }).drawImage(picture, 0, 0);
  if (resized) emit("change");
  emit("frame", { source, time, canvas });
}

/** Chromium hands over every frame, whatever the screen's rate, and holds them while the page is busy. */
async function readFrames(source, track) {
  const frames = new MediaStreamTrackProcessor({ track, maxBufferSize: 30 }).readable.getReader();
  const clock = deviceClock(1e-5);
  for (let next; !(next = await frames.read()).done; next.value.close()) {
    const frame = next.value;
    if (tracks[source] !== track) continue;
    show(source, frame, frame.displayWidth, frame.displayHeight, clock(frame.timestamp / 1e6));
  }
}

/** Other browsers give the frames that they paint. */
async function watchFrames(source, track) {
  const video = Object.assign(document.createElement("video"), { srcObject: new MediaStream([track]), muted: true });
  video.requestVideoFrameCallback(function painted(now, { captureTime, width, height }) {
    if (tracks[source] !== track) return;
    show(source, video, width, height, (captureTime ?? now) / 1000);
    video.requestVideoFrameCallback(painted);
  });
  await video.play();
}

async function readSound(source, track) {
  const context = new AudioContext({ sampleRate: SOUND_RATE });
  await context.audioWorklet.addModule("/static/microphone.js");
  const tap = new AudioWorkletNode(context, "microphone", { numberOfOutputs: 0 });
  const clock = deviceClock(5e-3);
  tap.port.onmessage = ({ data: { end, samples } }) => {
    if (tracks[source] !== track) return context.state === "closed" || context.close();
    emit("sound", { source, time: clock(end) - samples.length / SOUND_RATE, samples });
  };
  context.createMediaStreamSource(new MediaStream([track])).connect(tap);
  // A browser starts sound only after a key or a click, and a reloaded page has had none.
  for (const type of ["keydown", "pointerdown"]) {
    addEventListener(type, () => context.state === "suspended" && context.resume(), { once: true });
  }
}

function constraints(source, deviceId) {
  // The check for voice needs the sound as it is.
  const untouched = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
  if (source === "sound") return { audio: { deviceId, ...untouched } };
  const [width, height] = state.sizes[source] ?? DEFAULT_SIZE;
  return { video: { deviceId, width, height, frameRate: 60 } };
}

function release(source) {
  tracks[source]?.stop();
  delete tracks[source];
  emit("change");
}

/** Use a device for "lips", "tongue" or "sound". An empty id means none, and no id the default one. */
export async function openDevice(source, id) {
  release(source);
  if (id === "") return localStorage.setItem(`device-${source}`, "");
  const media = await navigator.mediaDevices.getUserMedia(constraints(source, id && { exact: id })).catch((error) => {
    throw new Error(
      `The ${source} device could not be opened (${error.message || error.name}). ` +
        "Allow it in the browser, close other programs that use it, and choose it again under Set up.",
    );
  });
  const [track] = media.getTracks();
  tracks[source]?.stop();
  tracks[source] = track;
  localStorage.setItem(`device-${source}`, track.getSettings().deviceId);
  track.addEventListener("ended", () => {
    release(source);
    alertUser(`The ${source} device was lost. Saved takes are safe. Plug it in, and choose it again under Set up.`);
  });
  emit("change");
  if (source === "sound") await readSound(source, track);
  else (window.MediaStreamTrackProcessor ? readFrames : watchFrames)(source, track);
}

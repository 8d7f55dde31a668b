// Which device serves for what. One that was chosen and is lost is waited for, and taken up again.

import * as alerts from "../alerts.js";
import { state } from "../api.js";
import { make } from "../dom.js";
import { t } from "../strings.js";
import { readFrames } from "./frames.js";
import { SOURCES, STREAMS } from "./packets.js";
import { readSound } from "./sound.js";

const DEFAULT_SIZE = [1280, 720];

/** Fires "change" when a device opens, is lost or changes its size. */
export const devices = new EventTarget();
export const videos = Object.fromEntries(STREAMS.map((stream) => [stream, make("video", { muted: true, autoplay: true, playsInline: true })]));
/** By source: {track, size: the one asked for, stop: an AbortController}. */
const opened = {};
let opening = Promise.resolve();

const announce = () => devices.dispatchEvent(new Event("change"));
export const chosen = (source) => localStorage.getItem(`device-${source}`) ?? "";
export const trackOf = (source) => opened[source]?.track;
export const openStreams = () => STREAMS.filter(trackOf);
export const awaitedStreams = () => STREAMS.filter((stream) => chosen(stream) && !trackOf(stream));
const wantedSize = (source) => state.speaker?.sizes[source] ?? DEFAULT_SIZE;

function constraints(source, id) {
  const deviceId = id ? { exact: id } : undefined;
  // The check for voice, and a voice that is learnt, need the sound as it is.
  if (source === "sound") return { audio: { deviceId, echoCancellation: false, noiseSuppression: false, autoGainControl: false } };
  const [width, height] = wantedSize(source);
  // The nearest of the camera's own formats. A browser would otherwise crop the picture to this size.
  return { video: { deviceId, width, height, frameRate: 60, resizeMode: "none" } };
}

function release(source) {
  opened[source]?.stop.abort();
  opened[source]?.track.stop();
  delete opened[source];
}

async function open(source, id) {
  release(source);
  const [track] = (await navigator.mediaDevices.getUserMedia(constraints(source, id))).getTracks();
  const { deviceId } = track.getSettings();
  if (source !== "sound" && STREAMS.some((other) => other !== source && chosen(other) === deviceId)) {
    track.stop();
    throw new alerts.Refusal(t("camera.twice"));
  }
  const stop = new AbortController();
  opened[source] = { track, stop, size: wantedSize(source) };
  localStorage.setItem(`device-${source}`, deviceId);
  alerts.clear(`lost-${source}`);
  track.addEventListener("ended", () => lose(source), { signal: stop.signal });
  if (source === "sound") return readSound(track, stop.signal);
  videos[source].srcObject = new MediaStream([track]);
  readFrames(source, track, videos[source], stop.signal);
}

function lose(source) {
  release(source);
  alerts.raise(`lost-${source}`, t("device.lost", { stream: source }));
  announce();
}

function inTurn(step) {
  const done = opening.then(step);
  opening = done.catch(() => {});
  return done.finally(announce);
}

/** Use a device for "lips", "tongue" or "sound". An empty id means none, and no id the default one. */
export const choose = (source, id) =>
  inTurn(async () => {
    if (id && source !== "sound" && STREAMS.some((other) => other !== source && chosen(other) === id)) {
      throw new alerts.Refusal(t("camera.twice"));
    }
    release(source);
    alerts.clear(`lost-${source}`);
    localStorage.removeItem(`device-${source}`);
    if (id === "") return;
    await open(source, id).catch((error) => {
      throw error instanceof DOMException ? new alerts.Refusal(t("device.failed", { stream: source, reason: error.message || error.name })) : error;
    });
  });

function isDue(source) {
  if (!opened[source]) return chosen(source);
  const sizes = [opened[source].size, [videos[source]?.videoWidth, videos[source]?.videoHeight]];
  return source !== "sound" && !sizes.map(String).includes(String(wantedSize(source)));
}

/** Open the chosen devices that are not open, or not at the size of this speaker's recordings. */
export const restore = () =>
  SOURCES.some(isDue) &&
  inTurn(async () => {
    for (const source of SOURCES.filter(isDue)) await open(source, chosen(source)).catch(() => lose(source));
  });

navigator.mediaDevices.addEventListener("devicechange", restore);
for (const video of Object.values(videos)) video.addEventListener("resize", announce);

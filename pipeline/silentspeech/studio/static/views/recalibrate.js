// Recalibrate: the reference laid over each live picture, with the offset and the way to move.

import { address } from "../api.js";
import { Channel } from "../channel.js";
import { setFigures, setPill } from "../dom.js";
import { monitors } from "../monitors.js";

const SECONDS_BETWEEN_MEASUREMENTS = 0.3;

function advise(stream, status, tone, moves, figures = {}) {
  const monitor = monitors[stream];
  setPill(monitor.querySelector(".pill"), status, tone);
  monitor.querySelector(".moves").textContent = moves;
  setFigures(monitor.querySelector(".figures"), figures);
}

function signed(value, unit) {
  const size = Math.abs(value).toFixed(1);
  return `${size === "0.0" ? "" : value < 0 ? "−" : "+"}${size}${unit}`;
}

function offset({ stream, dx, dy, degrees, scale, moves }) {
  const figures = {
    Across: signed(dx, " px"),
    Down: signed(dy, " px"),
    Turn: signed(degrees, "°"),
    Size: signed(100 * (scale - 1), "%"),
  };
  if (moves.length) advise(stream, "Not yet in place", "warn", `Bring the live picture ${moves.join(", ")}.`, figures);
  else advise(stream, "✓ Close enough", "good", "Hold this position.", figures);
}

function wait(status, reason) {
  for (const [stream, monitor] of Object.entries(monitors)) {
    monitor.querySelector(".reference").removeAttribute("src");
    advise(stream, status, "", reason);
  }
}

export function enter() {
  wait("Measuring…", "");
  const handlers = {
    ready({ streams }) {
      for (const stream of streams) {
        monitors[stream].querySelector(".reference").src = address("/api/reference", { stream, at: Date.now() });
      }
      channel.sending = true;
    },
    offset,
    unmatched: ({ stream }) => advise(stream, "No match", "bad", "Bring the two pictures together by eye first."),
    refused: ({ text }) => wait("Not ready", text),
  };
  const channel = new Channel("recalibrate", handlers, { interval: SECONDS_BETWEEN_MEASUREMENTS });
  return channel;
}

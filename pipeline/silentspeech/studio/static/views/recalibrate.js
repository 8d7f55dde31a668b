// Recalibrate: the reference laid over each live picture, with the offset, and what to move which way.

import { address, state } from "../api.js";
import { Channel } from "../channel.js";
import { make, setFigures, setList, setPill } from "../dom.js";
import { monitors } from "../monitors.js";
import { language, t } from "../strings.js";

const SECONDS_BETWEEN_MEASUREMENTS = 0.3;
const SIGNED = new Intl.NumberFormat(language, { signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1 });

function advise(stream, status, tone, advice, figures = {}) {
  const monitor = monitors[stream];
  setPill(monitor.querySelector(".advice .pill"), t(status), tone);
  setList(monitor.querySelector(".moves"), advice, (line) => make("p", {}, line));
  setFigures(monitor.querySelector(".figures"), figures);
}

function offset({ stream, dx, dy, degrees, scale, moves }) {
  const figures = {
    [t("offset.across")]: `${SIGNED.format(dx)} px`,
    [t("offset.down")]: `${SIGNED.format(dy)} px`,
    [t("offset.turn")]: `${SIGNED.format(degrees)}°`,
    [t("offset.size")]: `${SIGNED.format(100 * (scale - 1))}%`,
  };
  // A camera that is worn moves with the head, so there it is the camera that must move.
  const moved = stream === "tongue" ? "probe" : state.speaker.settings.system === "portable" ? "camera" : "head";
  const advice = moves.map((move) => t(moved === "head" ? `move.head.${move}` : `move.${moved}`, { way: t(`way.${move}`) }));
  if (moves.length) advise(stream, "offset.far", "warn", advice, figures);
  else advise(stream, "offset.close", "good", [t("offset.hold")], figures);
}

function wait(status, ...reasons) {
  for (const [stream, monitor] of Object.entries(monitors)) {
    monitor.querySelector(".reference").removeAttribute("src");
    advise(stream, status, "", reasons);
  }
}

export function enter() {
  wait("offset.measuring");
  const handlers = {
    ready({ streams, followed }) {
      for (const stream of streams) {
        monitors[stream].querySelector(".reference").src = address("/api/reference", { stream, at: Date.now() });
      }
      for (const stream of followed) advise(stream, "offset.needless", "good", [t("offset.followed")]);
      channel.sending = true;
    },
    offset,
    unmatched: ({ stream }) => advise(stream, "offset.unmatched", "bad", [t("offset.by-eye")]),
    refused: (reason) => wait("record.closed", reason),
  };
  const channel = new Channel("recalibrate", handlers, { interval: SECONDS_BETWEEN_MEASUREMENTS });
  return channel;
}

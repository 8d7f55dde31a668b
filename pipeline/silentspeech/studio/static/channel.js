// One activity's socket: frames and commands go up, results come down. channel.py describes the packets.

import { GONE, address } from "./api.js";
import { STREAMS, capture, openStreams } from "./cameras.js";
import { alertUser } from "./dom.js";

const SOURCES = [...STREAMS, "sound"];
const HEADER_BYTES = 16;
const MAX_DELAY = 2;
const TOO_SLOW =
  "This computer cannot keep up, so frames are being left out. Close other programs, or wait for training to end.";

function packet(source, time, width, height, bytes) {
  const content = new Uint8Array(HEADER_BYTES + bytes);
  const header = new DataView(content.buffer);
  header.setFloat64(0, time, true);
  [SOURCES.indexOf(source), width, height].forEach((value, i) => header.setUint16(8 + 2 * i, value, true));
  return content;
}

function framePacket({ source, time, canvas }) {
  const { data, width, height } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const content = packet(source, time, width, height, width * height);
  for (let from = 0, to = HEADER_BYTES; to < content.length; from += 4, to++) {
    content[to] = (77 * data[from] + 150 * data[from + 1] + 29 * data[from + 2] + 128) >> 8;
  }
  return content;
}

function soundPacket({ source, time, samples }) {
  const content = packet(source, time, samples.length, 1, samples.byteLength);
  content.set(new Uint8Array(samples.buffer), HEADER_BYTES);
  return content;
}

export class Channel {
  /** Whether captures are being sent. */
  sending = false;
  #socket;
  #listening = new AbortController();
  #unanswered = [];

  /**
   * `handlers` has a function for each type of message. "ready" comes first; "refused" means that the
   * activity cannot go on, and "problem" that one command failed.
   */
  constructor(activity, handlers, { sound = false, interval = 0 } = {}) {
    const { signal } = this.#listening;
    this.#socket = new WebSocket(`ws://${location.host}${address(`/api/live/${activity}`, { streams: openStreams() })}`);
    const receive = (message) => {
      if (message.type === "taken") return this.#unanswered.shift();
      if (message.type === "refused") this.close();
      if (message.type === "problem") alertUser(message.text);
      handlers[message.type]?.(message);
    };
    this.#socket.addEventListener("message", ({ data }) => receive(JSON.parse(data)), { signal });
    this.#socket.addEventListener("close", () => receive({ type: "refused", text: GONE }), { signal });

    const due = {};
    const forward = (encode) => ({ detail }) => {
      if (!this.sending || (interval && detail.time < due[detail.source])) return;
      due[detail.source] = detail.time + interval;
      const now = performance.now() / 1000;
      if (now - this.#unanswered[0] > MAX_DELAY) return alertUser(TOO_SLOW);
      this.#unanswered.push(now);
      this.#socket.send(encode(detail));
    };
    capture.addEventListener("frame", forward(framePacket), { signal });
    if (sound) capture.addEventListener("sound", forward(soundPacket), { signal });
  }

  command(name, text = "") {
    this.#socket.send(JSON.stringify({ name, text }));
  }

  close() {
    this.sending = false;
    this.#listening.abort();
    this.#socket.close();
  }
}

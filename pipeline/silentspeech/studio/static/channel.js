// One activity's socket: captures and commands go up, results come down.

import * as alerts from "./alerts.js";
import { address } from "./api.js";
import { awaitedStreams, openStreams } from "./capture/devices.js";
import { now, outlet } from "./capture/packets.js";
import { t, told } from "./strings.js";

const MAX_DELAY = 2;
/** For the last frames of a take, from a camera that may have stalled. */
const PATIENCE_MILLISECONDS = 1500;

export class Channel {
  /** Whether captures are being sent. */
  sending = false;
  #socket;
  #options;
  #listening = new AbortController();
  #unanswered = [];
  #due = {};
  /** While a take is ending: its `time`, the `streams` that have not reached that, and `done`. */
  #ending;

  /**
   * `handlers` has a function for each type of message. "ready" comes first; "problem" means that one step
   * failed; and "refused", which is given the reason, that the activity cannot go on. `interval` is the least
   * time between two frames.
   */
  constructor(activity, handlers, { sound = false, interval = 0 } = {}) {
    this.#options = { sound, interval };
    const { signal } = this.#listening;
    const refuse = (reason) => signal.aborted || (this.close(), handlers.refused(reason));
    // Going on with one of two cameras would give takes and sentences that lack a stream.
    if (awaitedStreams().length) {
      queueMicrotask(() => refuse(t("camera.awaited", { streams: awaitedStreams() })));
      return;
    }
    const receive = (reply) => {
      if (reply.type === "taken") return this.#answered();
      if (reply.type === "refused") return refuse(told(reply.message));
      if (reply.type === "problem") alerts.refuse(told(reply.message));
      handlers[reply.type]?.(reply);
    };
    this.#socket = new WebSocket(`ws://${location.host}${address(`/api/live/${activity}`, { streams: openStreams() })}`);
    this.#socket.addEventListener("message", ({ data }) => receive(JSON.parse(data)), { signal });
    this.#socket.addEventListener("close", () => refuse(t("server.gone")), { signal });
    outlet.channel = this;
  }

  wants(source, time) {
    const { sound, interval } = this.#options;
    if (time > this.#ending?.time) {
      this.#ending.streams.delete(source);
      if (!this.#ending.streams.size) this.#ending.done();
      return false;
    }
    if (!(this.sending || this.#ending) || (source === "sound" && !sound) || (interval && time < this.#due[source])) return false;
    this.#due[source] = time + interval;
    const behind = now() - this.#unanswered[0] > MAX_DELAY;
    if (behind && !interval) alerts.raise("slow", t("server.slow"));
    return !behind && !(interval && this.#unanswered.length > 1);
  }

  send(packet) {
    if (!this.sending && !this.#ending) return;
    this.#unanswered.push(now());
    this.#socket.send(packet);
  }

  command(name, { text = "", id = "", time = now() } = {}) {
    if (this.#socket?.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify({ name, text, id, time }));
  }

  /** Give a command that ends a take, after the frames that were captured until now. A busy page has some waiting. */
  async end(name, details) {
    const time = now();
    await new Promise((done) => {
      this.#ending = { time, streams: new Set(openStreams()), done };
      setTimeout(done, PATIENCE_MILLISECONDS);
    });
    this.#ending = undefined;
    this.command(name, { ...details, time });
  }

  close() {
    [this.sending, this.#ending] = [false, undefined];
    this.#listening.abort();
    this.#socket?.close();
    alerts.clear("slow");
  }

  #answered() {
    this.#unanswered.shift();
    if (!this.#unanswered.length) alerts.clear("slow");
  }
}

// Captures as the server takes them; channel.py describes the packets.

export const STREAMS = ["tongue", "lips"];
export const SOURCES = [...STREAMS, "sound"];
export const HEADER_BYTES = 20;

export function writeHeader(packet, { source, time, width, height, limited = false, rate = 0 }) {
  const header = new DataView(packet.buffer);
  header.setFloat64(0, time, true);
  [SOURCES.indexOf(source), width, height, +limited].forEach((value, i) => header.setUint16(8 + 2 * i, value, true));
  header.setUint32(16, rate, true);
}

/** Where captures go: the open channel, which has `wants(source, time)` and `send(packet)`. */
export const outlet = { channel: null };

/** Seconds on the page's one clock. */
export const now = () => performance.now() / 1000;

const MAX_LAG = 3;

/**
 * Maps a device's own timestamps onto the page's clock. The quickest delivery seen shows the offset
 * between the two, so a busy page does not disturb the times. The device's clock may lose `drift` seconds
 * from one capture to the next, or stand still for a while.
 */
export function deviceClock(drift) {
  let offset = Infinity;
  return (seconds) => {
    const latest = now() - seconds;
    offset = latest - offset > MAX_LAG ? latest : Math.min(offset + drift, latest);
    return seconds + offset;
  };
}

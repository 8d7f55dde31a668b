// The microphone's samples as packets.

import { HEADER_BYTES, deviceClock, outlet, writeHeader } from "./packets.js";

/** Pass the sound of `track` to the outlet until `signal` is aborted. */
export async function readSound(track, signal) {
  const context = new AudioContext(); // at its own rate: Firefox connects a microphone at no other
  signal.addEventListener("abort", () => context.close());
  await context.audioWorklet.addModule("/static/capture/microphone.js");
  if (signal.aborted) return;
  const tap = new AudioWorkletNode(context, "microphone", { numberOfOutputs: 0 });
  const [clock, rate] = [deviceClock(5e-3), context.sampleRate];
  tap.port.onmessage = ({ data: { end, samples } }) => {
    const time = clock(end) - samples.length / rate;
    if (!outlet.channel?.wants("sound", time)) return;
    const packet = new Uint8Array(HEADER_BYTES + samples.byteLength);
    writeHeader(packet, { source: "sound", time, width: samples.length, height: 1, rate });
    packet.set(new Uint8Array(samples.buffer), HEADER_BYTES);
    outlet.channel.send(packet);
  };
  context.createMediaStreamSource(new MediaStream([track])).connect(tap);
  // A browser starts sound only after a key or a tap, and a reloaded page has had none.
  for (const type of ["keydown", "pointerup"]) {
    addEventListener(type, () => context.state === "suspended" && context.resume(), { signal });
  }
}

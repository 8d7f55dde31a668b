// Runs on the audio thread, and passes the microphone's samples to the page as 16-bit blocks.

const BLOCK = 2048;

class Microphone extends AudioWorkletProcessor {
  samples = new Int16Array(BLOCK);
  filled = 0;

  process([[channel = []]]) {
    for (const value of channel) this.samples[this.filled++] = 32767 * Math.max(-1, Math.min(1, value));
    if (this.filled === BLOCK) {
      this.port.postMessage({ end: currentTime + channel.length / sampleRate, samples: this.samples });
      this.filled = 0;
    }
    return true;
  }
}

registerProcessor("microphone", Microphone);

// Two cameras under a test's control, in place of the browser's. Each shows a clip's first picture, with a
// sensor's noise, until it is told to play; and can stall, go black, change its size or be unplugged.
(() => {
  const RATE = 25, FADE = 8;
  const clips = {};

  function generated() {
    const track = new MediaStreamTrackGenerator({ kind: "video" });
    const writer = track.writable.getWriter();
    return Object.assign(track, { write: (frame) => writer.write(frame).catch(() => {}) });
  }

  /** For Firefox, which can make a track only of a canvas. */
  function painted() {
    const context = document.createElement("canvas").getContext("2d");
    function write(frame) {
      Object.assign(context.canvas, { width: frame.codedWidth, height: frame.codedHeight });
      context.drawImage(frame, 0, 0);
      frame.close();
    }
    return Object.assign(context.canvas.captureStream().getTracks()[0], { write });
  }

  class Camera {
    plugged = true;
    stalled = false;
    black = false;
    zoom = 1;
    #queue = [];
    #tracks = new Set();

    constructor(id) {
      this.id = id;
      let due = performance.now();
      // A busy page gets its frames late, but with their true times, as from a real camera.
      setInterval(() => {
        for (; due < performance.now(); due += 1000 / RATE) this.#deliver(due);
      }, 20);
    }

    show(name) {
      this.clip = clips[name];
      this.picture = this.clip.frames[0];
    }

    /** Resolves once the clip, faded in from the present picture, has been shown. */
    play(name) {
      const { frames } = (this.clip = clips[name]);
      const fade = (step) => this.picture.map((grey, i) => grey + ((frames[0][i] - grey) * step) / FADE);
      const fading = this.picture === frames[0] ? [] : Array.from({ length: FADE }, (_, step) => fade(step));
      this.#queue = [...fading, ...frames];
      return new Promise((done) => (this.done = done));
    }

    open() {
      const track = window.MediaStreamTrackGenerator ? generated() : painted();
      track.getSettings = () => ({ deviceId: this.id, frameRate: RATE });
      this.#tracks.add(track);
      return new MediaStream([track]);
    }

    plug(plugged) {
      this.plugged = plugged;
      for (const track of this.#tracks) track.dispatchEvent(new Event("ended"));
      navigator.mediaDevices.dispatchEvent(new Event("devicechange"));
    }

    #deliver(time) {
      this.picture = this.#queue.shift() ?? this.picture;
      if (!this.#queue.length) this.done?.();
      for (const track of this.#tracks) if (track.readyState === "ended") this.#tracks.delete(track);
      if (!this.clip || this.stalled || !this.#tracks.size) return;
      const [width, height] = [this.clip.width * this.zoom, this.clip.height * this.zoom];
      const planes = new Uint8ClampedArray(1.5 * width * height).fill(128);
      for (let y = 0, to = 0; y < height; y++) {
        for (let x = 0; x < width; x++, to++) {
          const grey = this.picture[Math.floor(y / this.zoom) * this.clip.width + Math.floor(x / this.zoom)];
          planes[to] = (this.black ? 5 : grey) + 4 * (Math.random() - 0.5);
        }
      }
      const format = { format: "I420", codedWidth: width, codedHeight: height, colorSpace: { fullRange: true } };
      for (const track of this.#tracks) track.write(new VideoFrame(planes, { ...format, timestamp: 1000 * time }));
    }
  }

  window.cameras = [new Camera("first"), new Camera("second")];
  window.addClip = (name, width, height, base64) => {
    const greys = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    const frames = Array.from({ length: greys.length / width / height }, (_, n) => greys.subarray(n * width * height, (n + 1) * width * height));
    clips[name] = { width, height, frames };
    for (const camera of cameras) if (!camera.clip) camera.show(name);
  };
  const plugged = () => cameras.filter((camera) => camera.plugged);
  // The microphone is the browser's own fake one, and only Firefox is given it.
  const own = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  const microphones = window.MediaStreamTrackGenerator ? [] : [{ kind: "audioinput", deviceId: "microphone", label: "microphone" }];
  navigator.mediaDevices.enumerateDevices = async () => [
    ...plugged().map(({ id }) => ({ kind: "videoinput", deviceId: id, label: id })),
    ...microphones,
  ];
  navigator.mediaDevices.getUserMedia = async ({ video: { deviceId } = {}, audio }) => {
    if (audio) {
      const stream = await own({ audio });
      stream.getTracks()[0].getSettings = () => microphones[0];
      return stream;
    }
    const camera = plugged().find(({ id }) => !deviceId || id === deviceId.exact);
    if (!camera) throw new DOMException("", "NotFoundError");
    return camera.open();
  };
})();

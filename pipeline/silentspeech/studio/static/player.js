// The loudspeaker: one thing is said at a time, and can be stopped even before its sound has come.

import { request } from "./api.js";

const audio = new Audio();
let turn = 0;

/** `speaking` holds from the request to the last sound, and "change" is fired when it changes. */
export const player = Object.assign(new EventTarget(), { speaking: false });

function setSpeaking(speaking) {
  player.speaking = speaking;
  player.dispatchEvent(new Event("change"));
}

export function stop() {
  turn++;
  audio.pause();
  setSpeaking(false);
}

/** Play the sound with which the server answers `body`. */
export async function play(body, path = "/api/speech") {
  stop();
  const mine = turn;
  setSpeaking(true);
  try {
    const sound = await request("POST", path, body);
    if (mine !== turn) return;
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(sound);
    await audio.play();
  } catch (error) {
    if (mine !== turn) return; // being cut off is no fault
    stop();
    throw error;
  }
}

audio.addEventListener("ended", () => setSpeaking(false));

// Record: one prompt at a time. The next one comes only when the server has the take on disk.

import { address } from "../api.js";
import { Channel } from "../channel.js";
import { $, alertUser, make, note, setPill, setStage } from "../dom.js";

const PHASES = {
  closed: ["Not ready"],
  ready: ["Ready", "good"],
  recording: ["● Recording", "bad"],
  saving: ["Saving…", "warn"],
};
let channel, phase, last;
let prompts = [];
/** Past the last prompt when none is left to record. */
let position = 0;

function show(next = phase) {
  phase = next;
  const prompt = prompts[position];
  const done = prompts.filter(({ recorded }) => recorded).length;
  setPill($("record-status"), ...(phase === "ready" && prompt?.recorded ? ["Already recorded", "warn"] : PHASES[phase]));
  if (prompt) setStage($("prompt"), "", prompt.text);
  else if (prompts.length) setStage($("prompt"), "aside", "Every prompt is recorded. Go on to Train, or to the next repetition.");
  $("record-position").textContent = prompt ? `Prompt ${position + 1} of ${prompts.length} · ${done} recorded` : "";
  Object.assign($("record-progress"), { max: prompts.length || 1, value: done });
  $("record-toggle").firstElementChild.textContent = phase === "recording" ? "Stop" : "Start";
  $("record-toggle").disabled = !prompt || !["ready", "recording"].includes(phase);
  $("record-discard").hidden = phase !== "recording";
  for (const name of ["back", "skip", "retake", "replay"]) $(`record-${name}`).disabled = phase !== "ready";
  $("take-settings").disabled = underway();
  $("last-take").hidden = !last;
  channel.sending = phase === "recording";
}

const underway = () => ["recording", "saving"].includes(phase);

function goToUnrecorded(from) {
  const waiting = prompts.flatMap(({ recorded }, index) => (recorded ? [] : [index]));
  position = waiting.find((index) => index >= from) ?? waiting[0] ?? prompts.length;
}

function moveTo(index) {
  position = Math.max(0, Math.min(prompts.length - 1, index));
  show();
}

function toggle() {
  alertUser("");
  $("replay").replaceChildren();
  channel.command(phase === "ready" ? "start" : "stop", prompts[position].text);
  show(phase === "ready" ? "recording" : "saving");
}

function saved({ id, streams, flags }) {
  last = { id, streams, position };
  prompts[position].recorded = true;
  $("last-text").textContent = prompts[position].text;
  const notes = flags.map((flag) => note(flag, "warn"));
  $("last-flags").replaceChildren(...(notes.length ? notes : [note("Saved, with nothing amiss.", "good")]));
  goToUnrecorded(position);
  show("ready");
}

function replay() {
  const player = (stream) =>
    make(stream === "audio" ? "audio" : "video", {
      src: address("/api/take", { id: last.id, stream }),
      ariaLabel: `Replay of the ${stream}`,
      autoplay: true,
      controls: stream !== "audio",
    });
  $("replay").replaceChildren(...last.streams.map(player));
}

$("record-toggle").addEventListener("click", toggle);
$("record-discard").addEventListener("click", () => {
  channel.command("discard");
  show("ready");
});
$("record-back").addEventListener("click", () => moveTo(position - 1));
$("record-skip").addEventListener("click", () => moveTo(position + 1));
$("record-retake").addEventListener("click", () => moveTo(last.position));
$("record-replay").addEventListener("click", replay);
addEventListener("beforeunload", (event) => !$("record").hidden && underway() && event.preventDefault());

export function enter() {
  const handlers = {
    ready(message) {
      prompts = message.prompts;
      goToUnrecorded(0);
      show("ready");
    },
    saved,
    problem: () => show("ready"),
    refused: ({ text }) => close(text),
  };
  channel = new Channel("record", handlers, { sound: true });
  close("");
  return channel;
}

function close(reason) {
  [prompts, last] = [[], null];
  show("closed");
  setStage($("prompt"), "aside", reason);
}

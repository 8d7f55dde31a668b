// Record: one prompt at a time. The next one comes only when the server has the take on disk.

import { changeSettings, state, update } from "../api.js";
import { Channel } from "../channel.js";
import { $, note, setPill, setStage, setText } from "../dom.js";
import { goTo } from "../guide.js";
import { t } from "../strings.js";
import { flagNotes, players, restoreTake, undoEntering } from "./take-parts.js";

const TONES = { closed: "", ready: "good", recorded: "warn", recording: "bad", saving: "warn" };
let channel, phase, reason;
let prompts = [];
/** Past the last prompt when none is left to record. */
let position = 0;
/** The last `take`, its `prompt`, whether it is `entered` in the table, and how to `reverse` that. */
let last;
/**
 * What another view has asked for, which comes before the prompts: `{prompts, back}`. Each prompt has a `text`,
 * and the `id` and `mode` of a take to make again, or a `command`. `back` is the view to return to.
 */
let errand;

const underway = () => ["recording", "saving"].includes(phase);

function draw(next = phase) {
  phase = next;
  const prompt = prompts[position];
  const done = prompts.filter(({ recorded }) => recorded).length;
  const status = phase === "ready" && prompt?.recorded ? "recorded" : phase;
  const { material } = state.speaker.settings;
  setPill($("record-status"), t(`record.${status}`), TONES[status]);
  if (prompt) setStage($("prompt"), "", prompt.text);
  else setStage($("prompt"), "aside", reason ?? t(`record.${prompts.length ? "finished" : "empty"}.${material}`));
  $("record-position").textContent = prompt ? t("record.position", { place: position + 1, all: prompts.length, done }) : "";
  Object.assign($("record-progress"), { max: prompts.length || 1, value: done });
  setText($("record-toggle").firstElementChild, t(phase === "recording" ? "stop" : "start"));
  $("record-toggle").disabled = !prompt || !["ready", "recording"].includes(phase);
  $("record-discard").hidden = phase !== "recording";
  for (const name of ["back", "skip", "retake", "replay", "undo"]) $(`record-${name}`).disabled = phase !== "ready";
  $("take-settings").disabled = $("speaker").disabled = underway();
  $("last-take").hidden = !last;
  channel.sending = phase === "recording";
}

function goToUnrecorded(from) {
  const waiting = prompts.flatMap(({ recorded }, index) => (recorded ? [] : [index]));
  position = waiting.find((index) => index >= from) ?? waiting[0] ?? prompts.length;
}

function moveTo(index) {
  position = Math.max(0, Math.min(prompts.length - 1, index));
  draw();
}

function toggle() {
  const { text, id, command = "start" } = prompts[position];
  $("replay").replaceChildren();
  if (phase === "ready") channel.command(command, { text, id });
  else channel.end("stop");
  draw(phase === "ready" ? "recording" : "saving");
}

function describeLast(summary, tone) {
  $("last-text").textContent = last.take.text;
  $("last-flags").replaceChildren(...(summary ? [note(t(summary), tone)] : []), ...flagNotes(last.take));
  setText($("record-undo").firstElementChild, t(last.entered ? "undo" : "take.keep"));
}

function saved({ take, spoilt, replaced }) {
  const prompt = prompts[position];
  const reverse = spoilt ? () => restoreTake(take.id, prompt.id) : undoEntering(take.id, replaced);
  last = { take, prompt, reverse, entered: !spoilt, before: prompt.recorded };
  describeLast(spoilt ? "take.spoilt" : !take.flags.length && "take.saved", spoilt ? "bad" : "good");
  if (!spoilt) {
    prompt.recorded = true;
    goToUnrecorded(position);
  }
  draw("ready");
  update();
  if (errand && position === prompts.length) goTo(errand.back);
}

/** Take the last take out of the table and put back the one that it replaced; or, if it is out, put it in. */
async function undo() {
  const { prompt, entered, before } = last;
  draw("saving");
  last.reverse = await last.reverse().finally(() => draw("ready"));
  [last.entered, prompt.recorded] = [!entered, !entered || before];
  describeLast(entered ? "take.undone" : "take.kept", "good");
  if (entered) position = prompts.indexOf(prompt);
  else goToUnrecorded(position);
  draw();
}

$("record-toggle").addEventListener("click", toggle);
$("record-discard").addEventListener("click", () => {
  channel.command("discard");
  draw("ready");
});
$("record-back").addEventListener("click", () => moveTo(position - 1));
$("record-skip").addEventListener("click", () => moveTo(position + 1));
$("record-retake").addEventListener("click", () => moveTo(prompts.indexOf(last.prompt)));
$("record-replay").addEventListener("click", () => $("replay").replaceChildren(...players(last.take)));
$("record-undo").addEventListener("click", undo);
$("repetition").addEventListener("change", ({ target: { value } }) =>
  changeSettings(({ repetitions, material }) => ({ repetitions: { ...repetitions, [material]: value } })),
);
addEventListener("beforeunload", (event) => !$("record").hidden && underway() && event.preventDefault());
addEventListener("hashchange", () => {
  if (location.hash !== "#record") [errand, $("speaker").disabled] = [undefined, false];
});

/** Record these prompts, and then return to the view `back`. */
export function recordFor(back, wanted) {
  errand = { back, prompts: wanted.map((prompt) => ({ ...prompt, recorded: false })) };
  return goTo("record");
}

export function forget() {
  errand = undefined;
  $("speaker").disabled = false;
}

export function show({ settings: { repetitions, material, mode } }) {
  $("record-aloud").hidden = (errand?.prompts[0].mode ?? mode) !== "vocalized";
  $("repetition").value = repetitions[material] ?? 1;
  $("take-settings").hidden = Boolean(errand);
}

/** Not the session: at midnight, the take under way must go on. */
export const ground = ({ settings: s }) => [s.language, s.material, s.mode, s.system, s.repetitions, s.phrases, s.words];

function close(why) {
  [prompts, last, reason] = [[], null, why];
  $("replay").replaceChildren();
  draw("closed");
}

export function enter() {
  const handlers = {
    ready(greeting) {
      [prompts, reason] = [(errand ?? greeting).prompts, undefined];
      goToUnrecorded(0);
      draw("ready");
    },
    saved,
    problem: () => draw("ready"),
    refused: close,
  };
  channel = new Channel("record", handlers, { sound: true });
  close("");
  return channel;
}

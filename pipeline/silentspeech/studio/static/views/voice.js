// Voice: from sentences that were recorded aloud to a voice of the speaker's own, with samples to hear.

import { state, update } from "../api.js";
import { trackOf } from "../capture/devices.js";
import { $, button, onSubmit, setFigures, setList, setText } from "../dom.js";
import { goTo } from "../guide.js";
import { play } from "../player.js";
import { t } from "../strings.js";
import { jobPanel } from "./job-parts.js";

const ESPEAK = "espeak-ng";
const showJob = jobPanel($("voice-job"), ["voice"]);
const hear = (text) => play({ text, own: true });

$("voice-record").addEventListener("click", () => goTo("record", { material: "sentences", mode: "vocalized" }));
$("voice-make").addEventListener("click", () => update("POST", "/api/job/voice"));
onSubmit($("voice-trial"), () => hear($("voice-text").value));

export function forget() {
  $("voice-text").value = "";
}

export function show({ voice: { made, takes, minutes, least, good, samples }, job, settings }) {
  setFigures($("voice-figures"), { [t("voice.takes")]: takes, [t("voice.minutes")]: t("number", { number: minutes }) });
  const amount = minutes < least ? "little" : minutes < good ? "some" : "enough";
  setText($("voice-advice"), t(`voice.${amount}`, { least, good }));
  $("voice-microphone").hidden = Boolean(trackOf("sound"));
  $("voice-make").disabled = job?.running || !takes;
  showJob(job);
  $("voice-trial").hidden = !made;
  setList($("voice-samples"), [t("voice.sample"), ...samples], (text) => button(`▶ ${text}`, () => hear(text)));
  const own = made ? [["", t("voice.own")], [ESPEAK, t("voice.standard")]] : [[settings.voice === ESPEAK ? ESPEAK : "", t("voice.standard")]];
  setList($("voices"), [...own, ...state.voices.map((name) => [name, name])], ([value, label]) => new Option(label, value));
}

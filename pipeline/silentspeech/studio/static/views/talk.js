// Talk: a mouthed sentence is spoken at once if it is sure, and otherwise waits for a key or a tap.

import { changeSettings, state } from "../api.js";
import { Channel } from "../channel.js";
import { $, button, make, onSubmit, setPill, setStage, setText } from "../dom.js";
import { t } from "../strings.js";
import { forgetConversation, say, showConversation } from "./conversation.js";
import { removeTake } from "./take-parts.js";

let channel, ready, paused, following, reason;
/** Whether another tab of the studio is in use while this one is out of sight: the lips are then someone else's. */
let displaced;
/** The sentence on the stage, as the server told it, with `spoken`. */
let sentence;
/**
 * What Keep would keep: `{id, text, corrected, take}`. Only a sentence that was spoken or corrected gets here, and
 * a corrected one stays until it is kept or the user picks another, whatever is mouthed meanwhile.
 */
let keepable;

const correcting = () => document.activeElement === $("correction");

function draw() {
  // The lips of someone who is typing must not make a sentence.
  channel.sending = ready && !paused && !displaced && !correcting() && !$("typed").value;
  const listening = following ? ["talk.following", "warn"] : ["talk.listening", "good"];
  const [status, tone] = channel.sending ? listening : [ready ? "talk.paused" : "record.closed"];
  setPill($("talk-status"), t(status), tone);
  setText($("talk-pause").firstElementChild, t(paused ? "talk.listen" : "talk.pause"));
  $("talk-pause").disabled = $("talk-end").disabled = !ready;
  $("review").hidden = !sentence;
  $("talk-dismiss").hidden = $("waiting").hidden = !sentence || sentence.spoken;
  $("talk-stage").classList.toggle("asking", Boolean(sentence && !sentence.spoken));
  $("keeping").hidden = !keepable;
  $("keep").hidden = Boolean(keepable?.take);
  $("keep-undo").hidden = !keepable?.take;
  if (keepable) setText($("keep-text"), t(keepable.take ? "talk.kept" : "quoted", keepable));
  if (!sentence) setStage($("sentence"), "aside", reason ?? t("talk.invitation"));
}

function follow(text) {
  following = text !== undefined;
  $("partial").textContent = text ?? "";
  draw();
}

function offerToKeep(text, corrected) {
  if (!sentence.keepable) return;
  keepable = { id: sentence.id, text, corrected };
  channel.command("hold", keepable);
}

/** The user has chosen `text` for the sentence on the stage. */
function confirm(text) {
  sentence.spoken = true;
  channel.command("confirm", { id: sentence.id, text });
  offerToKeep(text, text !== sentence.text);
  $("correction").value = text;
  $("correction").blur();
  setStage($("sentence"), "", text);
  return speak(text);
}

function speak(text) {
  draw();
  if (!state.speaker.settings.talked) changeSettings({ talked: true });
  return say(text, sentence.id);
}

function alternative(text, place) {
  const chip = button(text, () => confirm(text));
  chip.dataset.key = place + 1;
  chip.prepend(make("kbd", {}, String(place + 1)));
  return chip;
}

function final(found) {
  if (correcting()) return follow();
  sentence = { ...found, spoken: found.verdict === "sure" && !state.speaker.settings.confirm };
  const marked = ({ word, doubtful }) => (doubtful ? make("mark", { title: t("talk.doubtful") }, word) : word);
  setStage($("sentence"), "", ...found.words.flatMap((word) => [marked(word), " "]));
  $("alternatives").replaceChildren(...found.alternatives.map(alternative));
  $("correction").value = found.text;
  if (sentence.spoken && (!keepable?.corrected || keepable.take)) offerToKeep(found.text, false);
  follow();
  if (sentence.spoken) speak(found.text);
}

function interrupt() {
  channel.command("discard");
  follow();
}

$("typed").placeholder = t("talk.typed");
$("talk-end").addEventListener("click", () => channel.command("end"));
$("talk-pause").addEventListener("click", () => ((paused = !paused), interrupt()));
$("talk-dismiss").addEventListener("click", () => ((sentence = null), draw()));
$("correct").addEventListener("click", () => $("correction").focus());
$("correction").addEventListener("focus", interrupt);
$("correction").addEventListener("blur", draw);
$("correction").addEventListener("input", ({ target }) => (offerToKeep(target.value, true), draw()));
$("typed").addEventListener("input", interrupt);
$("typing").addEventListener("submit", draw);
onSubmit($("review"), () => confirm($("correction").value));
$("keep").addEventListener("click", () => channel.command("keep", keepable));
$("keep-undo").addEventListener("click", async () => {
  await removeTake(keepable.take);
  keepable = null;
  draw();
});

const tabs = new BroadcastChannel("in-use");
for (const type of ["keydown", "pointerdown"]) addEventListener(type, () => tabs.postMessage(null));
for (const [source, type] of [[tabs, "message"], [document, "visibilitychange"]]) {
  source.addEventListener(type, () => {
    const before = Boolean(displaced);
    displaced = source === tabs && document.hidden;
    if (displaced !== before && !$("talk").hidden) interrupt();
  });
}

export function forget() {
  sentence = keepable = null;
  forgetConversation();
}

export function show(own) {
  showConversation(own);
  channel.command("settings");
}

/** A model that training has just finished is taken up at once. */
export const ground = ({ settings, models, phrase_takes, name_takes }) => [
  models.filter(({ talks }) => talks).map(({ id, made }) => [id, made]),
  [settings.language, settings.names, settings.sounds, phrase_takes, name_takes],
];

function close(why) {
  [ready, reason, keepable] = [false, why, null];
  // A sentence that waits can still be spoken, but its frames went with the socket.
  if (sentence?.spoken) sentence = null;
  else if (sentence) sentence.keepable = false;
  follow();
}

export function enter() {
  channel = new Channel("talk", {
    ready({ unread }) {
      const texts = unread.map((text) => t("quoted", { text }));
      [ready, reason] = [true, texts.length ? t("talk.unread", { texts }) : undefined];
      draw();
    },
    partial: ({ text }) => follow(text),
    nothing: () => follow(),
    final,
    kept({ id, take }) {
      if (keepable?.id === id) keepable.take = take;
      draw();
    },
    refused: close,
  });
  close(t("talk.loading"));
  return channel;
}

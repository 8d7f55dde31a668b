// Talk: words as they are mouthed, then the sentence, its alternatives and its voice.

import { request, state, update, updates } from "../api.js";
import { Channel } from "../channel.js";
import { $, make, setPill, setStage } from "../dom.js";

const player = new Audio();
let channel, ready, paused;
/** What the stage goes back to when a movement turns out to be no sentence. */
let standing = ["aside"];

function show(moving = false) {
  // The lips of someone who is typing a correction must not replace the sentence.
  channel.sending = ready && !paused && document.activeElement !== $("correction");
  const listening = moving ? ["● Following", "warn"] : ["Listening", "good"];
  setPill($("talk-status"), ...(channel.sending ? listening : [ready ? "Paused" : "Not ready"]));
  $("talk-pause").firstElementChild.textContent = paused ? "Listen" : "Pause";
  $("talk-pause").disabled = $("talk-end").disabled = !ready;
}

function stand(...stage) {
  standing = stage;
  setStage($("sentence"), ...stage);
  $("doubt-key").hidden = !$("sentence").querySelector("mark");
}

async function speak() {
  const sound = await request("POST", "/api/speech", { text: $("correction").value });
  URL.revokeObjectURL(player.src);
  player.src = URL.createObjectURL(sound);
  // Being cut off by the next sentence is no fault.
  await player.play().catch((error) => error.name === "AbortError" || Promise.reject(error));
}

function choose(text) {
  $("correction").value = text;
  stand("", text);
  return speak();
}

function final({ text, words, alternatives }) {
  show();
  if (!words.length) return stand(...standing);
  const marked = ({ word, doubtful }) => (doubtful ? make("mark", { title: "Doubtful" }, word) : word);
  stand("", ...words.flatMap((word) => [marked(word), " "]));
  const chip = (other) => make("button", { type: "button", onclick: () => choose(other) }, other);
  $("alternatives").replaceChildren(...alternatives.map(chip));
  $("alternatives-box").hidden = !alternatives.length;
  $("correction").value = text;
  $("review").hidden = $("keep").disabled = false;
  $("review-status").textContent = state.settings.confirm ? "Not spoken yet" : "";
  if (!state.settings.confirm) speak();
}

function showPhrases() {
  const chip = (text) =>
    make(
      "button",
      { type: "button", ariaLabel: `Remove ${text}`, onclick: () => update("DELETE", "/api/phrases", { text }) },
      `${text} ×`,
    );
  $("phrases").replaceChildren(...state.settings.phrases.map(chip));
}

$("talk-end").addEventListener("click", () => channel.command("end"));
$("talk-pause").addEventListener("click", () => {
  paused = !paused;
  channel.command("discard");
  show();
});
$("correction").addEventListener("focus", () => {
  if (ready) channel.command("discard");
  show();
});
$("correction").addEventListener("blur", () => show());
$("review").addEventListener("submit", (event) => {
  event.preventDefault();
  $("review-status").textContent = "";
  $("talk").querySelector("h1").focus({ preventScroll: true });
  return choose($("correction").value);
});
$("keep").addEventListener("click", () => {
  $("keep").disabled = true;
  channel.command("keep", $("correction").value);
});
$("phrase-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  await update("POST", "/api/phrases", { text: $("phrase").value });
  $("phrase").value = "";
});
updates.addEventListener("change", showPhrases);

function close(reason) {
  ready = false;
  $("review").hidden = true;
  stand("aside", reason);
  show();
}

export function enter() {
  channel = new Channel("talk", {
    ready() {
      ready = true;
      stand("aside", "Words appear here as they are mouthed.");
      show();
    },
    partial({ text }) {
      show(true);
      if (text) setStage($("sentence"), "partial", text);
    },
    final,
    kept: () => ($("review-status").textContent = "Kept. Adapt under Train to learn from it."),
    problem: () => ($("keep").disabled = false),
    refused: ({ text }) => close(text),
  });
  close("Loading the model…");
  return channel;
}

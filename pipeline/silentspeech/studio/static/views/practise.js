// Practise: mouth a word, and see how close it came to one's own references and to its rivals.

import { Channel } from "../channel.js";
import { $, alertUser, make, setPill, setStage } from "../dom.js";
import { drawTrend } from "./trend.js";

const PHASES = {
  closed: ["Not ready"],
  ready: ["Ready", "good"],
  watching: ["● Watching", "bad"],
  comparing: ["Comparing…", "warn"],
};
let channel, phase;
let words = [];
let position = 0;

function show(next = phase) {
  phase = next;
  setPill($("practise-status"), ...PHASES[phase]);
  if (phase !== "closed") setStage($("target"), "", words.at(position % words.length));
  $("practise-toggle").firstElementChild.textContent = phase === "watching" ? "Stop" : "Start";
  $("practise-toggle").disabled = !["ready", "watching"].includes(phase);
  $("practise-back").disabled = $("practise-next").disabled = phase !== "ready";
  channel.sending = phase === "watching";
}

function result({ aimed, ranking, history }) {
  const [best, second] = ranking;
  $("verdict").className = `note ${best.word === aimed ? "good" : "warn"}`;
  $("verdict").textContent =
    best.word === aimed ? `✓ Recognised. The closest rival was “${second.word}”.` : `Taken for “${best.word}”.`;
  const furthest = ranking.at(-1).distance;
  const row = ({ word, distance }) => {
    const bar = make("div", { className: "bar" });
    bar.style.width = `${(100 * distance) / furthest}%`;
    const cells = [word, bar, distance.toPrecision(3)].map((content) => make("td", {}, content));
    return make("tr", { className: word === aimed ? "aimed" : "" }, ...cells);
  };
  $("rivals").tBodies[0].replaceChildren(...ranking.map(row));
  $("verdict-card").hidden = false;
  drawTrend(history);
  show("ready");
}

function step(by) {
  position += by;
  show();
}

$("practise-toggle").addEventListener("click", () => {
  alertUser("");
  channel.command(phase === "ready" ? "start" : "stop", $("target").textContent);
  show(phase === "ready" ? "watching" : "comparing");
});
$("practise-back").addEventListener("click", () => step(-1));
$("practise-next").addEventListener("click", () => step(1));

function close(reason) {
  $("verdict-card").hidden = $("trend-card").hidden = true;
  show("closed");
  setStage($("target"), "aside", reason);
}

export function enter() {
  channel = new Channel("practise", {
    ready(message) {
      words = message.words;
      drawTrend(message.history);
      show("ready");
    },
    result,
    problem: () => show("ready"),
    refused: ({ text }) => close(text),
  });
  close("Reading the recorded words…");
  return channel;
}

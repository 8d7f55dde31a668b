// Practise: mouth a word, and see how close it came to one's own references and to its rivals.

import { Channel } from "../channel.js";
import { $, make, setPill, setStage, setText } from "../dom.js";
import { t } from "../strings.js";
import { drawTrend } from "./trend.js";

const TONES = { closed: "", ready: "good", watching: "bad", comparing: "warn" };
let channel, phase;
let words = [];
let position = 0;

function draw(next = phase) {
  phase = next;
  setPill($("practise-status"), t(`practise.${phase}`), TONES[phase]);
  if (phase !== "closed") setStage($("target"), "", words.at(position % words.length));
  setText($("practise-toggle").firstElementChild, t(phase === "watching" ? "stop" : "start"));
  $("practise-toggle").disabled = !["ready", "watching"].includes(phase);
  $("practise-back").disabled = $("practise-next").disabled = phase !== "ready";
  $("verdict-card").hidden = true; // it was about another try, or another word
  channel.sending = phase === "watching";
}

function result({ aimed, ranking, history }) {
  const [best, second] = ranking;
  $("verdict").className = `note ${best.word === aimed ? "good" : "warn"}`;
  $("verdict").textContent =
    best.word === aimed ? t("practise.right", { rival: second.word }) : t("practise.wrong", { word: best.word });
  const furthest = ranking.at(-1).distance;
  const row = ({ word, distance }) => {
    const bar = make("div", { className: "bar" });
    bar.style.width = `${(100 * distance) / furthest}%`;
    const cells = [word, bar, distance.toPrecision(3)].map((content) => make("td", {}, content));
    return make("tr", { className: word === aimed ? "aimed" : "" }, ...cells);
  };
  $("rivals").tBodies[0].replaceChildren(...ranking.map(row));
  drawTrend(history);
  draw("ready");
  $("verdict-card").hidden = false;
}

function step(by) {
  position += by;
  draw();
}

$("practise-toggle").addEventListener("click", () => {
  if (phase === "ready") channel.command("start");
  else channel.end("stop", { text: $("target").textContent });
  draw(phase === "ready" ? "watching" : "comparing");
});
$("practise-back").addEventListener("click", () => step(-1));
$("practise-next").addEventListener("click", () => step(1));

function close(reason) {
  $("trend-card").hidden = true;
  draw("closed");
  setStage($("target"), "aside", reason);
}

export function enter() {
  channel = new Channel("practise", {
    ready(message) {
      words = message.words;
      drawTrend(message.history);
      draw("ready");
    },
    result,
    problem: () => draw("ready"),
    refused: close,
  });
  close(t("practise.loading"));
  return channel;
}

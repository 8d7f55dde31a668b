// Train: start training or adaptation, say how well the model understands, and go back to an earlier one.

import { address, update } from "../api.js";
import { $, button, make, note, setFigures, setList } from "../dom.js";
import { goTo } from "../guide.js";
import { dateAndTime, t } from "../strings.js";
import { jobPanel } from "./job-parts.js";
import { recordFor } from "./record.js";
import { flagNotes } from "./take-parts.js";

const TONES = { good: "good", fair: "good", weak: "warn", poor: "bad", untested: "warn", unknown: "" };
const showJob = jobPanel($("train-job"), ["train", "adapt"]);

function understanding({ level, accuracy, tested, sentences, mistaken, more, minutes }) {
  const said = [note(t(`level.${level}`, { right: Math.round(accuracy), tested, count: sentences }), TONES[level])];
  if (mistaken.length && ["weak", "fair"].includes(level)) {
    said.push(make("p", {}, t("train.mistaken", { words: mistaken.map((word) => t("quoted", { text: word })) })));
  }
  if (more) {
    const go = button(t("train.record"), () => goTo("record", { material: "sentences" }));
    said.push(make("div", { className: "inline" }, make("p", {}, t("train.more", { count: more, minutes })), go));
  } else if (!["good", "unknown"].includes(level)) said.push(make("p", {}, t("train.again")));
  return make("div", { className: "stack close" }, ...said);
}

function leftOut(take) {
  const { id, text, mode } = take;
  const retake = button(t("take.retake"), () => recordFor("train", [{ text, id, mode }]), { ariaLabel: `${t("take.retake")}: ${text}` });
  return make("li", {}, make("div", { className: "text" }, text, ...flagNotes(take)), retake);
}

function model({ id, origin, made, accuracy, level, talks }) {
  const name = `${t(`origin.${origin}`)}, ${dateAndTime(made)}`;
  const measured = !["untested", "unknown"].includes(level);
  const about = make("div", { className: "text" }, name, measured ? make("p", { className: "hint" }, t("model.right", { right: Math.round(accuracy) })) : "");
  const use = button(t("model.use"), () => update("PUT", "/api/model", undefined, { id }), { ariaLabel: `${t("model.use")}: ${name}` });
  return make("li", {}, about, talks ? make("span", { className: "pill good" }, t("model.talks")) : use);
}

for (const job of ["train", "adapt"]) $(`${job}-start`).addEventListener("click", () => update("POST", `/api/job/${job}`));

export function show({ recorded, recorded_now, first_sentences, models, left_out, job, report }) {
  setFigures($("train-figures"), { [t("train.recorded")]: recorded, [t("train.recorded-now")]: recorded_now });
  $("train-start").disabled = job?.running || !recorded;
  $("adapt-start").disabled = job?.running || !models.length || !recorded_now;
  showJob(job);
  setList($("understanding"), models.filter(({ talks }) => talks), understanding);
  $("train-first").hidden = models.length > 0;
  $("train-first").textContent = t("train.first", { count: first_sentences });
  setList($("left-out"), left_out, leftOut);
  $("left-out-card").hidden = !left_out.length;
  setList($("model-list"), models, model);
  $("models-card").hidden = !models.length;
  $("report").hidden = !report;
  $("report").href = address("/report");
}

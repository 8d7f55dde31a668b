// Train: start training or adaptation, follow it, and show the report.

import { address, request, state, update, updates } from "../api.js";
import { $, alertUser, note, setFigures } from "../dom.js";

const POLL_MILLISECONDS = 500;
const WHEN = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
let timer;

function showJob({ running, task, done, total, outcome, failed, warnings }) {
  $("train-start").disabled = running || !state.recorded;
  $("adapt-start").disabled = running || !state.model || !state.recorded_now;
  $("train-stop").hidden = $("train-progress").hidden = !running;
  $("train-status").textContent = running ? `${task}…` : "";
  Object.assign($("train-progress"), { max: total || 1, value: done });
  const ending = outcome ? [note(outcome, failed ? "bad" : "good")] : [];
  $("train-notes").replaceChildren(...ending, ...warnings.map((warning) => note(warning, "warn")));
  clearTimeout(timer);
  if (running) timer = setTimeout(follow, POLL_MILLISECONDS);
}

async function follow() {
  const job = await request("GET", "/api/job");
  if (job.running) showJob(job);
  else await update();
}

function show() {
  setFigures($("train-figures"), {
    "Sentences recorded": state.recorded,
    "In this session": state.recorded_now,
    Model: state.model ? `${state.model.origin}, ${WHEN.format(1000 * state.model.written)}` : "None yet",
  });
  showJob(state.job);
  $("report").hidden = !state.report;
  const source = address("/report", { written: state.report });
  if (state.report && !$("train").hidden && $("report").getAttribute("src") !== source) $("report").src = source;
}

for (const job of ["train", "adapt"]) {
  $(`${job}-start`).addEventListener("click", () => {
    alertUser("");
    return update("POST", `/api/job/${job}`);
  });
}
$("train-stop").addEventListener("click", () => update("DELETE", "/api/job"));
updates.addEventListener("change", show);

export function enter() {
  update();
}

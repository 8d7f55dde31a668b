// What the views that start long work show of it: one bar for all of it, its outcome, and its warnings.

import { update } from "../api.js";
import { $, make, note, setList, setText } from "../dom.js";
import { t, told } from "../strings.js";

function ending([outcome, failed]) {
  const unused = outcome.left_out?.map((text) => t("quoted", { text })) ?? [];
  const lines = [told(outcome), ...(unused.length ? [t("job.left-out", { texts: unused })] : [])];
  return note(lines.join("\n"), failed ? "bad" : "");
}

/** Returns a function that shows the speaker's job in `slot`, if it is one of `kinds`. */
export function jobPanel(slot, kinds) {
  const panel = $("job").content.firstElementChild.cloneNode(true);
  const [running, bar, phase, outcome, details] = [".running", "progress", ".phase", ".outcome", "details"].map((part) =>
    panel.querySelector(part),
  );
  panel.querySelector("button").addEventListener("click", () => update("DELETE", "/api/job"));
  slot.append(panel);
  return (job) => {
    panel.hidden = !kinds.includes(job?.kind);
    if (panel.hidden) return;
    running.hidden = !job.running;
    bar.value = job.progress;
    setText(phase, t(`job.${job.phase}`));
    setList(outcome, job.outcome ? [[job.outcome, job.failed]] : [], ending);
    details.hidden = !job.warnings.length;
    setList(details.querySelector("ul"), job.warnings, (warning) => make("li", { lang: "en" }, warning));
  };
}

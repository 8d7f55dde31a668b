// What is wrong now. Each alert has a cause, and goes when that does.

import { $, button, make, setText } from "./dom.js";
import { t } from "./strings.js";

const shown = new Map();

/** An error whose message is for the user. Left uncaught, it becomes an alert. */
export class Refusal extends Error {}

export function raise(cause, text) {
  if (!shown.has(cause)) {
    // A dismissed alert stays known, so that the same cause does not raise it again.
    const dismiss = button(t("dismiss"), () => (alert.hidden = true), { className: "quiet" });
    const alert = make("div", { className: "note bad" }, make("p", { role: "alert" }), dismiss);
    shown.set(cause, $("alerts").appendChild(alert));
  }
  setText(shown.get(cause).firstChild, text);
}

export function clear(cause) {
  shown.get(cause)?.remove();
  shown.delete(cause);
}

export const raiseWhile = (holds, cause, text) => (holds ? raise(cause, text) : clear(cause));

/** Something that the user asked for has failed. That is told until they ask for anything else. */
export function refuse(text) {
  clear("refusal");
  raise("refusal", text);
}

for (const type of ["click", "submit", "change", "hashchange"]) {
  addEventListener(type, () => clear("refusal"), { capture: true });
}
addEventListener("unhandledrejection", (event) => {
  if (event.reason instanceof Refusal) event.preventDefault();
  if (!shown.has("server")) refuse(event.reason.message);
});

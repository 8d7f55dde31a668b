// A key presses the shown button that names it in `data-key`, unless the focused control has a use for it.

const TEXT = "input:not([type=checkbox], [type=number]), textarea";
/** The control that was last used. It has had its turn, so Space and the letters are the view's again. */
let used;

function wantedByControl({ target, key }) {
  if (target.matches(TEXT)) return key !== "Escape";
  const served = target === used;
  if (key === "Enter") return target.matches("button, a, summary, select, [type=number]");
  if (target.matches("select, [type=number]")) return !served || /^(\d|Arrow(Up|Down))$/.test(key);
  return key === " " && !served && target.matches("button, a, input, summary, video, audio");
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("dialog") || wantedByControl(event)) return;
  const key = /^Digit\d$/.test(event.code) ? event.code.at(-1) : event.key; // a French keyboard's digits need Shift
  const named = [...document.querySelectorAll("[data-key]")].filter(
    (button) => button.dataset.key.toLowerCase() === key.toLowerCase() && button.checkVisibility(),
  );
  if (!named.length) return;
  event.preventDefault();
  document.activeElement.blur(); // Tab still goes on from there
  if (!event.repeat) named.find((button) => !button.disabled)?.click();
}

addEventListener("keydown", press);
addEventListener("focusin", () => (used = null));
addEventListener("change", ({ target }) => {
  used = target;
  if (target.matches(TEXT) && target.dataset.setting) target.blur();
});
addEventListener("click", ({ target, detail }) => {
  const control = target.closest("button, summary, [type=checkbox]");
  if (control !== document.activeElement) return;
  used = control;
  if (detail) control.blur(); // after a tap, Enter too is the view's
});

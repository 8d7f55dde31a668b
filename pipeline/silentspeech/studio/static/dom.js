// Small helpers for the page. Users' text enters it only as text nodes.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** Show a status in a pill. An unchanged one is left alone, so that screen readers do not repeat it. */
export function setPill(pill, text, tone = "") {
  if (pill.textContent !== text) pill.textContent = text;
  pill.className = `pill ${tone}`;
}

/** Fill a stage: `style` is "" for the thing itself, "partial" while it may change, "aside" for guidance. */
export function setStage(stage, style, ...content) {
  stage.className = `large ${style}`;
  stage.replaceChildren(...content);
}

export function setFigures(list, figures) {
  const entries = Object.entries(figures);
  list.replaceChildren(...entries.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

export const note = (text, tone) => make("p", { className: `note ${tone}` }, text);

export function alertUser(text) {
  $("alert").hidden = !text;
  $("alert-text").textContent = text;
}

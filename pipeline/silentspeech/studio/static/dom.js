// Small helpers for the page. Users' text enters it only as text nodes.

export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export const note = (text, tone = "") => make("p", { className: `note ${tone}` }, text);
export const button = (text, onclick, properties = {}) => make("button", { type: "button", onclick, ...properties }, text);

/** An unchanged text is left alone, so that screen readers do not repeat it. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function setPill(pill, text, tone = "") {
  setText(pill, text);
  pill.className = `pill ${tone}`;
}

/** Fill a stage: `style` is "" for the thing itself, "aside" for guidance. */
export function setStage(stage, style, ...content) {
  stage.className = `large ${style}`;
  stage.replaceChildren(...content);
}

export function setFigures(list, figures) {
  const entries = Object.entries(figures);
  list.replaceChildren(...entries.map(([name, value]) => make("div", {}, make("dt", {}, name), make("dd", {}, value))));
}

const drawn = new WeakMap();

/** Show `draw(item)` for each item, if they have changed. The keyboard keeps its place among the buttons. */
export function setList(list, items, draw) {
  if (drawn.get(list) === JSON.stringify(items)) return;
  drawn.set(list, JSON.stringify(items));
  const buttons = () => [...list.querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement);
  list.replaceChildren(...items.map(draw));
  if (place >= 0) (buttons()[place] ?? buttons().at(-1))?.focus();
}

export function onSubmit(form, action) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await action();
  });
}

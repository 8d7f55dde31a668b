// Names: words that the sentence model has not met.

import { changeSettings, update } from "../api.js";
import { $, button, make, onSubmit, setList } from "../dom.js";
import { t } from "../strings.js";

const remove = (text) => changeSettings(({ names }) => ({ names: names.filter((one) => one !== text) }));

onSubmit($("name-form"), async () => {
  await update("POST", "/api/names", { text: $("name").value });
  $("name").value = "";
});

export function show({ settings: { names } }) {
  setList($("name-list"), names, (text) =>
    make("li", {}, make("span", { className: "text" }, text), button(t("remove"), () => remove(text), { ariaLabel: t("remove.named", { text }) })),
  );
}

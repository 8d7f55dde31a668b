// What is wrong with the view that is shown: controls without a name or out of the keyboard's reach, and
// text with less than WCAG's contrast of 4.5.
() => {
  const channels = (colour) => [...colour.match(/[\d.]+/g).map(Number), 1].slice(0, 4);
  const background = (element) => {
    if (!element) return [255, 255, 255];
    const [red, green, blue, alpha] = channels(getComputedStyle(element).backgroundColor);
    const behind = background(element.parentElement);
    return [red, green, blue].map((value, i) => alpha * value + (1 - alpha) * behind[i]);
  };
  const luminance = (colour) => {
    const linear = colour.map((value) => (value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4));
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05;
  };
  const faults = [];
  for (const element of document.body.querySelectorAll("*")) {
    if (!element.checkVisibility() || element.closest(":disabled")) continue;
    const tag = element.cloneNode().outerHTML;
    if (element.matches("input, select, textarea, button, a")) {
      const name = element.ariaLabel ?? (element.matches("button, a") ? element : element.labels[0])?.textContent;
      if (!name?.trim() || element.tabIndex < 0) faults.push(`unnamed or unreachable: ${tag}`);
    }
    if ([...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim())) {
      const ratio = luminance(channels(getComputedStyle(element).color)) / luminance(background(element));
      if (Math.max(ratio, 1 / ratio) < 4.5) faults.push(`faint: ${tag}`);
    }
  }
  return faults;
}

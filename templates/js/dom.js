// Text only ever enters the page as text nodes, so no name can become markup.

export const byId = (id) => document.getElementById(id);
export const slot = (root, name) => root.querySelector(`[data-slot="${name}"]`);
export const paint = (colourName) => `var(--${colourName})`;

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function sentence(parts) {
  return parts.map(([text, isName]) => (isName ? element("b", "name", text) : text));
}

export function setOptions(select, options, chosen) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
}

export function showControl(input, shown) {
  input.closest(".control").hidden = !shown;
}

export function fillLegend(list, title, entries) {
  const items = entries.map(([label, colourName, detail]) => {
    const key = element("span", "key");
    key.style.setProperty("--key", paint(colourName));
    return element("li", "", key, label, ...(detail ? [element("span", "detail", ` · ${detail}`)] : []));
  });
  list.replaceChildren(...(title && items.length ? [element("li", "name", title)] : []), ...items);
}

// Calls back whenever the element comes within `margin` of the screen or leaves it.
export function watchVisibility(target, margin, callback) {
  const observer = new IntersectionObserver((entries) => callback(entries.at(-1).isIntersecting), { rootMargin: margin });
  observer.observe(target);
  return observer;
}

// Small helpers for building the page. Text enters it only as text nodes, never as markup.

export const byId = (id) => document.getElementById(id);
export const slot = (root, name) => root.querySelector(`[data-slot="${name}"]`);
export const paint = (colourName) => `var(--${colourName})`;
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const indexOfLeast = (values) => values.indexOf(Math.min(...values));

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

export function link(href, ...children) {
  const made = element("a", "", ...children);
  made.setAttribute("href", href);
  return made;
}

// Each part is its text, and whether that is a name.
export function sentence(parts) {
  return parts.map(([text, isName]) => (isName ? element("b", "name", text) : text));
}

// Each option is its value and its text.
export function setOptions(select, options, chosen) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = chosen;
}

export function showControl(input, isShown) {
  input.closest(".control").hidden = !isShown;
}

// Shows one of the badges that the macro `verdicts` wrote, or none.
export function showVerdict(badges, verdict) {
  for (const badge of badges.children) badge.hidden = badge.dataset.verdict !== verdict;
}

// Each fact is a term and its text.
export function fillFacts(list, facts) {
  const items = facts.flatMap(([term, text]) => [element("dt", "", term), element("dd", "", text)]);
  list.replaceChildren(...items);
}

// Each entry is a label, a colour's name and perhaps a detail.
export function fillLegend(list, title, entries) {
  const items = entries.map(([label, colourName, detail]) => {
    const key = element("span", "key");
    key.style.setProperty("--key", paint(colourName));
    const item = element("li", "", key, label);
    if (detail) item.append(element("span", "detail", ` · ${detail}`));
    return item;
  });
  if (title && items.length) items.unshift(element("li", "name", title));
  list.replaceChildren(...items);
}

// Calls back whenever the element comes within `margin` of the screen, or leaves it.
export function watchVisibility(target, margin, callback) {
  const report = (entries) => callback(entries.at(-1).isIntersecting);
  const observer = new IntersectionObserver(report, { rootMargin: margin });
  observer.observe(target);
  return observer;
}

// Shows a plot in a <figure>: its title and caption, its chart, the strip beneath, and its legend.
import { Chart } from "./chart.js";
import { element, fillLegend } from "./dom.js";
import { unpack } from "./unpack.js";

export class Figure {
  constructor(root, { eager = false } = {}) {
    this.root = root;
    this.parts = {
      caption: element("figcaption"),
      yTitle: element("p", "strip-title"),
      main: element("div", "chart main"),
      stripTitle: element("p", "strip-title"),
      strip: element("div", "chart strip"),
      axis: element("p", "axis-title"),
      legend: element("ul", "legend"),
      notes: element("ul", "chart-notes"),
    };
    for (const [name, part] of Object.entries(this.parts)) part.dataset.slot = name;
    this.parts.main.setAttribute("role", "img");
    this.parts.strip.setAttribute("aria-hidden", "true");
    root.prepend(...Object.values(this.parts));
    this.main = new Chart(this.parts.main, { eager });
    this.strip = new Chart(this.parts.strip);
  }

  // With no plot, the figure is hidden.
  show(plot) {
    const { parts } = this;
    this.plot = plot;
    this.root.hidden = !plot;
    if (!plot) return;
    const title = element("b", "", plot.title);
    if (plot.hint) title.append(" ", element("span", "hint", plot.hint));
    parts.caption.replaceChildren(title, " ", element("span", "", plot.caption));
    parts.yTitle.textContent = plot.yTitle;
    parts.yTitle.hidden = !plot.yTitle;
    parts.stripTitle.textContent = plot.strip?.caption ?? "";
    parts.stripTitle.hidden = !plot.strip;
    parts.strip.hidden = !plot.strip;
    parts.axis.textContent = plot.layout.title;
    fillLegend(parts.legend, plot.legendTitle, plot.legend);
    parts.notes.replaceChildren(...plot.notes.map((note) => element("li", "", note)));

    const along = plot.layout.title ? `, against ${plot.layout.title}` : "";
    this.main.show(plot, `Chart of ${plot.caption || plot.title}${along}`);
    if (plot.strip) {
      // The strip shares the chart's horizontal axis, so it takes the same margins.
      const margins = Object.entries(plot.values).filter(([key]) => key === "left" || key === "right");
      this.strip.show(withValues(plot.strip, Object.fromEntries(margins)));
    }
  }

  remove() {
    this.main.remove();
    this.strip.remove();
    this.root.remove();
  }
}

export function withValues(plot, values) {
  return { ...plot, values: { ...plot.values, ...values } };
}

// Shows each plot that a template has packed into an element: in a figure, or else as a bare chart.
// It resolves once they all have their heights, so that the page no longer shifts.
export function startFixedFigures() {
  const shown = [...document.querySelectorAll("[data-plot]")].map(async (root) => {
    const holder = root.matches("figure") ? new Figure(root) : new Chart(root);
    holder.show(await unpack(root.dataset.plot));
  });
  return Promise.all(shown);
}

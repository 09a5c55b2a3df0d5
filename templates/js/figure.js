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

    this.main.show(plot, `Chart of ${plot.caption || plot.title}, against ${plot.layout.title}`);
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

// Shows each <figure data-plot="..."> that a template has given a packed plot.
export function startFixedFigures() {
  for (const root of document.querySelectorAll("figure[data-plot]")) {
    const figure = new Figure(root);
    unpack(root.dataset.plot).then((plot) => figure.show(plot));
  }
}

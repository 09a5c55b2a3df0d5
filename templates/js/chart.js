// Draws a plot with Vega, from the definition of its kind in report/charts/definitions.py.
//
// A chart is drawn only when it is near the screen, and again when its size changes. The style
// sheet gives it its size, unless its marks were placed for a height of their own.
import { follow } from "./address.js";
import { byId, watchVisibility } from "./dom.js";
import { markSeen } from "./memory.js";
import { page, unpack } from "./unpack.js";

// `ast` draws without eval, which the page's security policy forbids.
const VEGA_OPTIONS = {
  renderer: "svg",
  ast: true,
  actions: false,
  tooltip: false,
  hover: false,
  defaultStyle: false,
};
const AXIS_ROOM = 22; // pixels within the chart's height; labels that are turned hang below it
const NO_TICKS = { values: [], labels: [], angle: 0, room: 6, quoted: [], shifts: [] };

const GLANCE_MS = 500; // scrolling past a chart is not a look, but pausing on it is

const topPadding = ({ kind }) => (kind === "spark" ? 2 : 8);

const specs = await unpack(page.specs);
const compiled = new Map();
const charts = new Set();
let queue = Promise.resolve();
let isPrinting = false;
let endPause = () => {};

export class Chart {
  // An `eager` chart is drawn the first time wherever the reader is.
  constructor(container, { eager = false } = {}) {
    this.container = container;
    this.eager = eager;
    this.isNear = false;
    this.litRow = -1;
    const resizing = new ResizeObserver(() => this.drawIfDue());
    resizing.observe(container);
    const scrolling = watchVisibility(container, "300px", (isNear) => {
      this.isNear = isNear;
      this.drawIfDue();
    });
    const looking = watchVisibility(container, "0px", (isInSight) => {
      this.isInSight = isInSight;
      this.noticeLook();
    });
    this.observers = [resizing, scrolling, looking];
    charts.add(this);
  }

  show(plot, label = null) {
    this.plot = plot;
    this.label = label;
    this.drawnSize = null;
    this.litRow = plot.values.lit ?? this.litRow;
    const beneath = plot.layout.ticks[0].values.length ? AXIS_ROOM : NO_TICKS.room;
    this.container.style.height = plot.height ? `${topPadding(plot) + plot.height + beneath}px` : "";
    this.container.setAttribute("aria-busy", "true");
    this.drawIfDue();
    this.eager = false;
  }

  drawIfDue({ force = false } = {}) {
    const { clientWidth: width, clientHeight: height } = this.container;
    const size = `${width} x ${height}`;
    if (!this.plot || !width || size === this.drawnSize) return;
    const frame = frameOf(this.plot, width, height);
    this.container.style.marginBottom = `${Math.max(0, frame.values.ticks.room - AXIS_ROOM)}px`;
    if (this.label) this.container.setAttribute("aria-label", this.label);
    if (!(force || this.isNear || this.eager)) return;
    this.drawnSize = size;
    this.frame = frame;
    inTurn(() => this.frame === frame && this.embed(frame));
  }

  async embed(frame) {
    this.embedded?.finalize();
    this.embedded = null;
    // Each kind is compiled from Vega-Lite once. `patch` is handed the compiled Vega.
    const { kind } = frame.plot;
    const mode = compiled.has(kind) ? "vega" : "vega-lite";
    const patch = (definition) => {
      compiled.set(kind, definition);
      return specOf(definition, frame, this.litRow);
    };
    const spec = compiled.get(kind) ?? specs[kind];
    this.embedded = await vegaEmbed(this.container, spec, { ...VEGA_OPTIONS, mode, patch });
    if (this.label) this.container.setAttribute("aria-label", this.label); // Vega sets its own
    this.embedded.view.addEventListener("click", (event, item) => {
      if (item?.datum?.link) follow(item.datum.link, this.container);
    });
    if (frame.plot === this.plot) this.container.removeAttribute("aria-busy");
    this.drawnShows = frame.plot.shows;
    this.noticeLook();
    // A pause lets the browser paint this chart, and answer the reader, before it draws the next.
    if (!isPrinting) await pause();
  }

  // Someone who has seen a feature's curves, in any chart or on paper, cannot take its quiz blind.
  noticeLook() {
    const names = this.drawnShows ?? [];
    clearTimeout(this.glance);
    if (isPrinting) markSeen(names);
    else if (this.isInSight) this.glance = setTimeout(() => markSeen(names), GLANCE_MS);
  }

  // Highlights the record whose `row` is this, or none for -1. It is far quicker than drawing again.
  light(row) {
    this.litRow = row;
    inTurn(() => this.embedded?.view.signal("plot_lit", this.litRow).runAsync());
  }

  // Where a pointer event falls, in the chart's own units, and how high the chart is in them.
  locate(event) {
    if (!this.embedded) return null;
    const { view } = this.embedded;
    const box = this.container.getBoundingClientRect();
    const [low, high] = view.signal("plot_domain");
    // A click gives whole pixels and a move gives fractions. Both must find the same line.
    const across = Math.floor(event.clientX) - box.left - this.frame.padding.left;
    const down = Math.floor(event.clientY) - box.top - this.frame.padding.top;
    return { x: across / view.width(), y: high - (down / view.height()) * (high - low), span: high - low };
  }

  remove() {
    for (const observer of this.observers) observer.disconnect();
    clearTimeout(this.glance);
    this.plot = null;
    this.frame = null;
    inTurn(() => this.embedded?.finalize());
    charts.delete(this);
  }
}

// A plot fitted to a size: its plotting area, its padding, and the values that its definition reads.
function frameOf(plot, width, height) {
  const defaults = specs[plot.kind].params.find(({ name }) => name === "plot").value;
  const { x, nominal, ticks: choices } = plot.layout;
  const values = { ...defaults, ...plot.values, x, nominal, ticks: NO_TICKS };
  const innerWidth = width - values.left - values.right;
  if (!plot.strip) {
    values.ticks = choices.findLast((ticks) => ticks.width <= innerWidth) ?? choices[0];
  }
  const { left, right, ticks } = values;
  return {
    plot,
    values,
    width: innerWidth,
    height: height - topPadding(plot) - Math.min(ticks.room, AXIS_ROOM),
    padding: { left, right, top: topPadding(plot), bottom: ticks.room },
  };
}

function specOf(definition, { plot, values, width, height, padding }, litRow) {
  const spec = structuredClone(definition);
  for (const set of spec.data.filter(({ name }) => name.startsWith("plot_"))) {
    const records = plot.data[set.name.replace("plot_", "")] ?? [];
    set.values = records.map((record) => ({ ...record })); // Vega writes to its records
  }
  spec.signals.find(({ name }) => name === "plot").value = { ...values, width, height };
  spec.signals.find(({ name }) => name === "plot_lit").value = litRow;
  return { ...spec, width, height, padding };
}

function pause() {
  return new Promise((resume) => {
    endPause = resume;
    setTimeout(resume);
  });
}

function inTurn(work) {
  queue = queue.then(work).catch(reportError);
}

// The class gives every chart the size that it has on paper: see css/print.css.
addEventListener("beforeprint", () => {
  isPrinting = true;
  endPause(); // no timer fires before the browser prints
  document.documentElement.classList.add("printing");
  byId("print-note").hidden = false;
  for (const chart of charts) {
    chart.drawIfDue({ force: true });
    if (chart.container.clientWidth) chart.noticeLook();
  }
});
addEventListener("afterprint", () => {
  isPrinting = false;
  document.documentElement.classList.remove("printing");
  byId("print-note").hidden = true;
});

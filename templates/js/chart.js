// One Vega view that is drawn only when it is near the screen, and again when its width changes.
import { watchVisibility } from "./dom.js";
import { simplified } from "./records.js";
import { page } from "./unpack.js";

const QUARTER_PIXEL = 0.25;
const compiled = new Map();
const charts = new Set();
let turn = Promise.resolve();
let isPrinting = false;

// `ast` draws without eval, which the page's security policy forbids.
const OPTIONS = { renderer: "svg", ast: true, actions: false, tooltip: false, hover: false, defaultStyle: false };

// Each kind is compiled from Vega-Lite once. The runtime exposes its compiler only through vegaEmbed.
function compile(kind) {
  if (!compiled.has(kind)) {
    compiled.set(kind, new Promise((resolve, reject) => {
      const keepAndDrawNothing = (spec) => (resolve(spec), {});
      const options = { ...OPTIONS, mode: "vega-lite", renderer: "none", patch: keepAndDrawNothing };
      vegaEmbed(document.createElement("div"), page.specs[kind], options).then((result) => result.finalize(), reject);
    }));
  }
  return compiled.get(kind);
}

async function specFor({ kind, data, signals, height, padding }, width) {
  const spec = structuredClone(await compile(kind));
  for (const set of spec.data) if (!set.source) set.values = data[set.name] ?? [];
  for (const signal of spec.signals) if (signal.name in signals) signal.value = signals[signal.name];
  return Object.assign(spec, { width: width - padding.left - padding.right, height, padding });
}

// Most of a chart's time goes on the points of its thin lines, and many of those change no pixel.
function thinned({ data, signals: { yDomain }, height }) {
  const records = typeof data === "function" ? data() : data;
  const tolerance = (QUARTER_PIXEL * (yDomain[1] - yDomain[0])) / height;
  return { ...records, solid: simplified(records.solid ?? [], tolerance), dashed: simplified(records.dashed ?? [], tolerance) };
}

// Charts are drawn one after another, so the first is seen, and the page answers, while the rest are on their way.
function inTurn(work, { thenPaint = false } = {}) {
  const pause = (didWork) => didWork && thenPaint && !isPrinting && new Promise((resume) => setTimeout(resume));
  turn = turn.then(work).then(pause, reportError);
}

export class Chart {
  constructor(container, { eager = false } = {}) {
    Object.assign(this, { container, eager, near: false, drawnWidth: 0, overlay: {} });
    const resizing = new ResizeObserver(() => this.drawIfDue());
    resizing.observe(container);
    this.observers = [
      resizing,
      watchVisibility(container, "400px", (near) => {
        this.near = near;
        this.drawIfDue();
      }),
    ];
    charts.add(this);
  }

  // `describe(width)` returns { kind, data, signals, height, padding }. Large `data` is a function, called when needed.
  show(describe) {
    Object.assign(this, { describe, drawnWidth: 0, overlay: {} });
    this.drawIfDue();
    this.eager = false;
  }

  drawIfDue(force = false) {
    const width = Math.floor(this.container.clientWidth);
    if (!this.describe || !width || width === this.drawnWidth) return;
    const plan = this.describe(width);
    // Holding its height keeps the page from jumping when the chart arrives.
    this.container.style.minHeight = `${plan.height + plan.padding.top + plan.padding.bottom}px`;
    if (!(force || this.near || this.eager)) return;
    Object.assign(this, { drawnWidth: width, plan });
    inTurn(() => this.plan === plan && this.embed(plan, width), { thenPaint: true });
  }

  async embed(plan, width) {
    this.result?.finalize();
    this.result = null;
    const spec = await specFor({ ...plan, data: { ...thinned(plan), ...this.overlay } }, width);
    this.result = await vegaEmbed(this.container, spec, { ...OPTIONS, mode: "vega" });
    if (this.container.dataset.label) this.container.setAttribute("aria-label", this.container.dataset.label);
    return true;
  }

  label(text) {
    this.container.dataset.label = text;
    this.container.setAttribute("aria-label", text);
  }

  // Swaps a few small data sets, which is far quicker than drawing again.
  setOverlay(data) {
    this.overlay = data;
    inTurn(() => {
      if (!this.result || this.overlay !== data) return null;
      for (const [name, records] of Object.entries(data)) this.result.view.data(name, records);
      return this.result.view.runAsync();
    });
  }

  // Where a pointer event falls, in the chart's own units.
  locate(event) {
    if (!this.result) return null;
    const { view } = this.result;
    const box = this.container.getBoundingClientRect();
    const x = view.scale("x").invert(event.clientX - box.left - this.plan.padding.left);
    const y = view.scale("y").invert(event.clientY - box.top - this.plan.padding.top);
    return { x, y };
  }

  remove() {
    this.observers.forEach((observer) => observer.disconnect());
    this.describe = null;
    this.plan = null;
    inTurn(() => this.result?.finalize());
    charts.delete(this);
  }
}

addEventListener("afterprint", () => (isPrinting = false));
addEventListener("beforeprint", () => {
  isPrinting = true;
  charts.forEach((chart) => chart.drawIfDue(true));
});

// One of a feature's three charts, with the strip below it.
import { Chart } from "./chart.js";
import { paint, slot } from "./dom.js";
import { along, dot, line, ownDot, stretches, strokes } from "./records.js";
import { change, state } from "./state.js";
import { labelWidth, leftRoom, roundTicks, xAxis, yAxis } from "./ticks.js";

const STRIP_HEIGHT = 40;
const REACH = 0.06; // of the chart's height: how near the pointer must be to a curve

export class Panel {
  constructor(figure, { eager }) {
    this.figure = figure;
    this.main = new Chart(slot(figure, "main"), { eager });
    this.strip = new Chart(slot(figure, "strip"));
    const area = this.main.container;
    area.addEventListener("pointermove", (event) => event.pointerType === "mouse" && change({ hovered: this.rowAt(event) }));
    area.addEventListener("pointerleave", () => change({ hovered: null }));
    area.addEventListener("click", (event) => change({ row: this.rowAt(event) }));
    area.addEventListener("keydown", (event) => this.step(event));
  }

  // `scene` is { feature, layout, curves, average, limits, colours, caption, strip } and optional extras.
  show(scene) {
    this.scene = scene;
    this.figure.hidden = !scene;
    if (!scene) return;
    slot(this.figure, "caption").textContent = scene.caption;
    slot(this.figure, "axis").textContent = scene.axisTitle;
    this.main.label(`Chart of ${scene.caption} against ${scene.feature.name}. Arrow keys step through the rows.`);
    const y = yAxis(scene.limits);
    const right = scene.range ? shareAxis(scene.limits, scene.range) : { rightLabels: [] };
    const sides = { left: leftRoom(y, scene.strip.axis), right: 14 + labelWidth(right.rightLabels) };
    const lineOpacity = Math.min(0.8, Math.max(0.3, 5 / Math.sqrt(scene.curves.length || 1)));
    this.main.show((width) => ({
      kind: "curves",
      data: () => mainData(scene),
      signals: { ...y, ...right, lineOpacity },
      height: Math.round(Math.min(320, Math.max(220, width * 0.8))),
      padding: { ...sides, top: 10, bottom: 6 },
    }));
    this.strip.show((width) => {
      const x = xAxis(scene.layout, scene.feature.nominal, width - sides.left - sides.right);
      const signals = { ...scene.strip.axis, ...x.signals };
      return { kind: "strip", data: scene.strip.data, signals, height: STRIP_HEIGHT, padding: { ...sides, top: 7, bottom: x.room } };
    });
  }

  light(row) {
    if (!this.scene) return;
    const { feature, layout, curves } = this.scene;
    const [focus, focusDots] = [[], []];
    if (row !== null && curves[row]) {
      const [points, colour] = [feature.points.length, paint("focus")];
      const { solid, dashed } = stretches(layout.x, curves[row], feature.marks[row], "focus", colour);
      const whole = [...solid, ...strokes(layout.x, curves[row], points, "focus", colour)];
      focus.push(...whole.map((record) => ({ ...record, dash: [1, 0] })));
      if (!state.hide) focus.push(...dashed.map((record) => ({ ...record, dash: [3, 3] })));
      focusDots.push(...ownDot(layout.x, curves[row], points, feature.own?.[row], colour, 70));
    }
    this.main.setOverlay({ focus, focusDots });
  }

  rowAt(event) {
    const at = this.main.locate(event);
    if (!at) return null;
    const { feature, layout, curves, limits } = this.scene;
    const place = placeOf(layout.x, at.x, feature.points.length);
    let [nearest, distance] = [null, REACH * (limits[1] - limits[0])];
    curves.forEach((curve, row) => {
      const away = Math.abs(along(curve, Math.min(place, curve.length - 1)) - at.y);
      const isHidden = state.hide && feature.marks[row][Math.round(place)] === "1";
      if (away < distance && !isHidden) [nearest, distance] = [row, away];
    });
    return nearest;
  }

  step(event) {
    const count = this.scene.curves.length;
    const move = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") change({ row: null });
    if (!move || !count) return;
    event.preventDefault();
    change({ row: state.row === null ? 0 : (state.row + move + count) % count, hovered: null });
  }
}

function placeOf(xs, x, points) {
  const after = xs.findIndex((one) => one >= x);
  if (after <= 0) return after === 0 ? 0 : xs.length - 1;
  const place = after - 1 + (x - xs[after - 1]) / (xs[after] - xs[after - 1]);
  return place > points - 1 ? Math.round(place) : place;
}

function shareAxis(limits, range) {
  const { ticks, labels } = roundTicks(limits.map((limit) => (100 * limit) / range), 5);
  return { rightTicks: ticks.map((tick) => (tick * range) / 100), rightLabels: labels.map((label) => `${label}%`) };
}

function mainData({ feature, layout: { x }, curves, average, colours, limits, ale, band, shade = [], zero }) {
  const points = feature.points.length;
  const data = { solid: [], dashed: [], dots: [], shade, zero: zero && limits[0] < 0 && limits[1] > 0 ? [{ y: 0 }] : [] };
  curves.forEach((curve, row) => {
    const colour = paint(colours.of(row));
    const { solid, dashed } = stretches(x, curve, feature.marks[row], row, colour);
    data.solid.push(...solid, ...strokes(x, curve, points, row, colour));
    if (!state.hide) data.dashed.push(...dashed);
    data.dots.push(...ownDot(x, curve, points, feature.own?.[row], colour, 9));
  });
  const averageLine = line(x, average, points, "average", paint("ink"));
  data.bold = [...averageLine, ...strokes(x, average, points, "average", paint("ink"))];
  data.ale = ale ? line(x, ale, points, "ale", paint("ink")) : [];
  data.halo = [...data.bold, ...data.ale].map((record) => ({ ...record, colour: paint("paper") }));
  if (feature.nominal) data.dots.push(...averageLine.map((record) => dot(record.x, record.y, paint("ink"), 70)));
  if (band) data.band = band[0].map((y, point) => ({ x: x[point], y, y2: band[1][point] }));
  return data;
}

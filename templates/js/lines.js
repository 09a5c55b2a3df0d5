// A chart of a few heavy lines: group averages, or single rows.
import { paint } from "./dom.js";
import { dot, ownDot, stretches, strokes } from "./records.js";
import { leftRoom, xAxis, yAxis } from "./ticks.js";

const DODGE = 0.18;
const SAME_PLACE = 0.01; // of the vertical axis

// How many of the later lines lie on this one all the way, and would hide it.
function coverCount(series, id, [low, high]) {
  const isNear = (y, point) => Math.abs(y - series[id].curve[point]) <= SAME_PLACE * (high - low);
  return series.slice(id + 1).filter(({ curve }) => curve.every(isNear)).length;
}

// Each of `series` is { curve, colour, marks, own }. With `asDots`, levels get dots instead of lines.
// `thin` holds records to draw faintly beneath them.
export function linesPlan({ feature, layout, series, limits, height, thin = {}, asDots = false, zero = false }) {
  const points = feature.points.length;
  const data = { ...thin, covered: [], bold: [], boldDashed: [], dots: [], zero: zero ? [{ y: 0 }] : [] };
  series.forEach(({ curve, colour: name, marks = "0".repeat(points), own }, id) => {
    const colour = paint(name);
    let x = layout.x;
    if (asDots && feature.nominal) {
      const shift = ((id - (series.length - 1) / 2) * DODGE) / Math.max(points, series.length);
      x = x.map((place) => place + shift);
      data.dots.push(...curve.map((y, point) => dot(x[point], y, colour, 26, marks[point] === "1")));
    } else {
      const { solid, dashed } = stretches(x, curve, marks, id, colour);
      data.bold.push(...solid, ...strokes(x, curve, points, id, colour));
      data.boldDashed.push(...dashed);
      const covers = coverCount(series, id, limits);
      const width = Math.min(3 + 4 * covers, 15);
      if (covers) data.covered.push(...solid.map((record) => ({ ...record, width })));
    }
    data.dots.push(...ownDot(x, curve, points, own, colour, 95));
  });
  return (width) => {
    const y = yAxis(limits, 4);
    const left = leftRoom(y);
    const x = xAxis(layout, feature.nominal, width - left - 14);
    const padding = { left, right: 14, top: 8, bottom: x.room };
    return { kind: "lines", data, signals: { ...y, ...x.signals, lineOpacity: 0.3 }, height, padding };
  };
}

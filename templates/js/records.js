// Curves as the records that the specs draw. `x` has a place for each grid point, then one for "missing".
import { paint } from "./dom.js";

export const minus = (curve, level) => curve.map((value) => value - level);

export function along(values, place) {
  const left = Math.floor(place);
  return place === left ? values[left] : values[left] + (place - left) * (values[left + 1] - values[left]);
}

export function line(x, curve, points, id, colour) {
  return curve.slice(0, points).map((y, point) => ({ x: x[point], y, id, colour }));
}

export function dot(x, y, colour, size, hollow = false) {
  return { x, y, colour, size, fill: hollow ? paint("paper") : colour };
}

// Splits a curve half-way between points, wherever it turns into extrapolation or back.
export function stretches(x, curve, marks, id, colour) {
  const parts = { solid: [], dashed: [] };
  let count = 0;
  const add = (point, place) => {
    const part = marks[point] === "1" ? parts.dashed : parts.solid;
    part.push({ x: along(x, place), y: along(curve, place), id: `${id}.${count}`, colour });
  };
  for (let point = 0; point < marks.length; point++) {
    if (point && marks[point] !== marks[point - 1]) {
      add(point - 1, point - 0.5);
      count++;
      add(point, point - 0.5);
    }
    add(point, point);
  }
  return parts;
}

// `own` is a fractional grid index: `points` for missing, half a step out for beyond the grid, null for none.
export function ownDot(x, curve, points, own, colour, size) {
  if (own === null || own === undefined) return [];
  if (own === points) return curve.length > points ? [dot(x[points], curve[points], colour, size)] : [];
  const place = Math.min(Math.max(own, 0), points - 1);
  return [dot(along(x, place), along(curve, place), colour, size, place !== own)];
}

// A position with no line through it, "missing" or a lone grid point, is a short level stroke.
export function strokes(x, curve, points, id, colour) {
  const lone = [...(points === 1 ? [0] : []), ...(curve.length > points ? [points] : [])];
  return lone.flatMap((point) =>
    [-0.025, 0.025].map((side) => ({ x: x[point] + side, y: curve[point], id: `${id}.at${point}`, colour })),
  );
}

// Leaves out each point that the line between its kept neighbours passes within `tolerance` of.
export function simplified(records, tolerance) {
  const kept = [];
  let [least, most] = [-Infinity, Infinity]; // slopes from the last kept point that pass all those left out since
  records.forEach((record, index) => {
    const [start, next] = [kept.at(-1), records[index + 1]];
    if (start?.id === record.id && next?.id === record.id) {
      const run = record.x - start.x;
      least = Math.max(least, (record.y - tolerance - start.y) / run);
      most = Math.min(most, (record.y + tolerance - start.y) / run);
      const slope = (next.y - start.y) / (next.x - start.x);
      if (least <= slope && slope <= most) return;
    }
    kept.push(record);
    [least, most] = [-Infinity, Infinity];
  });
  return kept;
}

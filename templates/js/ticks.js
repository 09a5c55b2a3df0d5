// Limits and labels of axes.

const CHARACTER_WIDTH = 6.4;
const LONGEST_LABEL = 96;

export const labelWidth = (labels) =>
  Math.min(LONGEST_LABEL, CHARACTER_WIDTH * Math.max(0, ...labels.map((label) => label.length)));

export function extent(arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  }
  return [low, high];
}

// Room around the limits. A flat line gets an axis of sensible size, not a magnified rounding error.
export function padded([low, high]) {
  const size = Math.max(Math.abs(low), Math.abs(high));
  const room = high - low > size * 1e-10 ? (high - low) * 0.04 : size * 0.1 || 1;
  return [low - room, high + room];
}

export function numberText(value, digits = 3) {
  const size = Math.abs(value);
  const notation = size && (size < 1e-4 || size >= 1e15) ? "scientific" : "standard";
  const shown = notation === "standard" && size >= 1 ? Math.max(digits, Math.ceil(Math.log10(size))) : digits;
  const text = (value + 0).toLocaleString("en", { notation, maximumSignificantDigits: Math.min(shown, 15) });
  return text.replace("-", "−").replace("E", "e");
}

export function roundTicks(limits, count) {
  const rough = (limits[1] - limits[0]) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= 0.7 * rough);
  const [first, last] = [Math.ceil(limits[0] / step), Math.floor(limits[1] / step)];
  const ticks = Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step);
  const size = Math.max(...limits.map(Math.abs));
  const suits = ([one]) => size >= Math.max(one, 1e4) && step >= one / 10 && size < 1e15;
  const [unit, suffix] = [[1e9, "B"], [1e6, "M"], [1e3, "k"]].find(suits) ?? [1, ""];
  return { ticks, labels: ticks.map((tick) => numberText(tick / unit, 12) + (tick ? suffix : "")) };
}

export function yAxis(limits, count = 5) {
  const { ticks, labels } = roundTicks(limits, count);
  return { yDomain: limits, yTicks: ticks, yLabels: labels };
}

export const leftRoom = (...axes) => Math.max(28, ...axes.map((axis) => labelWidth(axis.yLabels) + 10));

// Levels turn on their side when they do not fit; numbers are thinned. `unit` is the pixels from x = 0 to 1.
export function xAxis({ ticks, labels }, nominal, unit) {
  const gaps = ticks.slice(1).map((tick, index) => (tick - ticks[index]) * unit);
  const turned = nominal && labelWidth(labels) + 8 > Math.min(...gaps);
  const steep = turned && (Math.min(...gaps) < 20 || 0.7 * labelWidth([labels[0]]) > Math.max(0, ticks[0]) * unit + 36);
  const reach = (index) => (turned ? (steep ? 4.9 : 7) : labelWidth([labels[index]]) / 2 + 4);
  const kept = [];
  // From the right, so that "missing" always keeps its label.
  for (let index = ticks.length - 1; index >= 0; index--) {
    const next = kept.at(-1);
    if (next === undefined || (ticks[next] - ticks[index]) * unit >= reach(next) + reach(index)) kept.push(index);
  }
  return {
    signals: {
      xTicks: kept.map((index) => ticks[index]),
      xLabels: kept.map((index) => labels[index]),
      xAngle: steep ? -90 : turned ? -45 : 0,
    },
    room: turned ? 16 + labelWidth(labels) * (steep ? 1 : 0.75) : 22,
  };
}

// Reads the data that report/page/packing.py wrote.
import { byId } from "./dom.js";

export const page = JSON.parse(byId("page-data").textContent);

const unpacked = new Map();

// Resolves to the value that was packed. Each text is unpacked once.
export function unpack(text) {
  if (!unpacked.has(text)) {
    unpacked.set(text, inflate(text).then(({ content, parts }) => withPlots(content, parts)));
  }
  return unpacked.get(text);
}

function inflate(text) {
  const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  return new Response(stream).json();
}

function withPlots(value, parts) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map((item) => withPlots(item, parts));
  if (value.packedPlot) return plotOf(value.packedPlot, parts);
  const entries = Object.entries(value).map(([key, item]) => [key, withPlots(item, parts)]);
  return Object.fromEntries(entries);
}

// In the script, a plot's lines are data sets like the others, with a record for each curve.
function plotOf({ lines, ...plot }, parts) {
  const data = { ...plot.data };
  for (const [name, indices] of Object.entries(lines)) {
    const curves = curvesOf(parts[indices.curves]);
    for (const [row, curve] of parts[indices.curves].far) curves[row] = curve;
    data[name] = parts[indices.details].map((one, row) => ({ ...one, row, curve: curves[row] }));
  }
  const strip = plot.strip && plotOf(plot.strip, parts);
  return { ...plot, data, strip, layout: parts[plot.layout] };
}

function curvesOf({ exact, step, levels, common, changes, gaps }) {
  if (exact) return exact;
  const curves = levels.map((level, row) => {
    let departure = 0;
    return common.map((shared, point) => {
      if (point > 0) departure += changes[row][point - 1];
      return level + (shared + departure) * step;
    });
  });
  for (const [row, point] of gaps) curves[row][point] = null;
  return curves;
}

// Reads what render/page/packing.py wrote.
import { byId } from "./dom.js";

export const page = JSON.parse(byId("page-data").textContent);

const unpacked = new Map();

export function unpack(text) {
  if (!unpacked.has(text)) {
    const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
    const inflated = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    unpacked.set(text, new Response(inflated).json());
  }
  return unpacked.get(text);
}

export function curvesOf(packed) {
  packed.curves ??= packed.changes.map((changes, row) => {
    let departure = 0;
    return packed.common.map((common, point) => {
      if (point) departure += changes[point - 1];
      return packed.levels[row] + (common + departure) * packed.step;
    });
  });
  return packed.curves;
}

// Writes numbers as text, in the style of results/axis.py.

export function numberText(value, digits = 3) {
  if (value === null) return "not known";
  const size = Math.abs(value);
  let text;
  if (size !== 0 && (size < 1e-4 || size >= 1e15)) {
    text = value.toExponential(digits - 1);
  } else if (size >= 10 ** digits) {
    text = value.toLocaleString("en", { maximumFractionDigits: 0, useGrouping: size >= 1e4 });
  } else {
    text = String(Number(value.toPrecision(digits)));
  }
  return text.replace(/^-/, "−");
}

// A prediction on one of the page's scales. A probability is written in percent.
export function predictionText(value, scale, digits = 4) {
  if (scale.percent && value !== null) {
    // Packed curves are rounded, and can stray a little past 0 or 1.
    return `${Math.min(Math.max(100 * value, 0), 100).toFixed(digits - 3)}%`;
  }
  return numberText(value, digits);
}

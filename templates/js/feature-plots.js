// Applies the reader's choices to the plots of a feature.
import { colourOfRow } from "./colours.js";
import { withValues } from "./figure.js";
import { currentScale, scaleIndex } from "./rows.js";
import { state } from "./state.js";
import { page } from "./unpack.js";

const HINTS = {
  ice: "each line is one row",
  cice: "a fan is an interaction",
  dice: "each row’s slope",
};

// The index of the grid point that curves are centred on.
export function anchorOf(feature) {
  const chosen = feature.points.indexOf(state.anchor);
  return chosen >= 0 ? chosen : feature.anchor;
}

// `view` is "ice", "cice" or "dice". A nominal feature has no "dice".
export function curvesPlot(feature, view, colours) {
  const plain = feature.views[scaleIndex()][view];
  if (!plain) return null;
  const rows = plain.data.rows?.map((one) => ({ ...one, colour: colourOfRow(colours, one.row) }));
  const plot = withValues(
    { ...plain, hint: rows && HINTS[view], data: { ...plain.data, rows } },
    {
      hideExtrapolated: state.hide,
      showAle: state.ale,
      // Slopes have another unit for each feature, so the scale has no shared extent for them.
      alsoCover: (state.limits === "shared" && currentScale()[view]) || null,
    },
  );
  return spaced(centred(plot, feature), feature);
}

// A plot without the parts that a small chart has no room for.
export function smallPlot(plot) {
  if (!plot) return null;
  const caption = plot.caption.replace(/; right: [^;]*$/, "");
  return withValues({ ...plot, caption, strip: null }, { secondAxis: null, labelCutOff: false, right: 14 });
}

export function groupsPlot(plot, feature) {
  return plot && spaced(centred(plot, feature), feature);
}

function centred(plot, feature) {
  if (!plot.values.extentByAnchor) return plot;
  const anchor = anchorOf(feature);
  const caption = plot.caption.split(page.anchorMark).join(feature.points[anchor]);
  return withValues({ ...plot, caption }, { anchor, extent: plot.values.extentByAnchor[anchor] });
}

function spaced(plot, { byQuantile }) {
  if (state.spacing !== "quantile" || !byQuantile) return plot;
  const { layout } = byQuantile;
  let { strip } = plot;
  if (strip?.data.bars) strip = byQuantile;
  else if (strip) strip = { ...strip, layout };
  return { ...plot, layout, strip };
}

// The average curve of each subgroup, and of each cluster.
import { Chart } from "./chart.js";
import { fillLegend, slot } from "./dom.js";
import { anchorText, axisTitle, layoutOf } from "./feature-scenes.js";
import { linesPlan } from "./lines.js";
import { minus } from "./records.js";
import { state } from "./state.js";
import { extent, padded } from "./ticks.js";
import { page } from "./unpack.js";

export function groupsView(figure, key) {
  const chart = new Chart(slot(figure, "main"));
  return (feature) => {
    const groups = feature[key];
    figure.hidden = !groups.length;
    if (!groups.length) return;
    const centred = ({ mean }) => minus(mean, mean[state.anchor]);
    const series = groups.map((group) => ({ curve: centred(group), colour: group.colour }));
    const limits = padded(extent([...feature.subgroups, ...feature.clusters].map(centred)));
    const caption = `mean change in ${page.outputs[state.output].scales[0].quantity} from ${anchorText(feature)}`;
    slot(figure, "caption").textContent = caption;
    slot(figure, "axis").textContent = axisTitle(feature);
    fillLegend(slot(figure, "legend"), "", groups.map(({ rule, colour, detail }) => [rule, colour, detail]));
    chart.label(`Chart of each group’s ${caption}`);
    chart.show(linesPlan({ feature, layout: layoutOf(feature), series, limits, height: 170, zero: true }));
  };
}

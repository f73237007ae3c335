/**
 * The weight statistics and histograms in the details panel.
 *
 * @import { ModelData, GraphNode, Weight } from "./data.js"
 */
import { createElement, renderSection } from "./dom.js";

/** Render the weight operands of a node or, for a constant, the first weight computed from it. */
export function renderWeightSections(
  /** @type {ModelData} */ { weights = [] },
  /** @type {GraphNode} */ { id },
) {
  const operands = weights.filter(({ consumer }) => consumer === id);
  const containingWeight = weights.find(({ chain }) => chain.includes(id));
  if (containingWeight) {
    const title =
      containingWeight.chain.length > 1
        ? `Values of the ${containingWeight.title} that it is a part of`
        : "Values";
    return renderWeightSection(containingWeight, title);
  }
  return operands.flatMap((weight) => renderWeightSection(weight, `Values of ${weight.title}`));
}

function renderWeightSection(/** @type {Weight} */ weight, /** @type {string} */ title) {
  const rows = weight.statistics.map(({ name, value }) => [name, value]);
  const [, table = ""] = renderSection(title, rows); // the heading goes above the histogram instead
  return [
    createElement("h3", [title]),
    ...(weight.errorText ? [createElement("p", [weight.errorText], "red")] : []),
    ...(weight.counts.length > 1 ? renderHistogram(weight) : []),
    table,
  ];
}

/** Render the histogram. Non-empty bins have a minimum height, so that outliers stay visible. */
function renderHistogram(/** @type {Weight} */ { counts, min = 0, max = 0 }) {
  const maxCount = Math.max(...counts);
  const formatBinEdge = (/** @type {number} */ index) => {
    const fraction = index / counts.length;
    return (min * (1 - fraction) + max * fraction).toPrecision(3);
  };
  const bars = counts.map((count, index) => {
    const bar = createElement("div");
    bar.style.height = count ? `max(2px, ${(100 * count) / maxCount}%)` : "0";
    bar.title = `${count.toLocaleString("en")} from ${formatBinEdge(index)} to ${formatBinEdge(index + 1)}`;
    return bar;
  });
  const axisLabels = [formatBinEdge(0), formatBinEdge(counts.length)].map((text) =>
    createElement("small", [text]),
  );
  return [createElement("div", bars, "histogram"), createElement("div", axisLabels, "axis")];
}

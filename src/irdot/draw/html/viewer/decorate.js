/**
 * Updates an SVG element's labels for the selected repeat, and highlights the selection.
 * Each element is newly parsed from its markup, so no earlier state has to be undone.
 *
 * @import { GraphNode, Item } from "./data.js"
 * @import { Viewer } from "./viewer.js"
 */

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";
const TEXT_MARGIN_PIXELS = 12;
const CONNECTOR_HEIGHT_PIXELS = 18;

export function decorateElement(
  /** @type {Viewer} */ viewer,
  /** @type {Item} */ item,
  /** @type {Element} */ element,
) {
  if (item.kind === "card") decorateNodeBox(viewer, item, element);
  else if (item.kind === "link") decorateEdge(viewer, item, element);
  else decorateCluster(viewer, item, element);
}

function decorateCluster(
  /** @type {Viewer} */ viewer,
  /** @type {Item} */ { cluster, width },
  /** @type {Element} */ element,
) {
  element.classList.toggle("clickable", Boolean(cluster?.closed));
  const block = viewer.getViewIndex().blocks[cluster?.number ?? -1];
  if (block?.parent)
    setFittedText(element.querySelector("text.title"), block.getTitle(viewer.repeats), width);
}

function decorateNodeBox(
  /** @type {Viewer} */ viewer,
  /** @type {Item} */ nodeBox,
  /** @type {Element} */ element,
) {
  element.classList.toggle("selected", nodeBox === viewer.nodeLocation?.nodeBox);
  element.classList.toggle("module", Boolean(nodeBox.moduleViews));
  const node = viewer.resolveNode(nodeBox.node);
  if (!node || node.id === nodeBox.node) return;
  const name = viewer.getViewIndex().getShortName(node.id) ?? node.name;
  setFittedText(element.querySelector("text.name"), name, nodeBox.width);
  const madeAt = node.madeAt ? `\ncreated at ${node.madeAt}` : "";
  element.querySelector("title")?.replaceChildren(node.name + madeAt);
}

/**
 * An edge is drawn from the producer of the first repeat. In later repeats the producer is in the
 * previous repeat, so the edge into the cluster is dimmed and a connector names the actual source.
 */
function decorateEdge(
  /** @type {Viewer} */ viewer,
  /** @type {Item} */ edge,
  /** @type {Element} */ element,
) {
  const index = viewer.getViewIndex();
  const endpoints = index.resolveEndpoints(edge, viewer.repeats);
  const source = viewer.model.nodes.get(endpoints.source);
  const isIntoLaterRepeat =
    edge.endpoints &&
    !edge.target &&
    !edge.connector &&
    endpoints.source !== edge.endpoints.sources[0];
  const isInactive =
    Boolean(isIntoLaterRepeat) && index.toDrawnId(endpoints.source).drawnId !== edge.node;
  const isSelected = [endpoints.source, endpoints.target].includes(
    viewer.nodeLocation?.host.id ?? "none",
  );
  element.classList.toggle("inactive", isInactive);
  element.classList.toggle("selected", isSelected && !isInactive);
  element.classList.toggle("clickable", Boolean(edge.hiddenNode));
  if (edge.hiddenNode)
    element
      .querySelector("g > g > title")
      ?.replaceChildren(viewer.resolveNode(edge.hiddenNode)?.name ?? "");
  if (edge.connector) updateConnector(viewer, edge, element);
  if (source && edge.target && edge.endpoints?.entry && source !== viewer.resolveNode(edge.node)) {
    addConnector(element, edge.endpoints.entry, source, formatNodeLabel(viewer, source));
  }
}

function formatNodeLabel(/** @type {Viewer} */ viewer, /** @type {GraphNode} */ { id, op, name }) {
  const text = viewer.getViewIndex().getShortName(id) ?? name;
  return text.includes(op) ? text : `${op} ${text}`;
}

/** Set the label and the href of the connector of `edge` to its endpoint in the selected repeat. */
function updateConnector(
  /** @type {Viewer} */ viewer,
  /** @type {Item} */ edge,
  /** @type {Element} */ element,
) {
  const connector = element.querySelector("a");
  const drawnId = connector?.getAttribute("href")?.slice(1) ?? "";
  const { source, target, label } = viewer.getViewIndex().resolveEndpoints(edge, viewer.repeats);
  const isStart = edge.connector === "start";
  const node = edge.endpoints
    ? viewer.model.nodes.get(isStart ? source : target)
    : viewer.resolveNode(drawnId);
  if (!connector || !node || node.id === drawnId) return;
  connector.setAttribute("href", `#${node.id}`);
  connector.querySelector("title")?.replaceChildren(node.name);
  const text = connector.querySelector("text");
  if (!isStart && !label && / below$/.test(text?.textContent ?? "")) return; // the label is a count, not a name
  const width = Number(connector.querySelector("rect")?.getAttribute("width"));
  setFittedText(text, label ?? `${isStart ? "" : "to "}${formatNodeLabel(viewer, node)}`, width);
}

function addConnector(
  /** @type {Element} */ edge,
  /** @type {[number, number]} */ [x, y],
  /** @type {GraphNode} */ source,
  /** @type {string} */ label,
) {
  const connector = appendSvgChild(edge, "a", { href: `#${source.id}` });
  appendSvgChild(connector, "title", {}).textContent = source.name;
  const rect = appendSvgChild(connector, "rect", {
    class: "tag",
    y: y - CONNECTOR_HEIGHT_PIXELS,
    height: CONNECTOR_HEIGHT_PIXELS,
    rx: CONNECTOR_HEIGHT_PIXELS / 2,
  });
  const text = appendSvgChild(connector, "text", {
    class: "name",
    x,
    y: y - 5,
    "text-anchor": "middle",
  });
  text.textContent = label;
  const width = /** @type {SVGTextElement} */ (text).getComputedTextLength() + TEXT_MARGIN_PIXELS;
  rect.setAttribute("x", String(x - width / 2));
  rect.setAttribute("width", String(width));
}

function appendSvgChild(
  /** @type {Element} */ parent,
  /** @type {string} */ tag,
  /** @type {Record<string, string | number>} */ attributes,
) {
  const element = document.createElementNS(SVG_NAMESPACE, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return parent.appendChild(element);
}

/** Set the text of `element`, condensed if necessary to fit `width`. */
function setFittedText(
  /** @type {SVGTextElement | null} */ element,
  /** @type {string} */ text,
  /** @type {number} */ width,
) {
  if (!element) return;
  element.textContent = text;
  element.removeAttribute("textLength");
  if (element.getComputedTextLength() > width - TEXT_MARGIN_PIXELS) {
    element.setAttribute("textLength", String(width - TEXT_MARGIN_PIXELS));
    element.setAttribute("lengthAdjust", "spacingAndGlyphs");
  }
}

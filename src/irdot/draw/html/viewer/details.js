/**
 * The details panel for the selected node.
 *
 * @import { GraphNode, NodeHistory, Pair } from "./data.js"
 * @import { Viewer } from "./viewer.js"
 */
import { createButton, createElement, createStepper, renderEntry, renderSection } from "./dom.js";
import { EdgeDetails } from "./edge_details.js";
import { renderWeightSections } from "./histogram.js";

export function renderDetails(/** @type {Viewer} */ viewer) {
  const nodeHistory = viewer.viewerData.histories?.[viewer.historyIndex ?? -1];
  const { node, model } = viewer;
  if (!node) {
    if (!nodeHistory) return [];
    return [
      createElement("h2", [nodeHistory.op]),
      createElement("p", [nodeHistory.names[0]]),
      ...renderHistory(viewer, nodeHistory),
    ];
  }
  const properties = [
    model.data.annotations[node.id]?.kind,
    node.version,
    node.origin && `id ${node.origin}`,
    node.madeAt && `created at ${node.madeAt}`,
  ];
  return [
    createElement("h2", [node.op]),
    ...renderRepeatSteppers(viewer),
    createElement("p", [node.name], "name"),
    createElement("small", [properties.filter(Boolean).join(", ")]),
    ...renderLocationNote(viewer, node),
    ...renderFindings(viewer, node),
    ...renderSection("Before and after", buildChangedRows(viewer, node)),
    ...(nodeHistory ? renderHistory(viewer, nodeHistory) : []),
    ...renderWeightSections(model.data, node),
    ...renderSection("Attributes", buildPairRows(node.attrs)),
    ...new EdgeDetails(viewer, node).renderSections(),
    ...renderSection("Weights and rt_info", buildPairRows(node.metadata)),
  ];
}

function buildPairRows(/** @type {Pair[]} */ pairs) {
  return pairs.map(({ name, value }) => [name, value]);
}

function renderLocationNote(/** @type {Viewer} */ { nodeLocation }, /** @type {GraphNode} */ node) {
  if (!nodeLocation)
    return [createElement("p", ["This node is not drawn in this page."], "yellow")];
  if (nodeLocation.host === node) return [];
  return [
    createElement("small", [`drawn inside ${nodeLocation.host.op} ${nodeLocation.host.name}`]),
  ];
}

/** Render Previous and Next buttons for each collapsed block that contains the selected node. */
function renderRepeatSteppers(/** @type {Viewer} */ viewer) {
  const { nodeLocation, model } = viewer;
  if (!nodeLocation) return [];
  return [...nodeLocation.repeats].flatMap(([block, repeat]) => {
    const onStep = (/** @type {number} */ delta) => {
      const next = (repeat + delta + block.repeatCount) % block.repeatCount;
      const { node, host } = model.findInRepeat(nodeLocation, block, next);
      viewer.navigateTo({ model, node, preferredHost: host, preserveScroll: true });
    };
    return [
      createElement("small", [block.getTitle(nodeLocation.repeats)]),
      createStepper(`repeat ${repeat + 1} of ${block.repeatCount}`, onStep),
    ];
  });
}

/** Render the summary entries about `node`, and the annotation notes that they do not include. */
function renderFindings(/** @type {Viewer} */ viewer, /** @type {GraphNode} */ node) {
  const lines = viewer.findNodeEntries(node).map((entry) => renderEntry(entry));
  const { annotations, changes } = viewer.model.data;
  const summaryText = lines.map((line) => line.textContent).join(" ");
  const notes = (annotations[node.id]?.notes ?? []).filter(
    (note) => !summaryText.includes(note.replace(/^! /, "")),
  );
  const remainingNotes = changes?.values[node.id]
    ? notes.filter((note) => note.startsWith("!"))
    : notes;
  return [...lines, ...remainingNotes.map((note) => createElement("p", [note], "red"))];
}

function buildChangedRows(/** @type {Viewer} */ { model }, /** @type {GraphNode} */ node) {
  return (model.data.changes?.values[node.id] ?? []).map(({ name, before, after, note }) =>
    note ? [name, note] : [name, before || "none", after || "none"],
  );
}

function renderHistory(/** @type {Viewer} */ viewer, /** @type {NodeHistory} */ { events, names }) {
  const title = createElement("h3", [`History of ${names[0]}`]);
  if (!events.length) return [title, createElement("p", ["No pass changed it."])];
  const rows = events.map((event) => {
    const children = [createElement("span", [event.pass], "cyan block"), event.text];
    if (event.model === null) return createElement("div", children, "entry");
    const model = viewer.models[event.model];
    const onClick = () =>
      viewer.navigateTo({
        model,
        node: model.findNodeByHistory(event.historyIndex),
        historyIndex: viewer.historyIndex,
        preserveScroll: true,
      });
    return createButton(children, onClick, model === viewer.model ? "entry current" : "entry");
  });
  return [title, createElement("div", rows, "history")];
}

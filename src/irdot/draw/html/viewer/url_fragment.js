/**
 * The fragment of the URL: `#pass=12&view=whole+graph&node=n7&name=stem&at=310,4200,0.9`.
 *
 * Every field is optional, and `#n7` alone selects a node. The name is included because node ids
 * can change when the page is regenerated.
 *
 * @import { GraphNode } from "./data.js"
 * @import { Model } from "./model.js"
 * @import { Viewer } from "./viewer.js"
 */

export function formatFragment(/** @type {Viewer} */ viewer) {
  const { model, view, node } = viewer;
  const fields = new URLSearchParams();
  if (model.data.step) fields.set("pass", model.data.step.number);
  if (view.key) fields.set("view", view.key);
  if (node) {
    fields.set("node", node.id);
    fields.set("name", node.name);
  }
  if (viewer.hasPanned) {
    const { x, y, scale } = viewer.viewport.getPosition();
    fields.set("at", `${Math.round(x)},${Math.round(y)},${scale.toPrecision(3)}`);
  }
  return String(fields).replaceAll("%2C", ",").replaceAll("%2F", "/");
}

/** Resolve `fragment` in `models`. `missing` describes the first field that was not found. */
export function parseFragment(/** @type {string} */ fragment, /** @type {Model[]} */ models) {
  const fields = new URLSearchParams(
    fragment.includes("=") || !fragment ? fragment : `node=${fragment}`,
  );
  const [pass, viewKey, id, name] = ["pass", "view", "node", "name"].map((key) => fields.get(key));
  const model = pass ? models.find(({ data }) => data.step?.number === pass) : models[0];
  if (!model) return { model: models[0], missing: `pass ${pass}` };
  const view = model.data.views.find(({ key }) => key === viewKey);
  const node = findLinkedNode(model, id, name);
  if ((id || name) && !node) return { model, view, missing: `node ${name ?? id}` };
  if (viewKey && !view) return { model, node, missing: `view "${viewKey}"` };
  const [x, y, scale] = (fields.get("at") ?? "").split(",").map(Number);
  const hasPosition = [x, y, scale].every(Number.isFinite) && (!id || node?.id === id);
  return { model, view, node, position: hasPosition ? { x, y, scale } : undefined };
}

/** @returns {GraphNode | undefined} */
function findLinkedNode(
  /** @type {Model} */ model,
  /** @type {string | null} */ id,
  /** @type {string | null} */ name,
) {
  const node = model.nodes.get(id ?? "");
  if (name === null || node?.name === name) return node;
  const nameMatches = model.data.nodes.filter((other) => other.name === name);
  return nameMatches.length === 1 ? nameMatches[0] : undefined;
}

/**
 * Node lookup by id, and by location in a view.
 *
 * @import { ModelData, GraphNode, Item, ViewData } from "./data.js"
 * @import { CollapsedBlock, Repeats } from "./collapsed_blocks.js"
 *
 * @typedef {object} NodeLocation where a node is drawn
 * @property {ViewData} view
 * @property {Item} nodeBox
 * @property {Repeats} repeats the repeat indexes in which `nodeBox` represents `host`
 * @property {GraphNode} host the node of `nodeBox`: the node itself, or the consumer that it is inlined into
 * @property {number[]} ports the input indexes on the path from `host` upstream to the node
 */
import { ViewIndex } from "./collapsed_blocks.js";
import { isModuleView, ModuleTree } from "./modules.js";

/** One graph: a model, a diff, or one pass of a trace. */
export class Model {
  constructor(/** @type {ModelData} */ data) {
    this.data = data;
    /** @type {Map<string, GraphNode>} by id */
    this.nodes = new Map();
    for (const node of data.nodes) this.nodes.set(node.id, node);
    /** @type {Map<ViewData, ViewIndex>} */
    this.indexes = new Map();
    this.modules = new ModuleTree(data.views);
    /** the views that do not belong to an overview */
    this.detailViews = data.views.filter((view) => !isModuleView(view));
  }

  getViewIndex(/** @type {ViewData} */ view) {
    const index = this.indexes.get(view) ?? new ViewIndex(view);
    this.indexes.set(view, index);
    return index;
  }

  /**
   * Return the location of `node`, trying the view `preferred` first; undefined if not drawn.
   *
   * @param {GraphNode} node
   * @param {ViewData} preferred
   * @param {GraphNode} [preferredHost] the consumer to prefer for a shared, inlined constant
   */
  locateNode(node, preferred, preferredHost) {
    const moduleView = this.modules.viewsByNode.get(node.id);
    const views = isModuleView(preferred)
      ? [preferred, moduleView, ...this.detailViews]
      : [preferred, ...this.detailViews];
    for (const view of views) {
      const nodeLocation = view && this.locateInView(view, node, preferredHost);
      if (nodeLocation) return nodeLocation;
    }
    return undefined;
  }

  /**
   * @param {ViewData} view
   * @param {GraphNode} node
   * @param {GraphNode} [preferredHost]
   * @returns {NodeLocation | undefined}
   */
  locateInView(view, node, preferredHost) {
    const index = this.getViewIndex(view);
    /** @type {Map<GraphNode, number[]>} */
    const portPaths = new Map([[node, []]]);
    for (const [current, ports] of portPaths) {
      if (!index.isInlined(current.id)) continue;
      for (const use of current.uses) {
        if (!portPaths.has(use.target))
          portPaths.set(use.target, [use.target.inputs.indexOf(use), ...ports]);
      }
    }
    for (const host of preferredHost && portPaths.has(preferredHost)
      ? [preferredHost, ...portPaths.keys()]
      : portPaths.keys()) {
      const nodeBox = index.findNodeBox(host.id);
      if (!nodeBox) continue;
      const { repeats } = index.toDrawnId(host.id);
      return { view, nodeBox, host, repeats, ports: portPaths.get(host) ?? [] };
    }
    return undefined;
  }

  /** Return the box of `node` in any detail view; an inlined constant has none. */
  findNodeBox(/** @type {GraphNode} */ node) {
    for (const view of this.detailViews) {
      const nodeBox = this.getViewIndex(view).findNodeBox(node.id);
      if (nodeBox) return nodeBox;
    }
    return undefined;
  }

  /** Return the node and host that correspond to `nodeLocation` in `repeat` of `block`. */
  findInRepeat(
    /** @type {NodeLocation} */ nodeLocation,
    /** @type {CollapsedBlock} */ block,
    /** @type {number} */ repeat,
  ) {
    const repeats = new Map(nodeLocation.repeats).set(block, repeat);
    const host = this.nodes.get(
      this.getViewIndex(nodeLocation.view).resolveDrawnId(nodeLocation.nodeBox.node ?? "", repeats),
    );
    let node = host;
    for (const port of nodeLocation.ports) node = node?.inputs[port]?.source ?? node;
    return { node, host };
  }

  /** Return the node box or the module box of `view` that contains `node`. */
  findContainingBox(/** @type {ViewData} */ view, /** @type {GraphNode} */ node) {
    const module = view.isOverview && this.modules.findChildView(view, node.id);
    return module ? this.modules.boxes.get(module) : this.locateInView(view, node)?.nodeBox;
  }

  /** Return the node of `module` that corresponds to `node` of `other`, by position or name. */
  findCorrespondingNode(
    /** @type {ViewData} */ module,
    /** @type {ViewData} */ other,
    /** @type {GraphNode} */ node,
  ) {
    if (module.items === other.items) {
      const { drawnId, repeats } = this.getViewIndex(other).toDrawnId(node.id);
      return this.nodes.get(this.getViewIndex(module).resolveDrawnId(drawnId, repeats));
    }
    const getNamePattern = (/** @type {GraphNode} */ { op, name }) =>
      `${op} ${name.replace(/\d+/g, "")}`;
    const nodes = (module.includedNodes ?? []).flatMap((id) => this.nodes.get(id) ?? []);
    const matches = nodes.filter((candidate) => getNamePattern(candidate) === getNamePattern(node));
    return matches.length === 1 ? matches[0] : undefined;
  }

  /** Return the node of this pass that has the history `historyIndex`. */
  findNodeByHistory(/** @type {number} */ historyIndex) {
    return this.data.nodes.find(({ id }) => this.data.histories?.[id] === historyIndex);
  }
}

/**
 * Maps nodes to the boxes of a view. A collapsed block is drawn once for all its repeats, and
 * structurally equal modules share one rendering, so one box can represent several nodes.
 *
 * @import { Item, ViewData } from "./data.js"
 * @typedef {Map<CollapsedBlock, number>} Repeats the selected repeat index of each block, relative to its parent block
 */

/** Return the prefix of `id` that identifies the node's graph or subgraph. */
function getScopePrefix(/** @type {string} */ id) {
  return id.replace(/\d+$/, "");
}

/** A collapsed block. Its instances are its repeats across all repeats of its ancestors. */
export class CollapsedBlock {
  constructor(/** @type {Item} */ item, /** @type {CollapsedBlock | undefined} */ parent) {
    const {
      instances = [],
      bodyNodes = [],
      names = [],
      bodyNodeNames = [],
      titles = [],
      repeats = 1,
    } = item.cluster ?? {};
    this.item = item;
    this.parent = parent;
    this.repeatCount = repeats;
    this.titles = titles;
    this.scope = getScopePrefix(item.node ?? "");
    this.ids = instances.map((keys, index) => [
      ...keys.map((key) => this.scope + key),
      ...bodyNodes[index],
    ]);
    /** @type {Map<string, {instance: number, position: number, name: string}>} */
    this.positions = new Map();
    for (const [instance, ids] of this.ids.entries()) {
      const instanceNames = [...names[instance], ...bodyNodeNames[instance]];
      for (const [position, id] of ids.entries())
        this.positions.set(id, { instance, position, name: instanceNames[position] });
    }
  }

  /** @returns {number} */
  getInstanceIndex(/** @type {Repeats} */ repeats) {
    return (
      (this.parent?.getInstanceIndex(repeats) ?? 0) * this.repeatCount + (repeats.get(this) ?? 0)
    );
  }

  getTitle(/** @type {Repeats} */ repeats) {
    return this.titles[this.parent?.getInstanceIndex(repeats) ?? 0];
  }

  /** Add the repeat indexes of `instance` to `repeats`, unless this block already has one. */
  selectInstance(/** @type {number} */ instance, /** @type {Repeats} */ repeats) {
    if (repeats.has(this)) return;
    this.parent?.selectInstance(Math.floor(instance / this.repeatCount), repeats);
    repeats.set(this, instance % this.repeatCount);
  }
}

export class ViewIndex {
  constructor(/** @type {ViewData} */ view) {
    const nodeBoxes = view.items.filter(
      (item) => item.kind === "card" && item.node && !item.moduleViews,
    );
    /** by the id of the node that each box was drawn for */
    this.nodeBoxes = new Map(nodeBoxes.map((nodeBox) => [nodeBox.node ?? "", nodeBox]));
    this.scopes = new Set([...this.nodeBoxes.keys()].map(getScopePrefix));
    this.includedNodes = view.includedNodes && new Set(view.includedNodes);
    /** @type {CollapsedBlock[]} by block number; a parent precedes its children */
    this.blocks = [];
    for (const item of view.items) {
      const { number, parent } = item.cluster ?? {};
      if (number !== undefined)
        this.blocks[number] = new CollapsedBlock(item, this.blocks[parent ?? -1]);
    }
    const { drawnIds = [], ids = [], names = [] } = view.substitution ?? {};
    this.drawnIds = new Map(ids.map((id, position) => [id, drawnIds[position]]));
    this.actualIds = new Map(drawnIds.map((id, position) => [id, ids[position]]));
    this.names = new Map(ids.map((id, position) => [id, names[position]]));
  }

  /** Return the id that node `id` is drawn under, and its repeat indexes, outermost first. */
  toDrawnId(/** @type {string} */ id) {
    /** @type {Repeats} */
    const repeats = new Map();
    let drawnId = this.drawnIds.size ? (this.drawnIds.get(id) ?? "") : id;
    for (const block of this.blocks) {
      const entry = block.positions.get(drawnId);
      if (entry) {
        block.selectInstance(entry.instance, repeats);
        drawnId = block.ids[0][entry.position];
      }
    }
    return { drawnId, repeats };
  }

  /** Return the id of the node that `drawnId` represents in `repeats`; inverts `toDrawnId`. */
  resolveDrawnId(
    /** @type {string} */ drawnId,
    /** @type {Repeats} */ repeats,
    blocks = this.blocks,
  ) {
    let id = drawnId;
    for (const block of blocks.toReversed()) {
      const entry = block.positions.get(id);
      if (entry?.instance === 0) id = block.ids[block.getInstanceIndex(repeats)][entry.position];
    }
    return this.actualIds.get(id) ?? id;
  }

  /** Return the source id, target id and connector label of an edge in `repeats`. */
  resolveEndpoints(
    /** @type {Item} */ { endpoints, node, target },
    /** @type {Repeats} */ repeats,
  ) {
    if (!endpoints)
      return {
        source: this.resolveDrawnId(node ?? "", repeats),
        target: this.resolveDrawnId(target ?? "", repeats),
      };
    const instance = this.blocks[endpoints.block ?? -1]?.getInstanceIndex(repeats) ?? 0;
    // `endpoints` covers the blocks of the edge's own graph, but not those of enclosing graphs.
    const outerBlocks = this.blocks.filter(
      ({ scope }) => scope !== getScopePrefix(endpoints.targets[0]),
    );
    const targetId = this.resolveDrawnId(endpoints.targets[instance], repeats, outerBlocks);
    return {
      source: this.resolveDrawnId(endpoints.sources[instance] ?? "", repeats, outerBlocks),
      target: targetId,
      label: targetId === endpoints.targets[instance] ? endpoints.labels?.[instance] : undefined,
    };
  }

  /** Return the label of node `id` if its box was drawn for another node. */
  getShortName(/** @type {string} */ id) {
    return (
      this.names.get(id) ??
      this.blocks.find((block) => block.positions.has(id))?.positions.get(id)?.name
    );
  }

  findNodeBox(/** @type {string} */ id) {
    return this.nodeBoxes.get(this.toDrawnId(id).drawnId);
  }

  /** Return whether node `id` is drawn inside a consumer's box, as constants are. */
  isInlined(/** @type {string} */ id) {
    const { drawnId } = this.toDrawnId(id);
    return (
      !this.nodeBoxes.has(drawnId) &&
      this.scopes.has(getScopePrefix(drawnId)) &&
      (this.includedNodes?.has(id) ?? true)
    );
  }
}

/**
 * The sections of the details panel that link to nodes: edges, replacements and port maps.
 *
 * @import { GraphNode, PortMapping } from "./data.js"
 * @import { Child } from "./dom.js"
 * @import { Viewer } from "./viewer.js"
 */
import { createButton, createElement, PagedList, renderSection } from "./dom.js";

/** @type {Record<string, string>} */
const ANNOTATION_SIGNS = { added: "+ ", removed: "− ", changed: "~ " };

export class EdgeDetails {
  constructor(/** @type {Viewer} */ viewer, /** @type {GraphNode} */ node) {
    this.viewer = viewer;
    this.node = node;
    this.data = viewer.model.data;
    this.oldEdges = this.data.changes?.oldEdges ?? [];
    this.isRemoved = this.isNodeRemoved(node);
  }

  renderSections() {
    const titleSuffix = this.isRemoved ? " before" : "";
    const isPruned = this.data.step && this.node.outputs.length;
    return [
      ...this.renderReplacements(),
      ...renderSection(`Inputs${titleSuffix}`, this.buildInputRows()),
      ...renderSection(`Outputs${titleSuffix}`, this.buildOutputRows()),
      ...(isPruned
        ? [createElement("small", ["A trace keeps only the consumers near a change."])]
        : []),
      ...renderSection("Port map", this.buildPortMapRows()),
    ];
  }

  isNodeRemoved(/** @type {GraphNode} */ node) {
    return this.data.annotations[node.id]?.kind === "removed";
  }

  /** Render a button that selects node `id`, between `prefix` and `suffix`. */
  renderNodeLink(/** @type {string | null | undefined} */ id, prefix = "", suffix = "") {
    const { model } = this.viewer;
    const node = model.nodes.get(id ?? "");
    if (!node) return createElement("div", [`${prefix}a node that is not in this page`]);
    const sign = ANNOTATION_SIGNS[this.data.annotations[node.id]?.kind] ?? "";
    const link = createButton(
      [`${sign}${node.op} ${node.name}`],
      () => this.viewer.navigateTo({ model, node }),
      "link",
    );
    return createElement("div", [
      prefix,
      link,
      ...(suffix ? [createElement("small", [suffix])] : []),
    ]);
  }

  renderReplacements() {
    const { id } = this.node;
    const replacement = this.data.changes?.replacements.find(
      (candidate) => candidate.old.includes(id) || candidate.new.includes(id),
    );
    if (!replacement) return [];
    const isOld = !replacement.new.includes(id);
    const others = (isOld ? replacement.new : replacement.old)
      .filter((other) => other !== id)
      .reverse();
    const list = new PagedList(others, (other) => this.renderNodeLink(other));
    return others.length
      ? [createElement("h3", [isOld ? "Replaced by" : "Replaces"]), list.element]
      : [];
  }

  buildInputRows() {
    const old = this.oldEdges.filter(({ target }) => target === this.node.id);
    const portCount = Math.max(this.node.inputs.length, ...old.map((edge) => edge.targetPort + 1));
    return Array.from({ length: portCount }, (_, index) => {
      const oldEdge = old.find(({ targetPort }) => targetPort === index);
      if (this.isRemoved && oldEdge)
        return [String(index), this.renderSource(oldEdge.source, oldEdge.sourcePort)];
      const sources = [this.renderInput(index)];
      if (oldEdge) sources.push(this.renderSource(oldEdge.source, oldEdge.sourcePort, "before: "));
      return [String(index), sources];
    });
  }

  /** @returns {Child} */
  renderInput(/** @type {number} */ index) {
    const input = this.node.inputs.at(index);
    if (!input) return "no longer an input";
    if (input.source) return this.renderSource(input.source.id, input.port);
    return input.port < 0 ? "from a node that the trace has not kept" : "not connected";
  }

  renderSource(/** @type {string} */ id, /** @type {number} */ port, prefix = "") {
    const { outputs = [], metadata = [] } = this.viewer.model.nodes.get(id) ?? {};
    const value = metadata.find((pair) => pair.name === "value")?.value;
    const properties = [
      outputs[port]?.type,
      (outputs.length > 1 || port > 0) && `output ${port}`,
      value,
    ];
    return this.renderNodeLink(id, prefix, properties.filter(Boolean).join(", "));
  }

  buildOutputRows() {
    return this.node.outputs.map(({ type, names }, index) => {
      const uses = this.node.uses.filter(
        (use) => use.port === index && !this.isNodeRemoved(use.target),
      );
      const old = this.oldEdges.filter(
        ({ source, sourcePort }) => source === this.node.id && sourcePort === index,
      );
      const currentList = new PagedList(uses, (use) => this.renderNodeLink(use.target.id));
      const oldList = new PagedList(old, (edge) =>
        this.renderFormerConsumer(edge.target, edge.targetPort),
      );
      return [
        String(index),
        [type, createElement("small", [names.join(", ")]), currentList.element, oldList.element],
      ];
    });
  }

  /** Render a link to the former consumer `id`, and to the current producer of its input `port`. */
  renderFormerConsumer(/** @type {string} */ id, /** @type {number} */ port) {
    const row = this.renderNodeLink(id, this.isRemoved ? "" : "before: ");
    const consumer = this.viewer.model.nodes.get(id);
    const source = consumer && !this.isNodeRemoved(consumer) && consumer.inputs[port]?.source;
    if (source) row.append(this.renderNodeLink(source.id, "which now consumes "));
    return row;
  }

  /** Build the rows for the port mappings and back edges that involve the selected node. */
  buildPortMapRows() {
    const { id } = this.node;
    /** @type {(mapping: PortMapping) => (Child | Child[])[][]} */
    const buildRows = (mapping) => {
      if (mapping.kind === "back") {
        if (mapping.node === id)
          return [["next iteration", this.renderNodeLink(mapping.next, "to ")]];
        return mapping.next === id
          ? [["last iteration", this.renderNodeLink(mapping.node, "from ")]]
          : [];
      }
      const port = mapping.port === null ? mapping.kind : `${mapping.kind} ${mapping.port}`;
      if (mapping.parentId === id)
        return [[port, this.renderNodeLink(mapping.node, `${mapping.body}: `, mapping.attrs)]];
      return mapping.node === id
        ? [
            [
              port,
              [
                this.renderNodeLink(mapping.parentId, "of ", mapping.attrs),
                ...this.renderOuterLinks(mapping),
              ],
            ],
          ]
        : [];
    };
    return this.data.portMappings.flatMap(buildRows);
  }

  /** Render links to the outer nodes that are connected to a mapped port of the parent node. */
  renderOuterLinks(/** @type {PortMapping} */ { kind, parentId, port }) {
    const { inputs = [], uses = [] } = this.viewer.model.nodes.get(parentId) ?? {};
    if (kind === "input") {
      const source = inputs[port ?? -1]?.source;
      return source ? [this.renderNodeLink(source.id, "from ")] : [];
    }
    const portUses = uses.filter((use) => use.port === port);
    return [new PagedList(portUses, (use) => this.renderNodeLink(use.target.id, "to ")).element];
  }
}

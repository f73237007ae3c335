/**
 * The current view and selection, which the viewport, the panels and the URL reflect.
 *
 * @import { ViewerData, GraphNode, Item, ViewData } from "./data.js"
 * @import { Repeats } from "./collapsed_blocks.js"
 * @import { NavigationTarget } from "./list.js"
 * @import { Flag } from "./minimap.js"
 * @import { NodeLocation } from "./model.js"
 *
 * @typedef {object} NavigationOptions options for navigating to a target
 * @property {ViewData} [view] the view to prefer, if it contains the node
 * @property {GraphNode} [preferredHost] the consumer in which to show a shared constant
 * @property {boolean} [preserveScroll] whether the details panel keeps its scroll position
 */
import { renderCaption } from "./caption.js";
import { decorateElement } from "./decorate.js";
import { renderDetails } from "./details.js";
import { getElement, replaceContent } from "./dom.js";
import { ListPanel } from "./list.js";
import { Model } from "./model.js";
import { formatFragment, parseFragment } from "./url_fragment.js";
import { EMPTY_VIEW, Viewport } from "./viewport.js";

const URL_UPDATE_DELAY_MS = 300; // after panning; browsers rate-limit URL changes

export class Viewer {
  constructor(/** @type {ViewerData} */ viewerData) {
    this.viewerData = viewerData;
    this.models = viewerData.models.map((data) => new Model(data));
    if (!this.models.length)
      this.models.push(
        new Model({ views: [], nodes: [], annotations: {}, portMappings: [], bodies: {} }),
      );
    this.model = this.models[0];
    this.view = EMPTY_VIEW;
    /** @type {GraphNode | undefined} the selected node */
    this.node = undefined;
    /** @type {NodeLocation | undefined} the location of the selected node */
    this.nodeLocation = undefined;
    /** @type {number | undefined} in a trace, the index of the selected node history */
    this.historyIndex = undefined;
    /** @type {Repeats} the selected repeat of each collapsed block */
    this.repeats = new Map();
    this.notice = "";
    this.hasNavigated = false; // since the page was opened
    this.hasPanned = false; // in the current view
    this.urlUpdateTimer = 0;
    this.viewport = new Viewport({
      onClick: (item, target) => this.handleClick(item, target),
      onAttach: (item, element) => decorateElement(this, item, element),
      onMove: () => this.handleMove(),
    });
    this.list = new ListPanel(this);
  }

  /** Show the target of the URL fragment, without changing the URL or the browser history. */
  restoreFromUrl() {
    const fragment = location.hash.slice(1);
    const { model, view, node, position, missing } = parseFragment(fragment, this.models);
    const first = fragment ? node : model.nodes.get(this.viewerData.initialNode ?? "");
    clearTimeout(this.urlUpdateTimer);
    this.notice = missing
      ? `The link points at the ${missing}, which this page does not have.`
      : "";
    this.hasNavigated ||= Boolean(fragment);
    this.showTarget({ model, node: first, view: view ?? model.data.views[0] });
    if (!fragment) document.body.classList.remove("details-active"); // show the summary first
    if (position) this.viewport.moveTo(position);
    this.hasPanned = Boolean(position);
  }

  /** Show `target` and update the URL. Only a change of pass or view adds a history entry. */
  navigateTo(/** @type {NavigationTarget & NavigationOptions} */ target) {
    const { model, view } = this;
    if (this.urlUpdateTimer) this.updateUrl(false);
    this.notice = "";
    this.hasNavigated = true;
    this.showTarget(
      target.model
        ? target
        : {
            ...this.findHistoryTarget(target.historyIndex ?? -1),
            historyIndex: target.historyIndex,
          },
    );
    this.updateUrl(model !== this.model || view !== this.view);
  }

  selectNode(/** @type {GraphNode | undefined} */ node) {
    this.navigateTo({ model: this.model, node });
  }

  /** Open `view`, keeping the selection if `view` contains it. */
  openView(/** @type {ViewData} */ view) {
    const { model, node } = this;
    this.navigateTo({ model, view, node: node && model.locateInView(view, node) && node });
  }

  /** Open the module of `box`; among several repeats, the first that the summary refers to. */
  enterModule(/** @type {Item} */ box) {
    const { model, view } = this;
    const modules = model.modules.getBoxViews(box);
    const isInside = (/** @type {string} */ id) =>
      modules.some((module) => module === model.modules.findChildView(view, id));
    const targetIds = this.getModelEntries().flatMap(({ navigationTargets }) => navigationTargets);
    const first = targetIds.find(isInside) ?? "";
    this.navigateTo({ model, view: model.modules.findChildView(view, first) ?? modules[0] });
    const node = model.nodes.get(first);
    const nodeBox = node && model.findContainingBox(this.view, node);
    if (nodeBox) this.viewport.revealItem(nodeBox);
  }

  /** Switch to `module` of another repeat, keeping the corresponding selection and position. */
  switchRepeat(/** @type {ViewData} */ module) {
    const { model, view, node } = this;
    const position = this.viewport.getPosition();
    this.navigateTo({
      model,
      view: module,
      node: node && model.findCorrespondingNode(module, view, node),
      preserveScroll: true,
    });
    if (module.items === view.items) this.viewport.moveTo(position);
  }

  /** Open the parent view of a module, or select the parent node of a body. */
  openParentView() {
    const { model } = this;
    const parentView = model.modules.getViewPath(this.view).at(-2);
    if (parentView) return this.navigateTo({ model, view: parentView });
    const node = model.nodes.get(this.view.parentId ?? "");
    if (!node) return;
    const view = model.detailViews.find(
      (other) => other.bodies !== "open" && model.locateInView(other, node),
    );
    this.navigateTo({ model, view, node });
  }

  showTarget(
    /** @type {NavigationTarget & NavigationOptions} */ {
      model = this.model,
      node,
      historyIndex,
      view,
      preferredHost,
      preserveScroll,
    },
  ) {
    const preferred =
      view ?? (model === this.model ? this.view : model.data.views[0]) ?? EMPTY_VIEW;
    const previousView = this.view;
    this.nodeLocation =
      node && model.locateNode(node, preferred, preferredHost ?? this.nodeLocation?.host);
    this.model = model;
    this.node = node;
    this.historyIndex = historyIndex ?? (node && model.data.histories?.[node.id]);
    this.view = this.nodeLocation?.view ?? preferred;
    if (this.view !== previousView) this.repeats.clear();
    for (const [block, repeat] of this.nodeLocation?.repeats ?? []) this.repeats.set(block, repeat);
    this.showPanels(Boolean(preserveScroll)); // first, because the panels determine the viewport size
    if (this.view !== previousView) {
      this.hasPanned = false;
      this.viewport.minimap.flags = this.computeFlags();
      this.viewport.showView(this.view);
    }
    const isParentView = previousView.parent === this.view.key;
    const focusedItem =
      this.nodeLocation?.nodeBox ??
      (isParentView ? model.modules.boxes.get(previousView) : undefined);
    if (focusedItem) this.viewport.revealItem(focusedItem);
    this.viewport.redraw();
  }

  showPanels(/** @type {boolean} */ preserveScroll) {
    const children = renderDetails(this);
    getElement("panel").hidden = !children.length;
    document.body.classList.toggle("details-active", children.length > 0);
    replaceContent(getElement("details"), children);
    if (!preserveScroll) getElement("details").scrollTop = 0;
    replaceContent(getElement("caption"), renderCaption(this));
    this.list.syncWithViewer();
  }

  updateUrl(/** @type {boolean} */ addsHistoryEntry) {
    clearTimeout(this.urlUpdateTimer);
    this.urlUpdateTimer = 0;
    const url = `${location.href.split("#")[0]}#${formatFragment(this)}`;
    if (addsHistoryEntry) history.pushState(null, "", url);
    else history.replaceState(null, "", url);
  }

  /** Return the first pass with an event of a history, or else any pass that has its node. */
  findHistoryTarget(/** @type {number} */ historyIndex) {
    const first = this.viewerData.histories?.[historyIndex].events.find(
      (event) => event.model !== null,
    );
    const models = first ? [this.models[first.model ?? 0]] : [this.model, ...this.models];
    const model =
      models.find((other) => other.findNodeByHistory(first?.historyIndex ?? historyIndex)) ??
      this.model;
    return { model, node: model.findNodeByHistory(first?.historyIndex ?? historyIndex) };
  }

  isAtTarget(/** @type {NavigationTarget} */ { model, node, historyIndex }) {
    return model ? model === this.model && node === this.node : historyIndex === this.historyIndex;
  }

  getViewIndex() {
    return this.model.getViewIndex(this.view);
  }

  /** Return the node that `drawnId` represents in the selected repeats. */
  resolveNode(/** @type {string | null} */ drawnId) {
    return this.model.nodes.get(this.getViewIndex().resolveDrawnId(drawnId ?? "", this.repeats));
  }

  /** Return the summary entries about a node, starting with those that navigate to it. */
  findNodeEntries(/** @type {GraphNode} */ { id }) {
    const modelEntries = this.getModelEntries();
    const targetingEntries = modelEntries.filter(({ navigationTargets }) =>
      navigationTargets.includes(id),
    );
    return [
      ...new Set([
        ...targetingEntries,
        ...modelEntries.filter(({ relatedNodes }) => relatedNodes.includes(id)),
      ]),
    ];
  }

  getModelEntries() {
    const index = this.models.indexOf(this.model);
    return this.viewerData.summary.filter((entry) => entry.model === index);
  }

  /** @returns {Flag[]} the boxes that the red and yellow summary entries refer to */
  computeFlags() {
    const { model, view } = this;
    return this.getModelEntries().flatMap(({ spans, navigationTargets }) => {
      const levels = /** @type {const} */ (["red", "yellow"]);
      const level = levels.find((color) => spans.some(({ style }) => style.includes(color)));
      if (!level) return [];
      return navigationTargets.flatMap((id) => {
        const node = model.nodes.get(id);
        const nodeBox = node && model.findContainingBox(view, node);
        return nodeBox ? [{ nodeBox, level }] : [];
      });
    });
  }

  handleClick(/** @type {Item | undefined} */ item, /** @type {Element} */ target) {
    const connector = target.closest("a")?.getAttribute("href");
    if (item?.moduleViews) return this.enterModule(item);
    if (this.view.isOverview && item?.kind !== "card") return this.selectNode(undefined);
    if (connector) return this.selectNode(this.model.nodes.get(connector.slice(1)));
    if (item?.kind === "card") return this.selectNode(this.resolveNode(item.node));
    if (item?.kind === "link") return this.selectNode(this.getOtherEndpoint(item));
    const parentId = item?.cluster?.closed ? this.resolveNode(item.node)?.id : undefined;
    const isBody = (/** @type {ViewData} */ view) =>
      view.parentId === parentId && view.body === item?.cluster?.body;
    const body = parentId && this.model.data.views.findLast(isBody);
    return body ? this.openView(body) : this.selectNode(undefined);
  }

  /** Return the endpoint of `edge` that is not drawn, or else its source node. */
  getOtherEndpoint(/** @type {Item} */ edge) {
    return edge.hiddenNode
      ? this.resolveNode(edge.hiddenNode)
      : this.model.nodes.get(this.getViewIndex().resolveEndpoints(edge, this.repeats).source);
  }

  handleMove() {
    this.hasPanned = true;
    clearTimeout(this.urlUpdateTimer);
    this.urlUpdateTimer = setTimeout(() => this.updateUrl(false), URL_UPDATE_DELAY_MS);
  }
}

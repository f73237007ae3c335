/**
 * The panel that lists the summary or the search results, and navigation through either.
 *
 * @import { Entry, GraphNode } from "./data.js"
 * @import { Model } from "./model.js"
 * @import { Result } from "./search.js"
 * @import { Viewer } from "./viewer.js"
 *
 * @typedef {{model?: Model, node?: GraphNode, historyIndex?: number}} NavigationTarget
 */
import { createButton, createElement, getElement, PagedList, renderEntry } from "./dom.js";
import { Search } from "./search.js";

/** The position of Next and Previous in a list of targets. Selecting other nodes keeps it. */
class NavigationCursor {
  /**
   * @param {NavigationTarget[]} targets
   * @param {string} noun
   * @param {(index: number) => HTMLElement} getRow
   */
  constructor(targets, noun, getRow) {
    this.targets = targets;
    this.noun = noun;
    this.getRow = getRow;
    this.index = 0;
    this.isBeforeTarget = true; // the target at `index` has not been visited yet
  }

  jumpTo(/** @type {number} */ index) {
    this.index = index;
    this.isBeforeTarget = false;
  }

  moveBy(/** @type {number} */ delta) {
    const steps = this.isBeforeTarget && delta > 0 ? delta - 1 : delta;
    this.jumpTo((this.index + steps + this.targets.length) % this.targets.length);
    return this.targets[this.index];
  }

  /** Move to the viewer's target, or else to the start of its pass. Return whether it is at one. */
  syncWithViewer(/** @type {Viewer} */ viewer) {
    const current = this.targets.at(this.index);
    const index =
      current && viewer.isAtTarget(current)
        ? this.index
        : this.targets.findIndex((target) => viewer.isAtTarget(target));
    const first = this.targets.findIndex(({ model }) => model === viewer.model);
    if (index >= 0) this.jumpTo(index);
    else if (first >= 0 && current?.model && current.model !== viewer.model) {
      this.index = first;
      this.isBeforeTarget = true;
    }
    return index >= 0;
  }
}

export class ListPanel {
  constructor(/** @type {Viewer} */ viewer) {
    this.viewer = viewer;
    this.search = new Search(viewer.viewerData, viewer.models);
    /** @type {Map<Entry, HTMLElement>} */
    this.rows = new Map();
    this.summaryCursor = this.showSummary();
    this.cursor = this.summaryCursor;
  }

  showSummary() {
    /** @type {(NavigationTarget & {entry: Entry})[]} */
    const targets = [];
    for (const entry of this.viewer.viewerData.summary) {
      const entryTargets = this.getTargets(entry);
      const first = targets.length;
      // A pass title is a link, but Next and Previous visit it only if the pass has no view.
      const cursorTargets = entryTargets.filter(
        ({ model, node }) => node || (!model.data.views.length && !entry.indented),
      );
      targets.push(...cursorTargets.map((target) => ({ ...target, entry })));
      const onClick = () => {
        if (cursorTargets.length) this.summaryCursor.jumpTo(first);
        this.viewer.navigateTo(entryTargets[0]);
      };
      const row = renderEntry(entry, entryTargets.length ? onClick : undefined);
      this.rows.set(entry, getElement("summary").appendChild(row));
    }
    const getRow = (/** @type {number} */ index) =>
      /** @type {HTMLElement} */ (this.rows.get(targets[index].entry));
    return new NavigationCursor(targets, this.viewer.viewerData.targetNoun, getRow);
  }

  /** @returns {{model: Model, node?: GraphNode}[]} */
  getTargets(/** @type {Entry} */ entry) {
    if (entry.model === null) return [];
    const model = this.viewer.models[entry.model];
    const targets = entry.navigationTargets.map((id) => ({
      model,
      node: model.nodes.get(id),
    }));
    return targets.length || !model.data.step ? targets : [{ model }];
  }

  /** List the results for `query`, or the summary if `query` is empty. */
  showResults(/** @type {string} */ query) {
    const isSearch = Boolean(query.trim());
    getElement("summary").hidden = isSearch;
    getElement("results").hidden = !isSearch;
    this.cursor = this.summaryCursor;
    if (isSearch) {
      const results = this.search.findResults(query);
      const list = new PagedList(results, (result, index) => this.renderResultRow(result, index));
      getElement("results").replaceChildren(list.element);
      getElement("results").scrollTop = 0;
      this.cursor = new NavigationCursor(results, "found", (index) => list.getRowAt(index));
    }
    this.updateStatus(false);
  }

  renderResultRow(/** @type {Result} */ result, /** @type {number} */ index) {
    const onClick = () => {
      this.cursor.jumpTo(index);
      this.viewer.navigateTo(result);
    };
    return createButton(
      [result.title, createElement("small", [result.subtitle])],
      onClick,
      "entry",
    );
  }

  moveBy(/** @type {number} */ delta) {
    if (this.cursor.targets.length) this.viewer.navigateTo(this.cursor.moveBy(delta));
  }

  /** Update the cursor and the highlighted row from the viewer's selection. */
  syncWithViewer() {
    this.updateStatus(this.cursor.syncWithViewer(this.viewer));
  }

  updateStatus(/** @type {boolean} */ isAtTarget) {
    const { targets, noun, index, getRow } = this.cursor;
    const hasCursor = targets.length > 0 || this.cursor !== this.summaryCursor;
    const label = targets.length === 1 ? noun.replace(/s$/, "") : noun;
    const position = isAtTarget ? `${index + 1} of ` : "";
    getElement("count").textContent = hasCursor
      ? `${position}${targets.length} ${label}`
      : "Summary";
    getElement("previous").hidden = getElement("next").hidden = !targets.length;
    getElement("list").querySelector(".current")?.classList.remove("current");
    const row = isAtTarget ? getRow(index) : this.findSelectionRow();
    row?.classList.add("current");
    if (this.viewer.hasNavigated) row?.scrollIntoView({ block: "nearest" });
  }

  /** Return the first row about the selected node, or else the title row of the pass. */
  findSelectionRow() {
    const { viewerData, models, model, node } = this.viewer;
    const title = viewerData.summary.find((entry) => entry.model === models.indexOf(model));
    const entry = (node && this.viewer.findNodeEntries(node)[0]) ?? (model.data.step && title);
    return this.cursor === this.summaryCursor && entry ? this.rows.get(entry) : undefined;
  }
}

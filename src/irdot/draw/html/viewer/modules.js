/**
 * The tree of module views: the view that contains each node, and the box that opens each view.
 *
 * @import { Item, ViewData } from "./data.js"
 */

export class ModuleTree {
  constructor(/** @type {ViewData[]} */ views) {
    this.viewsByKey = new Map(views.map((view) => [view.key, view]));
    /** @type {Map<string, ViewData>} the first module view that draws a node, by node id */
    this.viewsByNode = new Map();
    /** @type {Map<ViewData, Item>} the box that opens each module */
    this.boxes = new Map();
    for (const view of views.filter(isModuleView)) {
      for (const id of view.includedNodes ?? [])
        if (!this.viewsByNode.has(id)) this.viewsByNode.set(id, view);
      for (const box of view.isOverview ? view.items : []) {
        for (const moduleView of this.getBoxViews(box))
          if (!this.boxes.has(moduleView)) this.boxes.set(moduleView, box);
      }
    }
  }

  /** Return the module views that `box` represents, one for each repeat. */
  getBoxViews(/** @type {Item | undefined} */ box) {
    return (box?.moduleViews ?? []).flatMap((key) => this.viewsByKey.get(key) ?? []);
  }

  /** @returns {ViewData[]} the views from the top-level overview down to `view` */
  getViewPath(/** @type {ViewData | undefined} */ view) {
    if (!view) return [];
    return [
      ...(view.parent === undefined ? [] : this.getViewPath(this.viewsByKey.get(view.parent))),
      view,
    ];
  }

  /** Return the child view of `overview` that contains node `id`. */
  findChildView(/** @type {ViewData} */ overview, /** @type {string} */ id) {
    return this.getViewPath(this.viewsByNode.get(id)).find(({ parent }) => parent === overview.key);
  }
}

/** Return whether `view` is the top-level overview or one of its descendants. */
export function isModuleView(/** @type {ViewData} */ view) {
  return Boolean(view.isOverview) || view.parent !== undefined;
}

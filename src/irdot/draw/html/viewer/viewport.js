/**
 * Panning and zooming. Only visible items are in the DOM, so large graphs stay responsive.
 *
 * @import { Item, ViewData } from "./data.js"
 *
 * @typedef {object} ViewportListener
 * @property {(item: Item | undefined, target: Element) => void} onClick
 * @property {(item: Item, element: Element) => void} onAttach
 * @property {() => void} onMove called after the user pans or zooms
 */
import { getElement } from "./dom.js";
import { Minimap, paintBoxes } from "./minimap.js";

const MAX_SCALE = 3;
const READABLE_SCALE = 0.7;
const OVERVIEW_SCALE = 0.62; // titles stay legible, and fitting the whole overview matters more
const LEGIBLE_SCALE = 0.5; // at or below this scale, text is hard to read
const MIN_REVEAL_SCALE = 0.9; // after moving to an item
const MAX_INITIAL_SCALE = 1.1;
const MAX_FITTED_SCALE = 1.5;
const MAX_ELEMENTS = 1200; // with more, text is illegible, so plain boxes are painted on a canvas
const DRAG_THRESHOLD_PIXELS = 4;
const WHEEL_LINE_PIXELS = 20; // for wheel events whose delta is in lines
const MAX_WHEEL_PIXELS = 40; // the limit for one zoom event
const ZOOM_DOUBLING_PIXELS = 100; // the wheel delta that doubles the scale
const LAYER_INDEXES = { frame: 0, link: 1, card: 2 };

/** @type {ViewData} */
export const EMPTY_VIEW = {
  key: "",
  title: "",
  width: 1,
  height: 1,
  items: [],
  remarks: [],
  legend: [],
  includedNodes: [],
};

export class Viewport {
  constructor(/** @type {ViewportListener} */ listener) {
    this.listener = listener;
    this.container = getElement("viewport");
    this.boxCanvas = /** @type {HTMLCanvasElement} */ (getElement("boxes"));
    this.minimap = new Minimap();
    this.view = EMPTY_VIEW;
    /** @type {Map<Item, Element>} */
    this.attachedElements = new Map();
    this.x = this.y = 0; // the view coordinates of the top left corner
    this.paintRequestId = 0;
    this.scale = 1;
    this.dragDistance = 0; // in pixels since pointerdown; distinguishes a drag from a click
    this.listenToPointers();
    this.listenToClicks();
    this.listenToWheel();
    new ResizeObserver(() => {
      this.minimap.invalidateThumbnail();
      this.schedulePaint();
    }).observe(this.container);
  }

  /** Fit `view` into the viewport if it stays legible, or else show its first node. */
  showView(/** @type {ViewData} */ view) {
    this.view = view;
    this.minimap.invalidateThumbnail();
    this.redraw();
    const availableWidth = this.container.clientWidth - this.minimap.getWidth();
    const fitWidthScale = availableWidth / view.width;
    const fitScale = Math.min(fitWidthScale, this.container.clientHeight / view.height);
    const minScale = view.isOverview ? OVERVIEW_SCALE : READABLE_SCALE;
    const preferredScale = view.isOverview || fitScale >= minScale ? fitScale : fitWidthScale;
    this.scale = clamp(preferredScale, minScale, MAX_INITIAL_SCALE);
    const nodeBoxes = view.items.filter((item) => item.kind === "card");
    let centerX = view.width / 2;
    if (view.width * this.scale > availableWidth + 1 && nodeBoxes.length) {
      const first = nodeBoxes.reduce((a, b) => (b.y < a.y ? b : a));
      centerX = first.x + first.width / 2;
    }
    this.x = centerX - availableWidth / 2 / this.scale;
    this.y = 0;
  }

  /** Return the view coordinates of the viewport's center, and the scale. */
  getPosition() {
    const { left, top, right, bottom } = this.getVisibleBounds();
    return { x: (left + right) / 2, y: (top + bottom) / 2, scale: this.scale };
  }

  moveTo(/** @type {{x: number, y: number, scale: number}} */ { x, y, scale }) {
    this.scale = this.clampScale(scale);
    this.centerOn(x, y);
  }

  clampScale(/** @type {number} */ scale) {
    return clamp(scale, Math.min(LEGIBLE_SCALE, this.computeFitScale()), MAX_SCALE);
  }

  redraw() {
    for (const element of this.attachedElements.values()) element.remove();
    this.attachedElements.clear();
    this.schedulePaint();
  }

  /** Pan and zoom, if necessary, so that an item is visible and legible. */
  revealItem(/** @type {Item} */ { x, y, width, height }) {
    const { left, top, right, bottom } = this.getVisibleBounds();
    const minimapLeft = right - this.minimap.getWidth() / this.scale;
    const isInView = x > left && y > top && x + width < minimapLeft && y + height < bottom;
    if (isInView && this.scale > LEGIBLE_SCALE) return;
    this.scale = Math.max(this.scale, MIN_REVEAL_SCALE);
    this.centerOn(x + width / 2, y + height / 2);
  }

  centerOn(/** @type {number} */ x, /** @type {number} */ y) {
    this.x = x - this.container.clientWidth / 2 / this.scale;
    this.y = y - this.container.clientHeight / 2 / this.scale;
    this.schedulePaint();
  }

  pan(/** @type {number} */ dx, /** @type {number} */ dy) {
    this.x += dx / this.scale;
    this.y += dy / this.scale;
    this.schedulePaint();
    this.listener.onMove();
  }

  /** Zoom by `factor` about the viewport point (`x`, `y`). */
  zoom(
    /** @type {number} */ factor,
    x = this.container.clientWidth / 2,
    y = this.container.clientHeight / 2,
  ) {
    this.pan(x, y);
    this.scale = this.clampScale(this.scale * factor);
    this.pan(-x, -y);
  }

  computeFitScale() {
    return Math.min(
      this.container.clientWidth / this.view.width,
      this.container.clientHeight / this.view.height,
      MAX_FITTED_SCALE,
    );
  }

  fit() {
    this.scale = this.computeFitScale();
    this.centerOn(this.view.width / 2, this.view.height / 2);
    this.listener.onMove();
  }

  /** Return the visible region in view coordinates. */
  getVisibleBounds() {
    const { clientWidth, clientHeight } = this.container;
    return {
      left: this.x,
      top: this.y,
      right: this.x + clientWidth / this.scale,
      bottom: this.y + clientHeight / this.scale,
    };
  }

  schedulePaint() {
    this.paintRequestId ||= requestAnimationFrame(() => {
      this.paintRequestId = 0;
      this.paint();
    });
  }

  paint() {
    const width = this.container.clientWidth / this.scale;
    const height = this.container.clientHeight / this.scale;
    // Limit panning, so that the view always extends a tenth of the way into the viewport.
    this.x = clamp(this.x, -0.9 * width, this.view.width - 0.1 * width);
    this.y = clamp(this.y, -0.9 * height, this.view.height - 0.1 * height);
    const { left, top, right, bottom } = this.getVisibleBounds();
    const margin = 40;
    const visible = this.view.items.filter(
      ({ x, y, width, height }) =>
        x < right + margin &&
        y < bottom + margin &&
        x + width > left - margin &&
        y + height > top - margin,
    );
    const isDetailed = visible.length <= MAX_ELEMENTS || this.scale > LEGIBLE_SCALE;
    this.attachItems(isDetailed ? visible : []);
    getElement("world").setAttribute(
      "transform",
      `scale(${this.scale}) translate(${-left} ${-top})`,
    );
    this.boxCanvas.width = isDetailed ? 1 : this.container.clientWidth;
    this.boxCanvas.height = isDetailed ? 1 : this.container.clientHeight;
    if (!isDetailed) paintBoxes(this.boxCanvas, visible, left, top, this.scale, this.scale);
    this.minimap.paint(this.view, this.getVisibleBounds());
  }

  attachItems(/** @type {Item[]} */ items) {
    const visibleItems = new Set(items);
    for (const [item, element] of this.attachedElements) {
      if (!visibleItems.has(item)) {
        element.remove();
        this.attachedElements.delete(item);
      }
    }
    for (const item of items) {
      if (this.attachedElements.has(item)) continue;
      const layer = getElement("world").children[LAYER_INDEXES[item.kind]];
      layer.insertAdjacentHTML("beforeend", item.markup); // markup from svg_writer.py, which escapes all text
      const element = /** @type {Element} */ (layer.lastElementChild);
      this.attachedElements.set(item, element);
      this.listener.onAttach(item, element);
    }
  }

  zoomAt(/** @type {number} */ factor, /** @type {MouseEvent} */ event) {
    const corner = this.container.getBoundingClientRect();
    this.zoom(factor, event.clientX - corner.left, event.clientY - corner.top);
  }

  /** Center the viewport on the minimap point under the pointer. */
  jumpToMinimapPoint(/** @type {PointerEvent} */ event) {
    const box = this.minimap.canvas.getBoundingClientRect();
    const fractionX = (event.clientX - box.left) / box.width;
    const fractionY = (event.clientY - box.top) / box.height;
    this.centerOn(fractionX * this.view.width, fractionY * this.view.height);
    this.listener.onMove();
  }

  listenToPointers() {
    /** @type {Map<number, PointerEvent>} */
    const pointers = new Map();
    this.container.addEventListener("pointerdown", (event) => {
      if (event.button) return;
      pointers.set(event.pointerId, event);
      this.dragDistance = 0;
      if (event.target === this.minimap.canvas) {
        this.minimap.canvas.setPointerCapture(event.pointerId);
        this.jumpToMinimapPoint(event);
      }
    });
    addEventListener("pointermove", (event) => {
      const previousEvent = pointers.get(event.pointerId);
      if (!previousEvent) return;
      pointers.set(event.pointerId, event);
      const other = [...pointers.values()].find((pointer) => pointer !== event);
      this.dragDistance += computeDistance(previousEvent, event);
      if (this.minimap.canvas.hasPointerCapture(event.pointerId)) this.jumpToMinimapPoint(event);
      else if (other)
        this.zoomAt(
          computeDistance(event, other) / (computeDistance(previousEvent, other) || 1),
          other,
        );
      else this.pan(previousEvent.clientX - event.clientX, previousEvent.clientY - event.clientY);
    });
    for (const type of /** @type {const} */ (["pointerup", "pointercancel"])) {
      addEventListener(type, (event) => pointers.delete(event.pointerId));
    }
  }

  listenToClicks() {
    this.container.addEventListener("click", (event) => {
      event.preventDefault();
      const target = /** @type {Element} */ (event.target);
      if (this.dragDistance > DRAG_THRESHOLD_PIXELS || target === this.minimap.canvas) return;
      const item = [...this.attachedElements.keys()].find((item) =>
        this.attachedElements.get(item)?.contains(target),
      );
      this.listener.onClick(item, target);
    });
  }

  /** Pan on scroll, and zoom on Ctrl+scroll, which is also how a trackpad reports a pinch. */
  listenToWheel() {
    this.container.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const unit = event.deltaMode ? WHEEL_LINE_PIXELS : 1;
        if (event.ctrlKey || event.metaKey) {
          const pixels = clamp(event.deltaY * unit, -MAX_WHEEL_PIXELS, MAX_WHEEL_PIXELS);
          this.zoomAt(2 ** (-pixels / ZOOM_DOUBLING_PIXELS), event);
        } else {
          this.pan(event.deltaX * unit, event.deltaY * unit);
        }
      },
      { passive: false },
    );
  }
}

function clamp(/** @type {number} */ value, /** @type {number} */ min, /** @type {number} */ max) {
  return Math.max(min, Math.min(value, max));
}

function computeDistance(/** @type {MouseEvent} */ a, /** @type {MouseEvent} */ b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
}

/**
 * A thumbnail of the current view, with the visible region and the positions of findings.
 *
 * @import { Item, ViewData } from "./data.js"
 * @typedef {{left: number, top: number, right: number, bottom: number}} Bounds
 * @typedef {{nodeBox: Item, level: "red" | "yellow"}} Flag
 */
import { getElement } from "./dom.js";

const MINIMAP_WIDTH = 110;
const MINIMAP_MAX_WIDTH_FRACTION = 0.12; // of the viewport's width
const MINIMAP_MARGIN = 11;
const MINIMAP_MIN_HEIGHT = 40;
const PALE_NODE_COLOR = "#e9ebef"; // PALE of colors.py, too faint for a box without a border
const PALE_BOX_COLOR = "#b4bbc6";
const CLUSTER_COLOR = "#56b4e930";
const FLAG_COLORS = { red: "#d1151f", yellow: "#e69f00" };
const FLAG_HEIGHT = 3;

export class Minimap {
  constructor() {
    this.canvas = /** @type {HTMLCanvasElement} */ (getElement("minimap"));
    /** @type {ImageData | undefined} */
    this.thumbnail = undefined;
    /** @type {Flag[]} */
    this.flags = [];
  }

  /** Discard the thumbnail after a change of the view, the flags or the viewport size. */
  invalidateThumbnail() {
    this.thumbnail = undefined;
  }

  /** Return the width of the minimap in pixels. */
  getWidth() {
    return Math.min(
      MINIMAP_WIDTH,
      Math.ceil(MINIMAP_MAX_WIDTH_FRACTION * getElement("viewport").clientWidth) + 1,
    );
  }

  paint(/** @type {ViewData} */ view, /** @type {Bounds} */ { left, top, right, bottom }) {
    const { canvas } = this;
    canvas.hidden = !view.items.length;
    const context = /** @type {CanvasRenderingContext2D} */ (
      canvas.getContext("2d", { willReadFrequently: true })
    );
    if (!this.thumbnail) {
      canvas.width = this.getWidth();
      const proportionalHeight = (canvas.width * view.height) / view.width;
      const maxHeight = getElement("viewport").clientHeight - 2 * MINIMAP_MARGIN;
      canvas.height = Math.max(MINIMAP_MIN_HEIGHT, Math.min(proportionalHeight, maxHeight));
    }
    const [scaleX, scaleY] = [canvas.width / view.width, canvas.height / view.height];
    if (!this.thumbnail) {
      paintBoxes(canvas, view.items, 0, 0, scaleX, scaleY);
      for (const level of /** @type {const} */ (["yellow", "red"])) {
        context.fillStyle = FLAG_COLORS[level];
        for (const { nodeBox } of this.flags.filter((flag) => flag.level === level)) {
          const centerY = Math.round((nodeBox.y + nodeBox.height / 2) * scaleY);
          context.fillRect(0, centerY - 1, canvas.width, FLAG_HEIGHT);
        }
      }
      this.thumbnail = context.getImageData(0, 0, canvas.width, canvas.height);
    }
    context.putImageData(this.thumbnail, 0, 0);
    context.strokeStyle = "#7b8594";
    context.lineWidth = 2;
    context.strokeRect(
      left * scaleX,
      top * scaleY,
      (right - left) * scaleX,
      (bottom - top) * scaleY,
    );
  }
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {Item[]} items
 * @param {number} left
 * @param {number} top
 * @param {number} scaleX
 * @param {number} scaleY
 */
export function paintBoxes(canvas, items, left, top, scaleX, scaleY) {
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  for (const { kind, x, y, width, height, color } of items) {
    if (kind === "link") continue;
    context.fillStyle =
      kind === "card" ? color.replace(PALE_NODE_COLOR, PALE_BOX_COLOR) : CLUSTER_COLOR;
    context.fillRect(
      (x - left) * scaleX,
      (y - top) * scaleY,
      Math.max(1, width * scaleX),
      Math.max(1, height * scaleY),
    );
  }
}

/**
 * DOM helpers. All strings from a model are inserted as text nodes, never as markup.
 *
 * @import { Entry } from "./data.js"
 * @typedef {Node | string} Child
 */

const PAGE_ROW_COUNT = 100;

export function getElement(/** @type {string} */ id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

export function createElement(
  /** @type {string} */ tag,
  /** @type {Child[]} */ children = [],
  className = "",
) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

export function createButton(
  /** @type {Child[]} */ children,
  /** @type {() => void} */ onClick,
  className = "",
) {
  const element = createElement("button", children, className);
  element.addEventListener("click", onClick);
  return element;
}

/** Create Previous and Next buttons, followed by `text`. */
export function createStepper(
  /** @type {string} */ text,
  /** @type {(delta: number) => void} */ onStep,
) {
  return createElement(
    "div",
    [createButton(["Previous"], () => onStep(-1)), createButton(["Next"], () => onStep(1)), text],
    "stepper",
  );
}

export function createSwatch(/** @type {string} */ color) {
  const element = createElement("span", [], "swatch");
  element.style.background = color;
  return element;
}

/**
 * Render one line of the text report.
 *
 * @param {Entry} entry
 * @param {() => void} [onClick] if given, the entry is a button
 */
export function renderEntry(entry, onClick) {
  const spans = entry.spans.map(({ text, style }) => createElement("span", [text], style));
  const children = entry.color ? [createSwatch(entry.color), ...spans] : spans;
  const className = entry.indented ? "entry indented" : "entry";
  return onClick
    ? createButton(children, onClick, className)
    : createElement("div", children, className);
}

/** Render a titled table, or nothing if `rows` is empty. A row's last cell spans the rest. */
export function renderSection(
  /** @type {string} */ title,
  /** @type {(Child | Child[])[][]} */ rows,
) {
  const columnCount = Math.max(...rows.map((row) => row.length));
  const rowElements = rows.map((row) => {
    const cells = row.map((cell) => createElement("td", [cell].flat()));
    cells.at(-1)?.setAttribute("colspan", String(columnCount - cells.length + 1));
    return createElement("tr", cells);
  });
  return rows.length ? [createElement("h3", [title]), createElement("table", rowElements)] : [];
}

/** Replace the children of `container`, keeping the focus on the button with the same index. */
export function replaceContent(
  /** @type {HTMLElement} */ container,
  /** @type {Child[]} */ children,
) {
  const getButtons = () => [...container.querySelectorAll("button")];
  const index = getButtons().findIndex((element) => element.matches(":focus"));
  container.replaceChildren(...children);
  if (index >= 0) (getButtons()[index] ?? getButtons()[0])?.focus({ preventScroll: true });
}

/**
 * A list that renders `PAGE_ROW_COUNT` rows at a time, with a button that shows more.
 *
 * @template T
 */
export class PagedList {
  constructor(
    /** @type {T[]} */ records,
    /** @type {(record: T, index: number) => HTMLElement} */ renderRow,
  ) {
    this.records = records;
    this.renderRow = renderRow;
    /** @type {HTMLElement[]} */
    this.rows = [];
    this.moreButton = createButton([], () => this.showNextPage(), "link more");
    this.element = createElement("div", [this.moreButton]);
    this.getRowAt(0);
  }

  /** Return the row at `index`, rendering all pages up to it. */
  getRowAt(/** @type {number} */ index) {
    const end = Math.min(
      this.records.length,
      (Math.floor(index / PAGE_ROW_COUNT) + 1) * PAGE_ROW_COUNT,
    );
    while (this.rows.length < end) {
      const row = this.renderRow(this.records[this.rows.length], this.rows.length);
      this.rows.push(row);
      this.moreButton.before(row);
    }
    this.moreButton.hidden = this.rows.length === this.records.length;
    this.moreButton.textContent = this.moreButton.hidden
      ? ""
      : `${this.rows.length} of ${this.records.length} are listed; show more`;
    return this.rows[index];
  }

  showNextPage() {
    const row = this.getRowAt(this.rows.length);
    (row.querySelector("button") ?? row).focus();
  }
}

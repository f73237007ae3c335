/** The entry point: creates the viewer and binds the buttons and keys. */
import { unpackViewerData } from "./data.js";
import { getElement } from "./dom.js";
import { Viewer } from "./viewer.js";

const PAN_PIXELS = 80;
const ZOOM_FACTOR = 1.25;

const viewer = new Viewer(await unpackViewerData(getElement("data").textContent ?? ""));
const searchInput = /** @type {HTMLInputElement} */ (getElement("search"));

function toggleTheme() {
  document.documentElement.classList.toggle("dark");
}

function showList() {
  getElement("list").hidden = false;
  document.body.classList.remove("details-active");
}

function toggleList() {
  if (getElement("list").checkVisibility()) getElement("list").hidden = true;
  else showList();
}

/** Toggle the list panel or, if it shows search results, clear the search. */
function toggleSummary() {
  if (!searchInput.value) return toggleList();
  searchInput.value = "";
  showList();
  viewer.list.showResults("");
}

/** @returns {Record<string, () => void>} */
function getPageKeyBindings() {
  const { viewport, list } = viewer;
  const pagePixels = 0.85 * getElement("viewport").clientHeight;
  return {
    ArrowLeft: () => viewport.pan(-PAN_PIXELS, 0),
    ArrowRight: () => viewport.pan(PAN_PIXELS, 0),
    ArrowUp: () => viewport.pan(0, -PAN_PIXELS),
    ArrowDown: () => viewport.pan(0, PAN_PIXELS),
    PageUp: () => viewport.pan(0, -pagePixels),
    PageDown: () => viewport.pan(0, pagePixels),
    Home: () => viewport.showView(viewport.view),
    Escape: () =>
      getElement("panel").hidden ? viewer.openParentView() : viewer.selectNode(undefined),
    "+": () => viewport.zoom(ZOOM_FACTOR),
    "=": () => viewport.zoom(ZOOM_FACTOR),
    "-": () => viewport.zoom(1 / ZOOM_FACTOR),
    0: () => viewport.fit(),
    "/": () => searchInput.select(),
    n: () => list.moveBy(1),
    p: () => list.moveBy(-1),
    s: toggleSummary,
    t: toggleTheme,
  };
}

function handleKey(/** @type {KeyboardEvent} */ event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  /** @type {Record<string, () => void>} */
  const searchKeyBindings = {
    Enter: () => viewer.list.moveBy(event.shiftKey ? -1 : 1),
    Escape: () => searchInput.blur(),
  };
  const actions = event.target === searchInput ? searchKeyBindings : getPageKeyBindings();
  if (event.key in actions) {
    event.preventDefault();
    actions[event.key]();
  }
}

/** Select the node that a bar or a label of the plot links to. */
function handlePlotClick(/** @type {MouseEvent} */ event) {
  event.preventDefault();
  const link = /** @type {Element} */ (event.target).closest("a")?.getAttribute("href");
  if (link) viewer.selectNode(viewer.model.nodes.get(link.slice(1)));
}

const clickHandlers = {
  "zoom-in": () => viewer.viewport.zoom(ZOOM_FACTOR),
  "zoom-out": () => viewer.viewport.zoom(1 / ZOOM_FACTOR),
  fit: () => viewer.viewport.fit(),
  theme: toggleTheme,
  "toggle-list": toggleSummary,
  "close-list": toggleList,
  "close-panel": () => viewer.selectNode(undefined),
  previous: () => viewer.list.moveBy(-1),
  next: () => viewer.list.moveBy(1),
  plot: handlePlotClick,
};
for (const [id, action] of Object.entries(clickHandlers))
  getElement(id).addEventListener("click", action);
searchInput.addEventListener("input", () => {
  showList();
  viewer.list.showResults(searchInput.value);
});
addEventListener("keydown", handleKey);
addEventListener("hashchange", () => viewer.restoreFromUrl());

if (matchMedia("(prefers-color-scheme: dark)").matches) toggleTheme();
getElement("title").textContent = document.title;
getElement("plot").hidden = !viewer.viewerData.plot;
getElement("plot").innerHTML = viewer.viewerData.plot ?? ""; // markup from error_plot.py, which escapes all text
viewer.restoreFromUrl();

/**
 * The caption bar above the viewport: the pass title, view buttons, remarks and legend.
 *
 * @import { ViewData } from "./data.js"
 * @import { Viewer } from "./viewer.js"
 */
import { createButton, createElement, createStepper, createSwatch, renderEntry } from "./dom.js";

export function renderCaption(/** @type {Viewer} */ viewer) {
  const { view, notice } = viewer;
  const { step, views } = viewer.model.data;
  const legend = createElement(
    "span",
    view.legend.map(({ text, color }) => createElement("span", [createSwatch(color), text])),
  );
  legend.id = "legend";
  const elements = [
    createElement("div", [notice], "entry red"),
    createElement("strong", [step?.title ?? ""]),
    createElement("span", renderViewButtons(viewer)),
    renderModuleStepper(viewer),
    renderBreadcrumb(viewer),
    createElement(
      "span",
      [views.length ? view.remarks.join("; ") : "There is nothing to draw."],
      "dim",
    ),
    legend,
    ...(step?.flags ?? []).map((flag) => renderEntry(flag)),
  ];
  return elements.filter((part) => part.textContent);
}

function renderViewButtons(/** @type {Viewer} */ viewer) {
  const { view, model } = viewer;
  if (view.parentId) return [createButton([`Close ${view.title}`], () => viewer.openParentView())];
  const topLevelViews = model.data.views.filter(
    (other) => !other.parentId && other.parent === undefined,
  );
  const [current] = model.modules.getViewPath(view);
  const bodies = current.bodies ?? model.detailViews.find((other) => other.bodies)?.bodies;
  const viewChoices = topLevelViews.filter(
    (other) => other.title && (other.bodies ?? bodies) === bodies,
  );
  const toggledView = topLevelViews.find(
    (other) => other.title === current.title && other.bodies !== current.bodies,
  );
  const createViewButton = (/** @type {ViewData} */ other, /** @type {string} */ text) =>
    createButton([text], () => viewer.openView(other), other === current ? "current" : "");
  return [
    ...viewChoices.map((view) => createViewButton(view, view.title)),
    ...(toggledView
      ? [createViewButton(toggledView, bodies === "open" ? "Close bodies" : "Open bodies")]
      : []),
  ];
}

/** Render Previous and Next buttons if the current module is one of several repeats. */
function renderModuleStepper(/** @type {Viewer} */ viewer) {
  const { modules } = viewer.model;
  const repeatViews = modules.getBoxViews(modules.boxes.get(viewer.view));
  const index = repeatViews.indexOf(viewer.view);
  const onStep = (/** @type {number} */ delta) =>
    viewer.switchRepeat(repeatViews[(index + delta + repeatViews.length) % repeatViews.length]);
  return repeatViews.length > 1
    ? createStepper(`${index + 1} of ${repeatViews.length}`, onStep)
    : createElement("span");
}

function renderBreadcrumb(/** @type {Viewer} */ viewer) {
  const { model } = viewer;
  const ancestors = model.modules.getViewPath(viewer.view).slice(0, -1);
  const links = ancestors.flatMap((view) => [
    createButton([view.title], () => viewer.navigateTo({ model, view }), "link"),
    " › ",
  ]);
  return createElement(
    "span",
    ancestors.length ? [...links, createElement("strong", [viewer.view.title])] : [],
    "breadcrumb",
  );
}

// The controls that list classes.
import { getElement } from "./drawing.js";

const MAX_QUICK_LABELS = 9;
const knownLabels = new Set();

/** Adds any new classes to the controls. A class keeps its key while the page is open. */
export function addLabels(labels, onRelabel) {
  for (const label of labels.filter((label) => !knownLabels.has(label))) {
    knownLabels.add(label);
    for (const id of ["class", "precision-class", "label-options"]) getElement(id).append(new Option(label, label));
    if (knownLabels.size > MAX_QUICK_LABELS) continue;
    const button = Object.assign(document.createElement("button"), { onclick: () => onRelabel(label) });
    button.dataset.key = knownLabels.size;
    button.append(`${label} `, Object.assign(document.createElement("kbd"), { textContent: knownLabels.size }));
    getElement("quick-labels").append(button);
  }
}

/** Asks for a class name. Resolves to an empty string if the user cancels. */
export function promptForLabel(initialLabel = "") {
  const dialog = getElement("label-dialog");
  const input = getElement("label-input");
  dialog.returnValue = "";
  input.value = initialLabel;
  dialog.showModal();
  input.select();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      input.blur();
      resolve(dialog.returnValue ? input.value.trim() : "");
    };
  });
}

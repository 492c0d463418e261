// Maps key presses to the choice buttons, on the voting page and on the practice page.

import { isZoomOpen } from "./zoom.js";

export const hasModifierKey = (event) => event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;

/**
 * Call `onShortcut(button, event)` for each keydown that matches a choice button's aria-keyshortcuts,
 * unless the key types a note, belongs to the zoom dialog or scrolls a long text.
 */
export function handleChoiceKeys(onShortcut) {
  addEventListener("keydown", (event) => {
    if (event.target.matches("textarea") || isZoomOpen()) return;
    const button = document.querySelector(`[name=choice][aria-keyshortcuts="${CSS.escape(event.key)}" i]`);
    if (!button || (button.id === "undo" ? event.altKey : hasModifierKey(event))) return; // allows Ctrl+Z
    if (button.id === "skip" && document.querySelector(".side.essay")) return;
    onShortcut(button, event);
  });
}

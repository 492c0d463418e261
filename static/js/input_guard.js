// Keeps accidental input from voting, on the voting page and on the practice page.
// Times come from `event.timeStamp`, because a busy device handles an event long after it occurred.

import { openZoom, wasZoomJustClosed } from "./zoom.js";

const DOUBLE_CLICK_MS = 350;
const DOUBLE_TAP_RADIUS_PX = 40;
const REACTION_TIME_MS = 700;
const MAX_INPUT_DELAY_MS = 250;
const SCROLL_ZONE_HEIGHT_PX = 44; // covers the ▼ at the bottom of a text that overflows
const SCROLL_FRACTION = 0.7;

const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
let drawnAt = -Infinity;
let paintedAt = -Infinity;
let replacedAt = -Infinity;
let previousClick = null;

/** Record that the pair on screen is being replaced without any action of the voter, who needs time to notice. */
export function recordReplacement() {
  replacedAt = performance.now();
}

/** Record that a pair or a question was drawn. */
export function recordDraw() {
  const isServerRendered = drawnAt === -Infinity;
  drawnAt = performance.now();
  if (isServerRendered) return;
  paintedAt = Infinity;
  requestAnimationFrame(() => (paintedAt = performance.now()));
}

/** Return whether `event` occurred before the current pair was drawn, or during a stall that delayed its paint. */
export function isStaleInput({ timeStamp }) {
  const now = performance.now();
  if (now < drawnAt) return false; // the clock was reset, as browser automation does
  const wasDelayed = now - timeStamp > MAX_INPUT_DELAY_MS;
  return timeStamp < Math.max(drawnAt, replacedAt + REACTION_TIME_MS) || (wasDelayed && timeStamp < paintedAt);
}

/** Return whether `event` repeats the previous click. The distance test covers browsers that do not count taps. */
function isRepeatedClick(event) {
  if (event.detail !== 1 || !previousClick || !matchMedia("(pointer: coarse)").matches) return event.detail > 1;
  const distance = Math.hypot(event.clientX - previousClick.clientX, event.clientY - previousClick.clientY);
  return distance < DOUBLE_TAP_RADIUS_PX && event.timeStamp - previousClick.timeStamp < DOUBLE_CLICK_MS;
}

function isAccidentalClick(event) {
  if (isStaleInput(event) || (event.detail && wasZoomJustClosed(event))) return true;
  return isRepeatedClick(event) && event.timeStamp - drawnAt < DOUBLE_CLICK_MS;
}

/** The zone stays active at the end of the text, so that one tap too many does not vote. */
function isInScrollZone(textBox, { clientY }) {
  const overflows = textBox.scrollHeight > textBox.clientHeight + 1;
  return overflows && clientY > textBox.getBoundingClientRect().bottom - SCROLL_ZONE_HEIGHT_PX;
}

/** Handle clicks on both cards. `chooseSide(side)` is called with the `.side` element whose text was clicked. */
export function handleCardClicks(chooseSide) {
  const blockAccidentalClick = (event) => {
    if (event.target.closest(".side, [name=choice], .top") && isAccidentalClick(event)) {
      event.preventDefault();
      event.stopPropagation();
    }
    previousClick = { clientX: event.clientX, clientY: event.clientY, timeStamp: event.timeStamp };
  };
  addEventListener("click", blockAccidentalClick, { capture: true });

  addEventListener("click", (event) => {
    const side = event.target.closest(".side");
    const textBox = event.target.closest(".side .card-text");
    if (event.target.closest("[data-zoom]")) {
      event.preventDefault();
      openZoom(side, event);
    }
    if (!textBox || event.target.closest("a, button, summary, input")) return;
    const isEssay = side.matches(".essay");
    if (!isEssay) event.preventDefault(); // the text's <label> would click the button
    if (!getSelection().isCollapsed) return;
    if (isInScrollZone(textBox, event)) {
      const behavior = reducedMotion.matches ? "instant" : "smooth";
      textBox.scrollBy({ top: SCROLL_FRACTION * textBox.clientHeight, behavior });
    } else if (!isEssay) {
      chooseSide(side);
    }
  });
}

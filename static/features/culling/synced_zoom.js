// Zooms both pictures to the same relative position. Dragging either pans both; the wheel or a pinch scales both.

const INITIAL_SCALE = 3;
const MAX_SCALE = 12;
const PAN_STEP = 0.25; // fraction of the visible area for each key press
const PAN_DIRECTIONS = { w: [0, -1], a: [-1, 0], s: [0, 1], d: [1, 0] };

const pair = document.getElementById("pair");
const zoomButton = document.getElementById("synced-zoom");
const activePointers = new Map(); // the latest event by pointerId
let view = { scale: 1, x: 0.5, y: 0.5 };
let lastPointerEvent = null;

const clamp = (value, min, max) => Math.min(Math.max(value, min), max);
const containsPoint = (rect, { clientX: x, clientY: y }) => x >= rect.left && x <= rect.right && y >= rect.top && y <= rect.bottom;
const findFrameAt = (point) =>
  [...pair.querySelectorAll(".card-media:has(img)")].find((frame) => containsPoint(frame.getBoundingClientRect(), point));

function updateView(changes) {
  const { scale, x, y } = { ...view, ...changes };
  view = { scale: clamp(scale, 1, MAX_SCALE), x: clamp(x, 0, 1), y: clamp(y, 0, 1) };
  for (const [name, value] of Object.entries(view)) pair.style.setProperty(`--${name}`, value);
  pair.classList.toggle("zooming", view.scale > 1);
  zoomButton.setAttribute("aria-pressed", view.scale > 1);
  // The browser then fetches the largest source, and displays the smaller one until it has loaded.
  if (view.scale > 1) for (const image of pair.querySelectorAll(".card-media img")) image.sizes = "2560px";
}

export const resetZoom = () => updateView({ scale: 1, x: 0.5, y: 0.5 });

/** Convert viewport coordinates to fractions of the width and height of the image in `frame`. */
function toImagePosition(frame, { clientX, clientY }) {
  const rect = frame.querySelector("img").getBoundingClientRect();
  return { x: (clientX - rect.left) / rect.width, y: (clientY - rect.top) / rect.height };
}

/** Set `scale`, and pan so that the part of the image that was at `fromPoint` is at `toPoint`. */
function transformView(frame, scale, fromPoint, toPoint = fromPoint) {
  const position = toImagePosition(frame, fromPoint);
  updateView({ scale });
  const [frameRect, imageRect] = [frame, frame.querySelector("img")].map((element) => element.getBoundingClientRect());
  updateView({
    x: position.x + (frameRect.left + frameRect.width / 2 - toPoint.clientX) / imageRect.width,
    y: position.y + (frameRect.top + frameRect.height / 2 - toPoint.clientY) / imageRect.height,
  });
}

function toggleZoom(point) {
  const frame = point && findFrameAt(point);
  if (view.scale > 1) resetZoom();
  else updateView({ scale: INITIAL_SCALE, ...(frame && toImagePosition(frame, point)) });
}

/** Return the midpoint of the first two active pointers and their distance, which is 0 for a single pointer. */
function measureGesture() {
  const [first, second = first] = activePointers.values();
  const distance = Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  return { clientX: (first.clientX + second.clientX) / 2, clientY: (first.clientY + second.clientY) / 2, distance };
}

zoomButton.hidden = false;
zoomButton.addEventListener("click", () => toggleZoom());
pair.addEventListener("click", (event) => {
  if (!event.target.closest(".picture [data-zoom]")) return;
  event.preventDefault();
  event.stopPropagation();
  toggleZoom();
});
pair.addEventListener("pointerdown", (event) => {
  const frame = event.target.closest(".zooming .card-media");
  if (!frame) return;
  frame.setPointerCapture(event.pointerId);
  activePointers.set(event.pointerId, event);
});
addEventListener("pointermove", (event) => {
  lastPointerEvent = event;
  const frame = activePointers.has(event.pointerId) && event.target.closest(".card-media");
  if (!frame) return;
  const before = measureGesture();
  activePointers.set(event.pointerId, event);
  const after = measureGesture();
  transformView(frame, before.distance ? (view.scale * after.distance) / before.distance : view.scale, before, after);
});
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, (event) => activePointers.delete(event.pointerId));
pair.addEventListener("wheel", (event) => {
  const frame = findFrameAt(event);
  if (!frame) return;
  event.preventDefault();
  transformView(frame, view.scale * 2 ** clamp(-event.deltaY / 200, -0.5, 0.5), event);
}, { passive: false });
addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target.matches("textarea") || pair.hidden) return;
  const key = event.key?.toLowerCase();
  if (key === "f" && !event.repeat) toggleZoom(lastPointerEvent);
  else if (key === "escape") resetZoom();
  else if (key in PAN_DIRECTIONS && view.scale > 1) {
    const [deltaX, deltaY] = PAN_DIRECTIONS[key].map((direction) => (direction * PAN_STEP) / view.scale);
    updateView({ x: view.x + deltaX, y: view.y + deltaY });
  }
});

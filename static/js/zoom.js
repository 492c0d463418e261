// A dialog that shows one card at full size. A tap, a double tap or a pinch enlarges its picture, which then scrolls.

import { setAspectRatio } from "./pair.js";

const DOUBLE_TAP_MS = 400;
const MIN_TAP_SCALE = 2.5;
const MAX_SCALE = 10;

const dialog = document.getElementById("zoom");
const frame = dialog.querySelector(".zoom-frame");
const textBox = dialog.querySelector(".prose");
const zoomButton = document.getElementById("magnify");
let scale = 1;
let tappedAt = -Infinity;
let closedAt = -Infinity;
let scalePerPinchPx = null;

const isSecondTap = (event, firstTapAt) => event.timeStamp - firstTapAt < DOUBLE_TAP_MS;

export const isZoomOpen = () => dialog.open;

/** Return whether `event` is the second tap of a double tap that closed the dialog. */
export const wasZoomJustClosed = (event) => isSecondTap(event, closedAt);

/** Open the dialog for `side`, in response to the click `event`. */
export function openZoom(side, event) {
  const name = side.querySelector(".card-text > .name").textContent;
  const description = side.querySelector(".card-text > .prose");
  const markdownSource = side.querySelector(".markdown-source");
  const imageUrl = side.querySelector("[data-zoom]").getAttribute("href");
  dialog.querySelector("h2").textContent = name;
  textBox.classList.toggle("markdown", Boolean(markdownSource));
  if (markdownSource) textBox.replaceChildren(...description.cloneNode(true).childNodes, markdownSource.cloneNode(true));
  else textBox.textContent = description.textContent;
  frame.replaceChildren();
  frame.hidden = zoomButton.hidden = !imageUrl;
  dialog.classList.toggle("picture", Boolean(imageUrl));
  if (imageUrl) {
    const image = Object.assign(new Image(), { src: imageUrl, alt: name, draggable: false, onload: () => setAspectRatio(image) });
    frame.append(image);
  }
  setScale(1);
  dialog.showModal();
  zoomButton.nextElementSibling.focus();
  textBox.scrollTop = 0;
  tappedAt = event.timeStamp;
}

function setScale(newScale) {
  scale = Math.min(Math.max(newScale, 1), MAX_SCALE);
  frame.style.setProperty("--scale", scale);
  frame.classList.toggle("zoomed-in", scale > 1);
  zoomButton.setAttribute("aria-pressed", scale > 1);
}

/** Set the scale, keeping the part of the picture at the viewport position (x, y) fixed. */
function setScaleAt(newScale, x, y) {
  const before = frame.firstChild.getBoundingClientRect();
  setScale(newScale);
  const after = frame.firstChild.getBoundingClientRect();
  frame.scrollLeft += after.left + ((x - before.left) / before.width) * after.width - x;
  frame.scrollTop += after.top + ((y - before.top) / before.height) * after.height - y;
}

function toggleZoom(x, y) {
  const image = frame.firstChild;
  const nativeScale = image.naturalWidth / image.clientWidth / devicePixelRatio;
  setScaleAt(scale > 1 ? 1 : Math.max(MIN_TAP_SCALE, nativeScale || 0), x, y);
}

dialog.addEventListener("click", (event) => {
  if (event.target.closest("#magnify")) return toggleZoom(innerWidth / 2, innerHeight / 2);
  if (event.target.closest("button")) closedAt = event.timeStamp; // the button's form closes the dialog
  if (isSecondTap(event, tappedAt)) return;
  tappedAt = event.timeStamp;
  if (frame.contains(event.target)) toggleZoom(event.clientX, event.clientY);
  if (event.target === dialog) {
    closedAt = tappedAt;
    dialog.close();
  }
});

function handlePinch(event) {
  if (event.touches.length !== 2) return;
  if (event.cancelable) event.preventDefault();
  const [first, second] = event.touches;
  const distance = Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY);
  if (event.type === "touchstart") scalePerPinchPx = scale / distance;
  if (!scalePerPinchPx) return;
  setScaleAt(scalePerPinchPx * distance, (first.clientX + second.clientX) / 2, (first.clientY + second.clientY) / 2);
}

for (const type of ["touchstart", "touchmove"]) frame.addEventListener(type, handlePinch, { passive: false });

// Markdown and documents on the voting page: a dialog that shows one at full size, and keyboard scrolling.

const pair = document.getElementById("pair");
const dialog = Object.assign(document.createElement("dialog"), { id: "reader" });
const toolbar = document.querySelector("#zoom form").cloneNode(true);
const [title, zoomButton] = toolbar.children;
const body = Object.assign(document.createElement("div"), { className: "reader-body", tabIndex: 0 });

for (const element of toolbar.querySelectorAll("[id]")) element.removeAttribute("id");
dialog.append(toolbar, body);
document.body.append(dialog);

/** Zoom in or out, keeping the content at the viewport position (x, y) fixed. */
function setZoom(isZoomedIn, x = innerWidth / 2, y = innerHeight / 2) {
  const before = body.firstChild.getBoundingClientRect();
  body.classList.toggle("zoomed-in", isZoomedIn);
  zoomButton.setAttribute("aria-pressed", isZoomedIn);
  const after = body.firstChild.getBoundingClientRect();
  if (!before.width) return;
  body.scrollLeft += after.left + ((x - before.left) / before.width) * after.width - x;
  body.scrollTop += after.top + ((y - before.top) / before.height) * after.height - y;
}

pair.addEventListener("click", (event) => {
  const side = event.target.closest("[data-read], .card-media .pages")?.closest(".side");
  if (!side) return;
  event.preventDefault();
  const pages = side.querySelector(".pages");
  title.textContent = dialog.ariaLabel = side.querySelector(".name").textContent;
  body.replaceChildren(...[...side.querySelectorAll(".pages, .prose, .markdown-source")].map((element) => element.cloneNode(true)));
  zoomButton.hidden = !pages;
  setZoom(false);
  dialog.showModal();
  body.focus();
  body.scrollTo(0, pages ? (pages.scrollTop / pages.scrollHeight) * body.scrollHeight : 0);
});

dialog.addEventListener("click", (event) => {
  const shouldZoomIn = !body.classList.contains("zoomed-in");
  if (event.detail > 1) event.preventDefault(); // the second click of the double click that opened the dialog
  else if (zoomButton.contains(event.target)) setZoom(shouldZoomIn);
  else if (event.target.closest(".pages")) setZoom(shouldZoomIn, event.clientX, event.clientY);
  else if (event.target === dialog) dialog.close();
});

// The second click of a double click that closed the dialog would reach the element beneath it.
dialog.addEventListener("close", () => {
  const cancelRepeatedClick = (event) => event.detail > 1 && event.preventDefault();
  addEventListener("click", cancelRepeatedClick, { capture: true, once: true });
});

addEventListener(
  "keydown",
  (event) => {
    const isScrollable = event.target.matches("pre, .wide, .formula") && event.target.scrollWidth > event.target.clientWidth;
    if (dialog.open || (isScrollable && event.key.startsWith("Arrow"))) event.stopPropagation(); // so that it does not vote
  },
  true,
);

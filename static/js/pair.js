// Preloads and displays a ballot's `html`, which is vote/pair.html as the server rendered it.

const pair = document.getElementById("pair");
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
const initialHtml = pair.innerHTML; // the first ballot has no `html`
const slotsByBallot = new WeakMap();
let stylesheetPromise = null;

/** Build the detached elements of `ballot`, and load its images, styles and modules. Rejects if one fails. */
export function preloadPair(ballot) {
  const container = document.createElement("div");
  container.innerHTML = ballot.html ?? initialHtml;
  // Collected now, because renderPair moves the children out of `container`, and runs again after an undo.
  const slots = [...container.querySelectorAll("[data-slot]")].map((source) => ({
    source,
    children: source.querySelector("[data-slot]") ? null : [...source.childNodes],
  }));
  slotsByBallot.set(ballot, slots);
  const images = [...container.querySelectorAll("img:not([loading])")];
  const stylesheetLink = container.querySelector("link[data-content]");
  return Promise.all([
    ...images.map((image) => image.decode().then(() => setAspectRatio(image))),
    stylesheetLink && loadStylesheet(stylesheetLink),
    container.querySelector(".player") && import("./players.js"),
    container.querySelector("[data-read]") && import("./reader.js"),
  ]);
}

/** Copy `link` into <head>, once. The original would load only when displayed, and is removed with its ballot. */
function loadStylesheet(link) {
  return (stylesheetPromise ??= new Promise((onload, reject) => {
    const onerror = () => reject((stylesheetPromise = null));
    document.head.append(Object.assign(link.cloneNode(), { onload, onerror }));
  }));
}

export function setAspectRatio(image) {
  image.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  image.classList.add("has-ratio");
}

/** Display a preloaded `ballot`. Each data-slot element is updated in place, by id, so it keeps the focus. */
export function renderPair(ballot) {
  const focusedElement = document.activeElement;
  for (const { source, children } of slotsByBallot.get(ballot)) {
    const slot = document.getElementById(source.id);
    for (const name of slot.getAttributeNames()) if (!source.hasAttribute(name)) slot.removeAttribute(name);
    for (const { name, value } of source.attributes) slot.setAttribute(name, value);
    if (children) slot.replaceChildren(...children);
    slot.scrollTop = 0;
  }
  scrollTo(0, 0); // on a phone, long outputs make the page itself scroll
  if (!focusedElement.isConnected) document.getElementById(focusedElement.id)?.focus({ preventScroll: true });
  pair.dispatchEvent(new Event("pair-rendered"));
}

export function hasOverflowingText() {
  return [...pair.querySelectorAll(".card-text")].some((textBox) => textBox.scrollHeight > textBox.clientHeight + 1);
}

/** Briefly highlight the caption of the chosen side, or both captions if `choice` is not a side. */
export function highlightChoice(choice) {
  if (reducedMotion.matches) return;
  for (const caption of pair.querySelectorAll(["left", "right"].includes(choice) ? `#${choice} .caption` : ".caption")) {
    caption.animate({ backgroundColor: ["var(--accent-soft)", "transparent"] }, { duration: 600, easing: "ease-in" });
  }
}

// Updates #live by conditional polling. It patches the DOM in place, which preserves focus and scroll position.

const POLL_INTERVAL_MS = 800;
const TIMEOUT_MS = 10_000;
const DEBOUNCE_MS = 200;
const container = document.getElementById("live");
const statusIndicator = document.getElementById("live-status");
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");
let { etag, renderedAt } = container.dataset;
let boardState = statusIndicator.dataset.status;
let pollTimer;
let activeController;

/** Make `node` equal to `newNode`, reusing every element that has a counterpart in it. */
function patchNode(node, newNode) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = newNode.nodeValue;
    return;
  }
  for (const name of node.getAttributeNames()) if (!newNode.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of newNode.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  patchChildren(node, newNode);
}

function patchChildren(parent, newParent) {
  const unmatchedNodes = [...parent.childNodes];
  const children = [...newParent.childNodes].map((newNode) => {
    const index = unmatchedNodes.findIndex((node) => node.nodeName === newNode.nodeName && node.id === newNode.id);
    if (index < 0) return newNode;
    const [node] = unmatchedNodes.splice(index, 1);
    if (!node.isEqualNode(newNode)) patchNode(node, newNode);
    return node;
  });
  for (const node of unmatchedNodes) node.remove();
  // Moving an element blurs it, so the focused child stays and its siblings are moved instead.
  const focusedChild = children.find((node) => node.contains(document.activeElement));
  let cursor = parent.firstChild;
  for (const node of children) {
    if (node === cursor || node === focusedChild) cursor = node.nextSibling;
    else parent.insertBefore(node, cursor);
  }
}

/** Patch #live to match `html`, and animate the rows that moved. */
function renderContent(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const getRows = () => [...container.querySelectorAll("[data-row]")];
  const previousOffsets = new Map(getRows().map((row) => [row, row.offsetTop]));
  const hadFocus = container.contains(document.activeElement);
  patchChildren(container, template.content);
  if (hadFocus && !container.contains(document.activeElement)) container.focus({ preventScroll: true });
  if (reducedMotion.matches) return;
  for (const [row, upwardPx] of getRows().map((row) => [row, previousOffsets.get(row) - row.offsetTop])) {
    if (!upwardPx) continue;
    const slide = { transform: [`translateY(${upwardPx}px)`, "none"] };
    const highlight = upwardPx > 0 ? { backgroundColor: ["var(--accent-soft)", "var(--surface)"] } : {};
    row.animate({ ...slide, ...highlight }, { duration: 600, easing: "cubic-bezier(.2, .8, .2, 1)" });
  }
}

/** `status` is a board state or "disconnected". The indicator's data attribute of that name has its label. */
function showStatus(status) {
  statusIndicator.dataset.status = status;
  const label = statusIndicator.dataset[status];
  if (statusIndicator.textContent !== label) statusIndicator.textContent = label;
}

async function pollContent() {
  clearTimeout(pollTimer);
  activeController?.abort();
  activeController = null;
  if (document.hidden) return;
  const controller = (activeController = new AbortController());
  const startedAt = performance.now();
  const timeout = setTimeout(() => controller.abort(), TIMEOUT_MS);
  let delayMs = POLL_INTERVAL_MS;
  try {
    const response = await fetch(container.dataset.url + location.search, {
      headers: etag ? { "If-None-Match": etag } : {},
      cache: "no-store",
      redirect: "manual",
      signal: controller.signal,
    });
    // The board was hidden, locked or deleted, or its results are being computed. The reloaded page says which.
    if (response.type === "opaqueredirect" || [202, 401, 403, 404].includes(response.status)) return location.reload();
    if (response.status >= 400) throw new Error(response.statusText);
    if (response.status === 200 && Number(response.headers.get("X-Made")) >= Number(renderedAt)) {
      renderContent(await response.text());
      [etag, renderedAt, boardState] = ["ETag", "X-Made", "X-State"].map((name) => response.headers.get(name));
    }
  } catch {
    if (controller !== activeController) return; // superseded by a later poll
    delayMs = 3 * POLL_INTERVAL_MS;
  } finally {
    clearTimeout(timeout);
  }
  showStatus(delayMs > POLL_INTERVAL_MS ? "disconnected" : boardState);
  pollTimer = setTimeout(pollContent, Math.max(delayMs - (performance.now() - startedAt), POLL_INTERVAL_MS / 4));
}

const filterForm = document.getElementById("filters");
let debounceTimer;

function applyFilters() {
  if (!filterForm.checkValidity()) return;
  const query = new URLSearchParams([...new FormData(filterForm)].filter(([, value]) => value)).toString();
  history.replaceState(null, "", query ? `?${query}` : location.pathname);
  [etag, renderedAt] = [null, 0];
  pollContent();
}

filterForm?.addEventListener("input", () => {
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(applyFilters, DEBOUNCE_MS);
});
filterForm?.addEventListener("submit", (event) => {
  event.preventDefault();
  applyFilters();
});

const fullScreenButton = document.getElementById("full-screen");
if (fullScreenButton && document.fullscreenEnabled) {
  fullScreenButton.hidden = false;
  fullScreenButton.addEventListener("click", () => document.documentElement.requestFullscreen());
}

document.addEventListener("visibilitychange", pollContent);
showStatus(boardState);
pollTimer = setTimeout(pollContent, POLL_INTERVAL_MS);

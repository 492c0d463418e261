// Polls the job of each progress bar, and reloads the page when a job has finished.

const POLL_INTERVAL_MS = 700;
const TIMEOUT_MS = 10_000;

// A reload would discard what has been typed into these forms.
const editedForms = new Set();
document.addEventListener("input", (event) => editedForms.add(event.target.form));

async function pollJob(container) {
  let delayMs = POLL_INTERVAL_MS;
  try {
    if (document.hidden) return;
    const response = await fetch(container.dataset.job, { signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (!response.ok) throw new Error(response.statusText);
    const { finished, step, percent } = await response.json();
    if (finished) {
      container.remove();
      if (!editedForms.size) location.reload();
      return;
    }
    const progressBar = container.querySelector("progress");
    if (percent === null) progressBar.removeAttribute("value");
    else progressBar.value = percent;
    const stepLabel = container.querySelector("[data-step]");
    if (stepLabel && stepLabel.textContent !== step) stepLabel.textContent = step;
  } catch {
    delayMs = 4 * POLL_INTERVAL_MS;
  } finally {
    container.querySelector("[data-disconnected]").hidden = delayMs === POLL_INTERVAL_MS;
    if (container.isConnected) setTimeout(pollJob, delayMs, container);
  }
}

for (const container of document.querySelectorAll("[data-job]")) setTimeout(pollJob, POLL_INTERVAL_MS / 2, container);

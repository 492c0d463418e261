// Previews an import as soon as its file is selected, and again whenever an option changes.
const uploadForm = document.getElementById("upload");
const preview = document.getElementById("preview");
const statusText = document.getElementById("preview-status");
let latestRequestId = 0;

document.querySelector(".files").classList.add("has-script");

uploadForm.elements.file.addEventListener("change", ({ target }) => {
  if (!target.value) return;
  statusText.textContent = "Sending the file…";
  uploadForm.submit();
});
// The back/forward cache may restore the page with stale form state.
addEventListener("pageshow", () => {
  uploadForm.reset();
  statusText.textContent = "";
  document.getElementById("choices")?.reset();
});

async function refreshPreview(form) {
  const requestId = ++latestRequestId;
  const url = `${form.action}?${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`;
  document.getElementById("confirm")?.remove(); // it would import with the previous options
  statusText.textContent = "Reading the file…";
  let newPreview;
  try {
    const page = new DOMParser().parseFromString(await (await fetch(url)).text(), "text/html");
    newPreview = page.getElementById("preview");
  } catch {
    if (requestId !== latestRequestId) return;
    statusText.textContent = "The site cannot be reached. Preview again when it can.";
    form.querySelector("[data-without-script]").removeAttribute("data-without-script");
    return;
  }
  if (requestId !== latestRequestId) return;
  if (!newPreview || newPreview.querySelector("[data-job]")) return location.assign(url);
  const focusedId = document.activeElement.id;
  if (form.querySelector("details").open) newPreview.querySelector("details")?.setAttribute("open", "");
  history.replaceState(null, "", url);
  preview.replaceChildren(...newPreview.childNodes);
  statusText.textContent = "";
  document.getElementById(focusedId)?.focus();
}

preview.addEventListener("change", ({ target }) => refreshPreview(target.form));

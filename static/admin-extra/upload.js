// Uploads selected or dropped files, one per request, and shows the progress.

const MAX_ATTEMPTS = 5;
const RETRY_DELAY_SECONDS = 2;

const form = document.querySelector("#upload");
const dropZone = form.querySelector(".drop-zone");
const progressPanel = form.querySelector("#upload-progress");
const [progressBar, statusText, errorList, nextActions] = progressPanel.children;
const counts = { files: 0, sent: 0, added: 0, repeated: 0 };
const jobUrls = [];
const filesInDirectories = new WeakSet(); // a text file in a directory is one item, not a list of items
const relativePaths = new WeakMap(); // of the files in a dropped directory
let uploadQueue = Promise.resolve();

/** `activity` describes the current file, and `fileFraction` is its progress from 0 to 1. */
function showProgress(activity = "", fileFraction = 0) {
  const isBusy = counts.sent < counts.files;
  progressBar.max = counts.files;
  progressBar.value = counts.sent + fileFraction;
  nextActions.hidden = isBusy;
  const repeatedText = counts.repeated ? ` ${counts.repeated} already on the board.` : "";
  const errorText = errorList.children.length ? " Some were left out:" : "";
  const addedText = `Added ${counts.added} ${form.dataset.noun}${counts.added === 1 ? "" : "s"}${jobUrls.length ? " so far" : ""}.`;
  statusText.textContent = isBusy ? `${activity} (${counts.sent + 1} of ${counts.files})…` : `${addedText}${repeatedText}${errorText}`;
}

/** Resolve with the finished XMLHttpRequest, whose status is 0 after a network error. */
function postFile(file) {
  const body = new FormData(form);
  body.set("files", file);
  if (relativePaths.has(file)) body.set("path", relativePaths.get(file));
  if (filesInDirectories.has(file)) body.set("texts", "on");
  const request = new XMLHttpRequest(); // fetch reports no upload progress
  request.open("POST", form.action);
  request.setRequestHeader("Accept", "application/json");
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) =>
    showProgress(`${loaded < total ? "Sending" : "Preparing"} ${file.name}`, (0.8 * loaded) / total);
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request)));
}

const waitSeconds = (seconds) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
const isServerReachable = () => fetch(import.meta.url, { method: "HEAD", cache: "no-store" }).then(() => true, () => false);

async function uploadFile(file) {
  showProgress(`Sending ${file.name}`);
  let request = await postFile(file);
  for (let attempt = 1; [0, 503].includes(request.status) && attempt < MAX_ATTEMPTS; attempt++) {
    showProgress(`${request.status ? "The site is busy" : "No connection"}. Waiting to send ${file.name}`);
    if (request.status) await waitSeconds(request.getResponseHeader("Retry-After") ?? RETRY_DELAY_SECONDS);
    else while (!(await isServerReachable())) await waitSeconds(RETRY_DELAY_SECONDS);
    request = await postFile(file); // the server deduplicates, in case the earlier attempt arrived
  }
  const { status, response } = request;
  const errorMessage = status === 413 ? "It is too large." : "It did not arrive. Reload this page and send it again.";
  const result = status === 200 && response ? response : { added: 0, repeated: 0, refused: [[file.name, errorMessage]] };
  counts.added += result.added;
  counts.repeated += result.repeated;
  for (const [name, reason] of result.refused) {
    errorList.append(Object.assign(document.createElement("li"), { textContent: `${name}: ${reason}` }));
  }
  for (const note of result.notes ?? []) {
    if (progressPanel.textContent.includes(note)) continue;
    nextActions.before(Object.assign(document.createElement("p"), { textContent: note, className: "quiet" }));
  }
  for (const href of result.jobs ?? []) {
    jobUrls.push(href);
    const paragraph = document.createElement("p");
    paragraph.append(Object.assign(document.createElement("a"), { href, textContent: `Follow the import of ${file.name}` }));
    nextActions.before(paragraph);
  }
  counts.sent += 1;
  if (counts.files === 1 && jobUrls.length) location.assign(jobUrls[0]);
  showProgress();
}

function enqueueFile(file) {
  progressPanel.hidden = false;
  counts.files += 1;
  uploadQueue = uploadQueue.then(() => uploadFile(file));
}

/** Enqueue the files of a FileSystemEntry recursively. `pathPrefix` is removed from each file's path. */
function enqueueEntry(entry, pathPrefix) {
  if (entry.name.startsWith(".") || entry.name === "__MACOSX") return;
  if (entry.isFile) {
    return entry.file((file) => {
      if (entry.fullPath.lastIndexOf("/") > 0) filesInDirectories.add(file);
      relativePaths.set(file, entry.fullPath.slice(pathPrefix.length));
      enqueueFile(file);
    });
  }
  const reader = entry.createReader();
  const readNextBatch = () =>
    reader.readEntries((children) => {
      for (const child of children) enqueueEntry(child, pathPrefix);
      if (children.length) readNextBatch();
    });
  readNextBatch();
}

form.querySelector("#send").hidden = true;
form.elements.files.addEventListener("change", ({ target }) => {
  [...target.files].forEach(enqueueFile);
  target.value = "";
});

// The whole page accepts drops. Otherwise a drop just outside the zone would navigate to the file.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.add("drag-over");
});
document.addEventListener("dragleave", () => dropZone.classList.remove("drag-over"));
document.addEventListener("drop", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  dropZone.classList.remove("drag-over");
  for (const item of event.dataTransfer.items) {
    const entry = item.webkitGetAsEntry();
    const isSingleDirectory = entry?.isDirectory && event.dataTransfer.items.length === 1;
    if (entry) enqueueEntry(entry, isSingleDirectory ? `${entry.fullPath}/` : "/");
    else if (item.kind === "file") enqueueFile(item.getAsFile());
  }
});

addEventListener("beforeunload", (event) => {
  if (counts.sent < counts.files) event.preventDefault();
});

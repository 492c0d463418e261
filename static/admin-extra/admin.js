// Progressive enhancements for the admin. Every screen works without them.

for (const field of document.querySelectorAll("[data-browser-zone]")) {
  field.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}

for (const button of document.querySelectorAll("[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    button.previousElementSibling.select();
    // navigator.clipboard is unavailable over plain HTTP, such as on a local network.
    if (!document.execCommand("copy")) return;
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

// Until the organiser selects an access level, preselect the default for the selected board type.
const boardTypeField = document.querySelector(".field-kind");
if (boardTypeField) {
  const { kind: boardType, access } = boardTypeField.form.elements;
  const { dataset } = access[0];
  const { defaultAccess } = dataset;
  const preselectAccess = () => (access.value = dataset[`${boardType.value}Access`] ?? defaultAccess);
  if (!access.value) preselectAccess();
  if (access.value === defaultAccess) boardTypeField.addEventListener("change", preselectAccess);
  document.querySelector(".field-access").addEventListener("click", () => boardTypeField.removeEventListener("change", preselectAccess));
}

const submittedAtByForm = new WeakMap();
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (event.defaultPrevented || event.target.method !== "post") return;
  // Submissions are idempotent, but a second click would discard the first response, which may contain a token.
  if (event.timeStamp - (submittedAtByForm.get(event.target) ?? -Infinity) < 1000) event.preventDefault();
  else submittedAtByForm.set(event.target, event.timeStamp);
});

const menu = document.querySelector(".menu");
document.addEventListener("click", (event) => {
  if (menu && !menu.contains(event.target)) menu.open = false;
});

const currentTab = document.querySelector(".tabs [aria-current]");
if (currentTab) currentTab.parentElement.scrollLeft = currentTab.offsetLeft - (innerWidth - currentTab.offsetWidth) / 2;

// On a large board the datalist has only the first item names. The others are fetched as the user types.
const nameList = document.querySelector("datalist[data-search-url]");
let debounceTimer;
nameList?.closest("form").addEventListener("input", ({ target }) => {
  if (target.list !== nameList) return;
  clearTimeout(debounceTimer);
  debounceTimer = setTimeout(async () => {
    const response = await fetch(`${nameList.dataset.searchUrl}?${new URLSearchParams({ q: target.value })}`);
    nameList.replaceChildren(...(await response.json()).names.map((name) => new Option("", name)));
  }, 200);
});

// Progressive enhancements for the entry form: an image preview, a file size check and a connection check.
const form = document.querySelector("form.entry");
const input = form?.elements.picture;
const preview = document.createElement("canvas");

input?.addEventListener("change", async () => {
  const [file] = input.files;
  const isTooLarge = file?.size > Number(input.dataset.maxBytes);
  input.setCustomValidity(isTooLarge ? input.dataset.tooLarge : "");
  preview.remove();
  input.parentElement.querySelector(".errorlist")?.remove();
  input.removeAttribute("aria-invalid");
  if (isTooLarge) input.reportValidity();
  if (!file || isTooLarge) return;
  // The server accepts formats that this browser may not decode, such as HEIC. Those get no preview.
  const picture = await createImageBitmap(file).catch(() => null);
  if (!picture || input.files[0] !== file) return;
  const scale = Math.min(1, 960 / Math.max(picture.width, picture.height));
  preview.width = picture.width * scale;
  preview.height = picture.height * scale;
  preview.getContext("2d").drawImage(picture, 0, 0, preview.width, preview.height);
  picture.close();
  input.after(preview);
});

if (form) {
  const button = form.querySelector("button");
  const label = button.textContent;
  const offlineNotice = form.querySelector("#offline");
  // Submitting while offline shows the browser's error page, and Back does not restore the form's text.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    button.textContent = button.dataset.sending;
    offlineNotice.hidden = true;
    const probe = fetch(import.meta.url, { method: "HEAD", cache: "no-store" });
    offlineNotice.hidden = await probe.then(() => true, () => false);
    if (offlineNotice.hidden) form.submit();
    else button.textContent = label;
  });
  button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  addEventListener("pageshow", () => (button.textContent = label));
}

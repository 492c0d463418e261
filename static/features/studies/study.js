// A study's additions to the voting page: the notice that practice is over, and the redirect to the closing page.

const pair = document.getElementById("pair");
const config = JSON.parse(document.getElementById("page-config").textContent);

// pair-rendered also fires for the first pair, so the notice is removed only at the first one after a choice.
pair.addEventListener("before-choice", () => {
  pair.addEventListener("pair-rendered", () => document.getElementById("practice-over")?.remove(), { once: true });
}, { once: true });

// After the response to the last vote, load the closing page, because only the server knows the completion code.
new MutationObserver(() => {
  // If the page was served with one of these end codes, a reload would loop.
  if (["quota", "finished"].includes(config.first.end)) return;
  if (!document.querySelector(":is([data-end=quota], [data-end=finished]):not([hidden])")) return;
  const url = new URL(location);
  url.hash = "";
  if (config.embedded) url.searchParams.set("resume", (config.first.next ?? config.last).ballot);
  location.replace(url);
}).observe(pair, { attributeFilter: ["hidden"] });

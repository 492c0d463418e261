// Entry point of every page of a board. It imports other modules only where the page needs them.

import { RecordStore } from "./record_store.js";

const pageLanguage = document.documentElement.lang;
const locale = navigator.languages.find((tag) => tag.split("-")[0] === pageLanguage.split("-")[0]) ?? pageLanguage;
const dateFormat = { day: "numeric", month: "long", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
for (const element of document.querySelectorAll("time[data-local]")) {
  const date = new Date(element.dateTime);
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  element.textContent = date.toLocaleString(locale, { ...dateFormat, year });
}

// Starting one player pauses the others. Media events do not bubble, so this listens in the capture phase.
addEventListener("play", ({ target }) => {
  for (const player of document.querySelectorAll("audio, video")) if (player !== target) player.pause();
}, true);

// AbortSignal.timeout is the newest API that the modules use. A browser without it submits the plain form.
if (window.AbortSignal?.timeout) {
  if (document.body.matches(".practice")) import("../features/studies/practice.js");
  else if (document.getElementById("pair")) import("./vote.js");
  else {
    // pageshow also fires when the page is restored from the back/forward cache.
    addEventListener("pageshow", async () => {
      if (new RecordStore("facemash").getAll().length) (await import("./pending_votes.js")).sendPendingVotes();
    });
  }
}

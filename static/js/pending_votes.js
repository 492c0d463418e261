// Sends the votes that the voting page left in localStorage. Runs on the other pages of the board.

import { restoreFailures, translateMessage, watchFailures } from "./notices.js";
import { Outbox } from "./outbox.js";

const NOTICE_DELAY_MS = 500; // votes that are sent within this time get no notice

const notice = document.getElementById("pending-votes");
const outbox = new Outbox(document.getElementById("vote-errors").dataset.board);

watchFailures(outbox);
outbox.addEventListener("change", () => {
  const count = new Set(outbox.jobs.map((job) => job.body.ballot)).size;
  const text = translateMessage(count > 1 ? "waitingSeveral" : "waiting", { count });
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden ||= !count;
});

export function sendPendingVotes() {
  restoreFailures();
  outbox.restoreJobs();
  outbox.processJobs();
  setTimeout(() => (notice.hidden = !outbox.jobs.length), NOTICE_DELAY_MS);
}

// Finds the prefetched ballots whose pairs the voter has since judged in another tab or on another device.

const POLL_INTERVAL_MS = 3000;

/**
 * Call `onJudged(ballots)` with such ballots of `queue`. The server is queried when another tab votes, when this one
 * regains focus, and after a rejected repeat. If `canUseOtherDevices`, it is also polled while the page is idle.
 */
export function watchJudgedPairs(queue, { canUseOtherDevices, onJudged }) {
  const channel = new BroadcastChannel(`facemash-votes:${queue.slug}`);
  let pollTimer;

  async function checkBallots() {
    schedulePoll();
    if (document.hidden || !queue.ballots.length) return;
    const body = JSON.stringify({ holding: queue.ballots.map(({ ballot }) => ballot) });
    const request = { method: "POST", headers: { "Content-Type": "application/json" }, body };
    // A failure needs no handling, because the server still rejects and reports a repeated vote.
    const result = await queue.fetchApi("judged", request).then((response) => response.json()).catch(() => ({}));
    const judgedBallots = queue.ballots.filter(({ ballot }) => result.judged?.includes(ballot));
    if (result.quota_reached) queue.removeBallots(queue.ballots);
    else if (judgedBallots.length) onJudged(judgedBallots);
  }

  function schedulePoll() {
    clearTimeout(pollTimer);
    if (canUseOtherDevices) pollTimer = setTimeout(checkBallots, POLL_INTERVAL_MS);
  }

  queue.addEventListener("response", ({ detail: { job, result } }) => {
    if (job && result.counted) channel.postMessage("vote");
    if (result.reason === "repeat" && !result.resent) checkBallots();
    else schedulePoll();
  });
  channel.addEventListener("message", checkBallots);
  addEventListener("focus", checkBallots);
  document.addEventListener("visibilitychange", checkBallots);
  schedulePoll();
}

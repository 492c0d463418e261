// A persistent queue of votes and undos. Each job stays in localStorage until the server has responded,
// so that any later page of the board can send it.
//
// The stored record is {call, body, names, at, saved, key}.

import { RecordStore } from "./record_store.js";

const TIMEOUT_MS = 15_000;
const MAX_BACKOFF_MS = 10_000;

/**
 * Sends one request at a time. Emits `change` when the queue may have changed, `retry` with {reason, retryAfterSeconds}
 * before a backoff, and `response` with {job, result, failureStatus}.
 */
export class Outbox extends EventTarget {
  jobs = []; // oldest first
  #isProcessing = false;
  #cancelBackoff = null;

  /** `query` is the query string of every request. */
  constructor(slug, query = "") {
    super();
    this.slug = slug;
    this.query = query;
    this.store = new RecordStore(`facemash:/b/${slug}/`);
    addEventListener("online", () => this.#cancelBackoff?.());
    addEventListener("pagehide", () => this.#flushJobs());
    addEventListener("beforeunload", (event) => {
      if (this.jobs.some((job) => !job.saved)) event.preventDefault();
    });
  }

  /** Queue the jobs that other pages stored. They may have been sent already, with no response received. */
  restoreJobs() {
    const storedJobs = this.store.getAll().filter(({ key }) => !this.jobs.some((job) => job.key === key));
    this.jobs.push(...storedJobs.map((job) => ({ ...job, wasAttempted: true, isRestored: true })));
  }

  /** `call` is the endpoint, "votes" or "undo". `names` has the names of the pair's items. */
  addJob(call, body, names) {
    const job = { call, body, names, at: Date.now(), saved: true, key: `${this.store.prefix}${call}:${body.ballot}` };
    job.saved = this.store.saveRecord(job);
    this.jobs.push(job);
    this.processJobs();
  }

  /** Return the queued undo of `voteJob`, if there is one. */
  findUndoJob(voteJob) {
    return this.jobs.find((job) => job !== voteJob && job.call === "undo" && job.body.ballot === voteJob.body.ballot);
  }

  /** Send requests, with exponential backoff after failures, until `hasWork()` is false. */
  async processJobs() {
    this.emitEvent("change");
    if (this.#isProcessing) return;
    this.#isProcessing = true;
    for (let failureCount = 0; this.hasWork(); this.emitEvent("change")) {
      const retry = await this.#attemptRequest(this.jobs[0]);
      failureCount = retry ? failureCount + 1 : 0;
      if (!retry) continue;
      this.emitEvent("retry", retry);
      const backoffMs = retry.retryAfterSeconds * 1000 || Math.min(250 * 2 ** failureCount, MAX_BACKOFF_MS);
      await new Promise((resolve) => {
        this.#cancelBackoff = retry.retryAfterSeconds ? null : resolve;
        setTimeout(resolve, backoffMs * (1 + Math.random() / 4)); // jitter, so that clients do not all retry at once
      });
    }
    this.#isProcessing = false;
  }

  // BallotQueue overrides these three methods, to request ballots between jobs and to queue those in responses.
  hasWork() {
    return this.jobs.length > 0;
  }

  sendRequest(job) {
    return this.postJob(job);
  }

  handleResponse(_job, _result, _status) {}

  postJob(job, holding = []) {
    return this.fetchApi(`${job.call}?${this.query}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ ...job.body, holding }),
      keepalive: true,
    });
  }

  fetchApi(path, options) {
    return fetch(`/api/boards/${this.slug}/${path}`, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) });
  }

  emitEvent(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }

  /** Send one request. Return {reason, retryAfterSeconds} if it must be retried, else null. */
  async #attemptRequest(job) {
    const isRetry = job?.wasAttempted;
    let response, result;
    try {
      if (job) job.wasAttempted = true;
      response = await this.sendRequest(job);
      if (response.status >= 500 || [408, 429].includes(response.status)) {
        return { reason: "busy", retryAfterSeconds: Number(response.headers.get("Retry-After")) };
      }
      result = await response.json();
    } catch {
      return { reason: "offline" };
    }
    const hasFailed = !response.ok || (result.counted === false && !result.resent);
    // If a failed vote has a queued undo, both are dropped and no failure is reported.
    const undoJob = job && hasFailed && !mayHaveSucceeded(job, isRetry, result) && this.findUndoJob(job);
    const failureStatus = job && hasFailed && !undoJob ? getFailureStatus(job, isRetry, result) : null;
    this.emitEvent("response", { job, result, failureStatus });
    for (const finishedJob of [job, undoJob].filter(Boolean)) {
      this.jobs.splice(this.jobs.indexOf(finishedJob), 1);
      this.store.removeRecord(finishedJob);
    }
    this.handleResponse(job, result, response.status);
    return null;
  }

  /** Send all jobs at once as the page unloads. They stay in storage, because no response will be received. */
  #flushJobs() {
    for (const job of this.jobs.filter((job) => !this.findUndoJob(job))) {
      job.wasAttempted = true;
      this.postJob(job).catch(() => {});
    }
  }
}

/** Return whether an earlier attempt may have succeeded. The server raises most errors before it checks for one. */
function mayHaveSucceeded(job, isRetry, { code }) {
  const conclusiveCodes = job.call === "undo" ? ["no_undo"] : [undefined, "closed", "expired_ballot"];
  return isRetry && !conclusiveCodes.includes(code);
}

/** Return the name of the message for a failed `job`. These values are stored in localStorage. */
function getFailureStatus(job, isRetry, result) {
  const [failed, uncertain] = job.call === "undo" ? ["notUndone", "maybeNotUndone"] : ["notCounted", "maybeNotCounted"];
  return mayHaveSucceeded(job, isRetry, result) ? uncertain : failed;
}

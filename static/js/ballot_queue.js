// The voting page's outbox, which also prefetches ballots. Each request lists all prefetched ballots
// in `holding`, so that the server never issues two for the same pair.

import { Outbox } from "./outbox.js";

export const MAX_BALLOTS = 3; // the current pair and two prefetched ones
const MAX_DISCARDED_BALLOTS = 6;

/** Return the names of a ballot's two cards. Cards without names are A and B. */
export const getPairNames = ({ left, right }) => ({ left: left.name ?? "A", right: right.name ?? "B" });

export class BallotQueue extends Outbox {
  ballots = [];
  endCode = null; // why the server issues no more ballots
  endMessage = ""; // shown if the page has no text for `endCode`
  #isEndFinal = false;
  #discardCount = 0; // since the last vote
  #lastHolding = []; // the `holding` parameter of the latest request

  constructor(config) {
    super(config.slug, config.query);
    this.uncountedChoices = config.uncounted;
    this.resumeToken = config.first.next?.ballot;
    this.progress = config.first.progress;
    this.restoreJobs();
    // The server chose the page's initial ballot without knowing of unsent votes.
    if (!this.jobs.length) this.#acceptNextBallot(config.first);
  }

  get hasPendingUndo() {
    return this.jobs.some((job) => job.call === "undo");
  }

  /** The number of votes that count towards the quota, including unsent ones. */
  get voteCount() {
    const jobs = this.jobs.filter((job) => !this.uncountedChoices.includes(job.body.choice));
    return this.progress.done + jobs.reduce((sum, job) => sum + (job.call === "votes" ? 1 : -1), 0);
  }

  /** Queue a vote on the first ballot. `voteFields` has the choice, and optionally further answers and a note. */
  castVote(voteFields, responseMs) {
    const ballot = this.ballots.shift();
    this.#discardCount = 0;
    const body = { ballot: ballot.ballot, ...voteFields, response_ms: Math.round(responseMs) };
    this.addJob("votes", body, getPairNames(ballot));
  }

  /** Drop a ballot that cannot be displayed. After MAX_DISCARDED_BALLOTS in a row, stop with `errorMessage`. */
  discardBallot(ballot, errorMessage) {
    this.ballots = this.ballots.filter((queuedBallot) => queuedBallot !== ballot);
    if (++this.#discardCount >= MAX_DISCARDED_BALLOTS && !this.jobs.length) this.#stopVoting("stopped", errorMessage);
    this.processJobs();
  }

  /** Remove `ballots`, and request replacements. */
  removeBallots(ballots) {
    this.ballots = this.ballots.filter((ballot) => !ballots.includes(ballot));
    this.endCode = null;
    this.processJobs();
  }

  hasWork() {
    const needsBallot = this.endCode ? !this.ballots.length && !this.#isEndFinal : this.ballots.length < MAX_BALLOTS;
    return super.hasWork() || needsBallot;
  }

  /** Send `job`, or request a ballot if `job` is undefined. */
  sendRequest(job) {
    const unsentVotes = this.jobs.filter((other) => other.call === "votes" && other !== job).map(({ body }) => body);
    // On a shared computer, a restored vote may belong to another voter.
    this.#lastHolding = job?.isRestored ? [] : [...unsentVotes, ...this.ballots].map(({ ballot }) => ballot);
    if (job) return this.postJob(job, this.#lastHolding);
    const query = new URLSearchParams(this.query);
    for (const token of this.#lastHolding) query.append("holding", token);
    if (this.resumeToken && !this.#lastHolding.length) query.set("resume", this.resumeToken);
    return this.fetchApi(`ballot?${query}`, { cache: "no-store" });
  }

  handleResponse(job, result, status) {
    if (job?.isRestored) this.progress = result.progress ?? this.progress;
    else if (status >= 400) this.#handleError(job, result, status);
    else if (result.end === "expired") this.#clearBallots();
    else if (result.end === "closed") this.#stopVoting("closed");
    else if (job) this.#acceptNextBallot(result, job.call === "undo");
    else this.#acceptNextBallot({ next: result, end: null, progress: result.progress });
  }

  #acceptNextBallot({ next, end, progress }, shouldPrepend = false) {
    if (next) this.ballots[shouldPrepend ? "unshift" : "push"](next);
    this.ballots.splice(MAX_BALLOTS); // an undo prepends its ballot, which evicts the last one
    if (end === "quota" && progress?.done >= progress?.quota) this.ballots = []; // another window filled the quota
    this.resumeToken = next?.ballot ?? this.resumeToken;
    this.progress = progress;
    this.endCode = end;
    this.#isEndFinal = !this.#lastHolding.length;
  }

  #handleError(job, { code, detail }, status) {
    if (code === "no_undo") return;
    const isStaleBallot = code === "bad_ballot" || code === "expired_ballot";
    if (status === 409) {
      this.#acceptNextBallot({ end: code, progress: this.progress });
    } else if (isStaleBallot && (job || this.#lastHolding.length || this.resumeToken)) {
      this.#clearBallots();
      if (code === "bad_ballot") this.resumeToken = null;
    } else {
      this.#stopVoting(code === "closed" ? code : "stopped", detail);
    }
  }

  #clearBallots() {
    this.ballots = [];
    this.endCode = null;
  }

  #stopVoting(endCode, endMessage = "") {
    Object.assign(this, { ballots: [], endCode, endMessage });
    this.#isEndFinal = true;
  }
}

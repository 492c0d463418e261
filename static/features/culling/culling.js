// Rejects and restores pictures on the voting page of a board for sorting. Imported by vote.js.

import { MAX_BALLOTS } from "../../js/ballot_queue.js";
import { isStaleInput } from "../../js/input_guard.js";
import { translateMessage } from "../../js/notices.js";
import { resetZoom } from "./synced_zoom.js";

const TIMEOUT_MS = 8000;
const DOUBLE_CLICK_MS = 350;
const SIDES_BY_KEY = { ArrowLeft: "left", ArrowRight: "right" };

const [pair, rejectForm, outcome] = ["pair", "reject-form", "outcome"].map((id) => document.getElementById(id));

export class RejectControls {
  isBusy = false; // a request is in flight, so other input is ignored
  #rejectedIds = new Set(); // a ballot that was in flight may still contain one
  #wasJustRejected = false;
  #shownAt = 0; // when the pair after a rejection appeared, which a double click must not reject too

  /** `renderPage` updates the page from the state of `queue`. */
  constructor(queue, slug, renderPage) {
    Object.assign(this, { queue, renderPage, storageKey: `facemash-rejects:${slug}` });
    // The undo stack of rejections since the last vote. sessionStorage keeps it across a reload.
    this.rejections = rejectForm ? JSON.parse(sessionStorage.getItem(this.storageKey) ?? "[]") : [];
    if (!rejectForm) return;
    pair.addEventListener("click", (event) => {
      if (!event.target.closest("[name=reject]")) return;
      event.preventDefault();
      if (event.timeStamp - this.#shownAt > DOUBLE_CLICK_MS) this.#rejectSide(event.target.closest(".side").id);
    });
    addEventListener("keydown", (event) => {
      const isIgnored = event.altKey || event.ctrlKey || event.metaKey || event.target.matches("textarea");
      if (!event.shiftKey || isIgnored || !SIDES_BY_KEY[event.key] || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      if (!event.repeat && !isStaleInput(event)) this.#rejectSide(SIDES_BY_KEY[event.key]);
    });
  }

  /** Call when a new pair is displayed. */
  startBallot() {
    this.#shownAt = this.#wasJustRejected ? performance.now() : 0;
    this.#wasJustRejected = false;
    resetZoom();
  }

  clearRejections() {
    this.#saveRejections([]);
  }

  /** Remove the queued ballots that contain a rejected picture. */
  dropRejectedBallots() {
    const hasRejectedItem = ({ left, right }) => this.#rejectedIds.has(left.id) || this.#rejectedIds.has(right.id);
    if (!this.queue.ballots.some(hasRejectedItem)) return;
    this.queue.ballots = this.queue.ballots.filter((ballot) => !hasRejectedItem(ballot));
    queueMicrotask(() => this.queue.processJobs());
  }

  async undoRejection() {
    if (this.isBusy) return;
    const { id, name, ballot } = this.rejections.at(-1);
    if (!(await this.#postAction("restore", id))) return;
    this.#rejectedIds.delete(id);
    this.#saveRejections(this.rejections.slice(0, -1));
    if (!ballot) return location.reload();
    const isSamePair = ({ left, right }) => [ballot.left.id, ballot.right.id].every((itemId) => [left.id, right.id].includes(itemId));
    this.queue.ballots = [ballot, ...this.queue.ballots.filter((other) => !isSamePair(other))].slice(0, MAX_BALLOTS);
    this.queue.endCode = null;
    outcome.textContent = translateMessage("restored", { name });
    this.renderPage();
    this.queue.processJobs();
  }

  async #rejectSide(side) {
    if (this.isBusy || pair.hidden || !pair.hasAttribute("data-ready")) return;
    const [ballot] = this.queue.ballots;
    const { id, name } = ballot[side];
    if (!(await this.#postAction("reject", id))) return;
    this.#rejectedIds.add(id);
    this.#wasJustRejected = true;
    this.#saveRejections([...this.rejections, { id, name, ballot }]);
    outcome.textContent = translateMessage("rejected", { name });
    this.renderPage();
  }

  /** `action` is "reject" or "restore". Return whether the server confirmed it. */
  async #postAction(action, itemId) {
    this.isBusy = true;
    this.renderPage();
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    // Queued votes on the picture must arrive first, or they would not count.
    while (this.queue.jobs.length && navigator.onLine && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, 25));
    const body = new FormData(rejectForm);
    body.set(action, itemId);
    const request = { method: "POST", body, signal, headers: { Accept: "application/json" } };
    const isSaved = await fetch(rejectForm.action, request).then(({ status }) => status === 204, () => false);
    this.isBusy = false;
    if (!isSaved) {
      outcome.textContent = translateMessage("unconfirmed");
      this.renderPage();
    }
    return isSaved;
  }

  #saveRejections(rejections) {
    this.rejections = rejections;
    if (rejectForm) sessionStorage.setItem(this.storageKey, JSON.stringify(rejections.map(({ id, name }) => ({ id, name }))));
  }
}

// The voting page: turns clicks and key presses into votes, and displays the result of each.

import { BallotQueue, getPairNames } from "./ballot_queue.js";
import { handleCardClicks, isStaleInput, recordDraw, recordReplacement } from "./input_guard.js";
import { watchJudgedPairs } from "./judged_pairs.js";
import { createElement, restoreFailures, translateMessage, watchFailures } from "./notices.js";
import { hasOverflowingText, highlightChoice, preloadPair, renderPair } from "./pair.js";
import { handleChoiceKeys } from "./shortcuts.js";

const MAX_PRELOAD_ATTEMPTS = 3;
const PRELOAD_RETRY_MS = 1500;

const getElement = (id) => document.getElementById(id);
const [pair, outcome, undoButton] = ["pair", "outcome", "undo"].map(getElement);
undoButton.value = "undo"; // the server renders "back" between the questions of one pair
const config = JSON.parse(getElement("page-config").textContent);
const questionFlow = config.questionFlow && new (await import("./question_flow.js")).QuestionFlow(config.questionFlow);
const RejectControls = config.rejectModule && (await import(config.rejectModule)).RejectControls;
const queue = new BallotQueue(config);
const rejectControls = RejectControls ? new RejectControls(queue, config.slug, renderPage) : null;

const isPreloadedByBallot = new Map();
let currentBallot = null;
let shownAt = 0;
let undoneBallotToken = null; // of the ballot that the latest undo returned
let undoableVote = null; // {ballot, names}
let undoTimer;
let isRetrying = false;

async function preloadBallot(ballot) {
  isPreloadedByBallot.set(ballot, false);
  for (let attempt = 0; attempt < MAX_PRELOAD_ATTEMPTS; attempt++) {
    try {
      await preloadPair(ballot);
      isPreloadedByBallot.set(ballot, true);
      if (outcome.textContent === translateMessage("noPicture")) outcome.textContent = "";
      return renderPage();
    } catch {
      if (ballot === queue.ballots[0] && !isRetrying) outcome.textContent = translateMessage("noPicture");
      await new Promise((resolve) => setTimeout(resolve, PRELOAD_RETRY_MS));
    }
  }
  if (navigator.onLine) queue.discardBallot(ballot, translateMessage("noPictures"));
  else addEventListener("online", () => preloadBallot(ballot), { once: true });
}

function renderPage() {
  rejectControls?.dropRejectedBallots();
  for (const ballot of isPreloadedByBallot.keys()) if (!queue.ballots.includes(ballot)) isPreloadedByBallot.delete(ballot);
  for (const ballot of queue.ballots) if (!isPreloadedByBallot.has(ballot)) preloadBallot(ballot);
  const [nextBallot] = queue.ballots;
  const isReady = Boolean(isPreloadedByBallot.get(nextBallot)) && !queue.hasPendingUndo && !rejectControls?.isBusy;
  if (isReady && nextBallot !== currentBallot) {
    renderPair(nextBallot);
    if (currentBallot) getElement("announcer").textContent = translateMessage("pair", getPairNames(nextBallot));
    currentBallot = nextBallot;
    shownAt = performance.now();
    recordDraw();
    questionFlow?.startBallot(nextBallot, nextBallot.ballot === undoneBallotToken);
    rejectControls?.startBallot();
  }
  pair.toggleAttribute("data-ready", isReady);
  pair.setAttribute("aria-busy", !isReady);
  pair.dataset.unsent = queue.jobs.length;
  showEndState(nextBallot || queue.jobs.length ? null : queue.endCode);
  undoButton.disabled = false; // aria-disabled is used instead, because a disabled button loses the focus
  undoButton.setAttribute("aria-disabled", !undoableVote && !questionFlow?.choices.length && !rejectControls?.rejections.length);
  getElement("undo-form").hidden = pair.hidden && !rejectControls?.rejections.length && (!undoableVote || queue.endCode === "closed");
  if (queue.progress && getElement("progress")) {
    const { quota } = queue.progress;
    const done = queue.endCode === "quota" && pair.hidden ? quota : Math.min(Math.max(queue.voteCount, 0), quota);
    Object.assign(getElement("progress"), { max: quota, value: done });
    getElement("progress-text").textContent = translateMessage("progress", { done, quota });
  }
}

/** Show the section of vote/end_states.html for `endCode`, or the pair if `endCode` is null. */
function showEndState(endCode) {
  const hasChanged = pair.hidden !== Boolean(endCode);
  pair.hidden = getElement("other-choices").hidden = Boolean(endCode);
  if (queue.endMessage) getElement("stop-reason").textContent = queue.endMessage;
  if (endCode === "closed") getElement("closing")?.remove();
  for (const section of document.querySelectorAll("[data-end]")) {
    section.hidden = section.dataset.end !== endCode;
    if (hasChanged && !section.hidden && currentBallot) section.focus();
  }
}

/** Offer to undo `vote`, which was cast `ageMs` ago, for the rest of the undo window. */
function setUndoableVote(vote, ageMs = 0) {
  const remainingMs = config.undoMs - ageMs;
  undoableVote = remainingMs > 0 ? vote : null;
  clearTimeout(undoTimer);
  if (!undoableVote) return;
  undoTimer = setTimeout(() => {
    undoableVote = null;
    renderPage();
  }, remainingMs);
}

/** The cookie is partitioned by the embedding site, so browsers that block third-party cookies accept it. */
function setResumeCookie() {
  if (!config.embedded || !currentBallot) return;
  const attributes = `Path=/b/${config.slug}/embed/; Max-Age=31536000; Secure; SameSite=None; Partitioned`;
  document.cookie = `resume=${currentBallot.ballot}; ${attributes}`;
}

/** `choice` is the value of a choice button, or "undo". */
function handleChoice(choice) {
  if (choice === "undo" && questionFlow?.choices.length) {
    questionFlow.undoChoice();
  } else if (choice === "undo" && (rejectControls?.rejections.length || rejectControls?.isBusy)) {
    rejectControls.undoRejection();
  } else if (choice === "undo") {
    if (!undoableVote) return;
    queue.addJob("undo", { ballot: undoableVote.ballot }, undoableVote.names);
    setUndoableVote(null);
  } else {
    if (!pair.hasAttribute("data-ready")) return;
    if (questionFlow?.isTooEarly) outcome.textContent = translateMessage("early");
    else if (pair.dispatchEvent(new CustomEvent("before-choice", { detail: choice, cancelable: true }))) recordChoice(choice);
  }
  renderPage();
}

/** Answer the current question with `choice`, and cast the vote if that was the last question. */
function recordChoice(choice) {
  const voteFields = questionFlow ? questionFlow.addChoice(choice) : { choice };
  const names = getPairNames(currentBallot);
  recordDraw(); // of the next question, if there is one
  highlightChoice(choice);
  if (!isRetrying) {
    outcome.textContent = voteFields?.answers
      ? translateMessage("answered")
      : (translateMessage(choice) ?? translateMessage("chose", { name: names[choice] }));
  }
  if (!voteFields) return;
  setUndoableVote({ ballot: currentBallot.ballot, names });
  setResumeCookie();
  rejectControls?.clearRejections();
  queue.castVote(voteFields, performance.now() - shownAt);
}

const roundHalfAwayFromZero = (value) => Math.sign(value) * Math.round(Math.abs(value));

/**
 * Return an element with one side's rating change. It names any `revealedModel` in the past tense,
 * because the next A and B are already displayed.
 */
function createRatingChange(name, ratingUpdate, revealedModel) {
  const element = createElement("span", "", "rating-change");
  if (revealedModel) {
    element.append(createElement("i", translateMessage("was", { letter: name })), " ", createElement("span", revealedModel.name));
  } else {
    const rating = String(roundHalfAwayFromZero(ratingUpdate.rating)).replace("-", "−");
    element.append(createElement("span", name), " ", createElement("b", rating));
  }
  if (!ratingUpdate) return element;
  const change = roundHalfAwayFromZero(ratingUpdate.change);
  const [sign, className] = change > 0 ? ["+", "up"] : ["−", "down"];
  element.append(" ", change ? createElement("b", sign + Math.abs(change), className) : createElement("b", "±0"));
  return element;
}

function removeJudgedBallots(ballots) {
  if (ballots.includes(currentBallot)) {
    recordReplacement();
    outcome.textContent = translateMessage("judgedElsewhere");
  }
  queue.removeBallots(ballots);
}

pair.addEventListener("playback-failed", () => {
  outcome.textContent = "";
  queue.discardBallot(currentBallot, translateMessage("noRecordings"));
});
queue.addEventListener("change", renderPage);
queue.addEventListener("retry", ({ detail: { reason } }) => {
  isRetrying = true;
  outcome.classList.add("delayed");
  if (outcome.textContent !== translateMessage(reason)) outcome.textContent = translateMessage(reason);
});
queue.addEventListener("response", ({ detail: { job, result, failureStatus } }) => {
  if (isRetrying || failureStatus) outcome.textContent = "";
  isRetrying = false;
  outcome.classList.remove("delayed");
  if (failureStatus) {
    if (job.body.ballot === undoableVote?.ballot) setUndoableVote(null);
  } else if (job?.call === "undo") {
    outcome.textContent = translateMessage("undone");
    undoneBallotToken = result.next?.ballot;
  } else if (result.change || result.models) {
    const [left, right] = ["left", "right"].map((side) => createRatingChange(job.names[side], result.change?.[side], result.models?.[side]));
    outcome.replaceChildren(left, " ", right);
  }
});

for (const form of [pair, getElement("undo-form")]) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    handleChoice(event.submitter.value);
  });
}
handleCardClicks((side) => handleChoice(side.id));
addEventListener("click", (event) => {
  if (event.target.closest("a[target]")) setResumeCookie(); // the new tab continues as this voter, so the iframe must too
});
// An auto-repeating Enter would click the focused button repeatedly.
addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter" && !event.target.matches("textarea")) event.preventDefault();
});
handleChoiceKeys(({ value: choice }, event) => {
  const shouldScroll = choice === "skip" && (hasOverflowingText() || document.querySelector(".question details[open]"));
  if (shouldScroll || (pair.hidden && choice !== "undo")) return;
  event.preventDefault();
  if (!event.repeat && (choice === "undo" || !isStaleInput(event))) handleChoice(choice);
});
// While this page was in the back/forward cache, other pages may have sent its votes.
addEventListener("pageshow", (event) => event.persisted && restoreFailures());

const lastJob = queue.jobs.at(-1);
if (!lastJob) setUndoableVote(config.last, config.last?.ageMs);
else if (lastJob.call === "votes") setUndoableVote({ ballot: lastJob.body.ballot, names: lastJob.names }, Date.now() - lastJob.at);
watchFailures(queue);
watchJudgedPairs(queue, { canUseOtherDevices: config.canUseOtherDevices, onJudged: removeJudgedBallots });
restoreFailures();
queue.processJobs();

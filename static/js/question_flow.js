// Optional steps of a vote: further questions about the same pair, a note, and a minimum viewing time.

import { translateMessage } from "./notices.js";

const getElement = (id) => document.getElementById(id);
const reducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

export class QuestionFlow {
  choices = []; // one for each question answered so far about the current pair
  #ballot = null;
  #noteDrafts = new WeakMap(); // by ballot, for those that an undo has moved back in the queue
  #lastSentNote = "";
  #noteInput = getElement("note");

  constructor({ questions, viewMs }) {
    this.questions = Object.entries(questions);
    this.minViewMs = viewMs;
  }

  /** Whether the minimum viewing time of the current pair is still running. */
  get isTooEarly() {
    return getElement("pair").hasAttribute("data-early");
  }

  /** Show the first question for `ballot`. If `wasUndone`, restore the note that was sent with its vote. */
  startBallot(ballot, wasUndone) {
    if (this.#noteInput && this.#ballot) {
      this.#noteDrafts.set(this.#ballot, this.#noteInput.value);
      this.#noteInput.value = this.#noteDrafts.get(ballot) ?? (wasUndone ? this.#lastSentNote : "");
      this.#noteInput.closest("details").open = Boolean(this.#noteInput.value);
    }
    this.#ballot = ballot;
    this.choices = [];
    this.#showQuestion();
    if (this.minViewMs) startViewTimer(this.minViewMs);
  }

  /** Record `choice` for the current question. Return the vote's fields after the last question, else undefined. */
  addChoice(choice) {
    this.choices.push(choice);
    if (this.choices.length < this.questions.length) return this.#showQuestion(true);
    const [firstChoice, ...otherChoices] = this.choices.splice(0);
    const vote = { choice: firstChoice };
    if (otherChoices.length) {
      vote.answers = Object.fromEntries(otherChoices.map((answer, index) => [this.questions[index + 1][0], answer]));
    }
    this.#lastSentNote = this.#noteInput?.value.trim().replace(/\p{Surrogate}|\0/gu, "") ?? "";
    if (this.#lastSentNote) vote.note = this.#lastSentNote;
    if (this.#noteInput) this.#noteInput.value = "";
    this.#showQuestion();
    return vote;
  }

  /** Return to the previous question. */
  undoChoice() {
    this.choices.pop();
    this.#showQuestion(true);
  }

  #showQuestion(shouldAnnounce = false) {
    if (this.questions.length < 2) return;
    const [, question] = this.questions[this.choices.length];
    const heading = getElement("question-text");
    heading.textContent = question;
    const position = { step: this.choices.length + 1, steps: this.questions.length };
    getElement("step").textContent = translateMessage("step", position);
    if (!shouldAnnounce) return;
    getElement("announcer").textContent = question;
    scrollTo(0, 0); // on a phone, long outputs can push the question out of the viewport
    if (!reducedMotion.matches) heading.animate({ opacity: [0, 1], translate: ["24px", "0"] }, 250);
  }
}

let viewTimer;

/** Set `data-early` on the pair for `minViewMs`, and animate the progress bar meanwhile. */
export function startViewTimer(minViewMs) {
  getElement("pair").toggleAttribute("data-early", true);
  const bar = getElement("view-timer").firstElementChild;
  for (const animation of bar.getAnimations()) animation.cancel();
  bar.animate({ scale: ["0 1", "1 1"] }, { duration: minViewMs, easing: reducedMotion.matches ? "steps(1)" : "linear" });
  clearTimeout(viewTimer);
  viewTimer = setTimeout(() => {
    getElement("pair").removeAttribute("data-early");
    if (getElement("outcome").textContent === translateMessage("early")) getElement("outcome").textContent = "";
  }, minViewMs);
}

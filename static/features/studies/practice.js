// Practice pairs are plain forms. This adds the shortcuts, click handling, players and viewing timer of real pairs.

import { handleCardClicks, isStaleInput, recordDraw } from "../../js/input_guard.js";
import { translateMessage } from "../../js/notices.js";
import { setAspectRatio } from "../../js/pair.js";
import { startViewTimer } from "../../js/question_flow.js";
import { handleChoiceKeys, hasModifierKey } from "../../js/shortcuts.js";

const pair = document.getElementById("pair");

// Before the imports below, because the form can be submitted while they load.
recordDraw();
handleCardClicks((side) => pair.requestSubmit(side.querySelector(".choose")));

for (const image of pair.querySelectorAll(".card-media > img")) image.decode().then(() => setAspectRatio(image), () => {});
if (pair.querySelector(".player")) await import("../../js/players.js");
if (pair.querySelector("[data-read]")) await import("../../js/reader.js");
pair.setAttribute("aria-busy", false);
pair.dispatchEvent(new Event("pair-rendered"));

const { questionFlow } = JSON.parse(document.getElementById("page-config").textContent);
if (questionFlow?.viewMs && !pair.elements.given) startViewTimer(questionFlow.viewMs);

pair.addEventListener("submit", (event) => {
  if (pair.hasAttribute("data-early")) {
    document.getElementById("outcome").textContent = translateMessage("early");
    return event.preventDefault();
  }
  const choiceEvent = new CustomEvent("before-choice", { detail: event.submitter.value, cancelable: true });
  if (choiceEvent.detail !== "back" && !pair.dispatchEvent(choiceEvent)) event.preventDefault();
});

handleChoiceKeys((button, event) => {
  if (event.repeat || hasModifierKey(event) || isStaleInput(event)) return;
  if (!event.target.closest("input, audio, video")) button.click();
});

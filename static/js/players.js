// Audio and video on the voting page. Each side has a shortcut key, and voting is blocked until both have started.

import { translateMessage } from "./notices.js";

const SIDES_BY_KEY_CODE = { Digit1: "left", Numpad1: "left", Digit2: "right", Numpad2: "right" };
const MAX_FAILURES = 3;

const pair = document.getElementById("pair");
const outcome = document.getElementById("outcome");
const { uncounted: uncountedChoices } = JSON.parse(document.getElementById("page-config").textContent);
const startedPlayers = new WeakSet();
const failureCounts = new WeakMap();

const getPlayers = (ancestorSelector = "") => [...pair.querySelectorAll(`${ancestorSelector} .player`)];
const getUnplayedPlayers = () => getPlayers(".side").filter((player) => !startedPlayers.has(player) && !player.played.length);

function clearMessage(name) {
  if (outcome.textContent === translateMessage(name)) outcome.replaceChildren();
}

function updatePlayButtons() {
  const unplayedPlayers = getUnplayedPlayers();
  pair.toggleAttribute("data-unplayed", unplayedPlayers.length > 0);
  for (const player of getPlayers(".side")) {
    const button = player.closest(".side").querySelector("[data-play]");
    button.setAttribute("aria-pressed", !player.paused);
    button.classList.toggle("started", !unplayedPlayers.includes(player));
  }
  if (!unplayedPlayers.length) clearMessage("playBoth");
}

function togglePlayback(side) {
  const player = side.querySelector(".player");
  if (!player) return;
  if (player.error) player.load();
  if (player.paused) player.play().catch(() => {}); // a failure also fires an error event
  else player.pause();
}

function handlePlayerError(player) {
  failureCounts.set(player, (failureCounts.get(player) ?? 0) + navigator.onLine);
  player.pause();
  outcome.textContent = translateMessage("noMedia") ?? "";
  // Without this limit, a missing file would block the voter on this pair indefinitely.
  if (failureCounts.get(player) >= MAX_FAILURES && player.closest(".side")) {
    pair.dispatchEvent(new Event("playback-failed"));
  }
}

/** Media events do not bubble, so this listens in the capture phase. */
function addPlayerListener(type, listener) {
  pair.addEventListener(type, ({ target }) => {
    if (!target.matches(".player")) return;
    listener(target);
    updatePlayButtons();
  }, true);
}

addPlayerListener("playing", (player) => {
  startedPlayers.add(player);
  clearMessage("noMedia");
});
for (const type of ["play", "pause"]) pair.addEventListener(type, updatePlayButtons, true);
addPlayerListener("error", handlePlayerError);

pair.addEventListener("pair-rendered", () => {
  for (const player of getPlayers()) player.preload = "metadata"; // prefetched ballots load no media
  updatePlayButtons();
});
pair.addEventListener("before-choice", (event) => {
  if (getUnplayedPlayers().length && !uncountedChoices.includes(event.detail)) {
    event.preventDefault();
    outcome.textContent = translateMessage("playBoth");
  } else {
    for (const player of getPlayers()) player.pause();
  }
});
pair.addEventListener("click", ({ target }) => target.closest("[data-play]") && togglePlayback(target.closest(".side")));

addEventListener(
  "keydown",
  (event) => {
    const sideId = SIDES_BY_KEY_CODE[event.code];
    const isFocusElsewhere = event.target.matches("textarea, input") || document.querySelector("dialog[open]");
    if (sideId && !isFocusElsewhere && !(event.altKey || event.ctrlKey || event.metaKey || event.repeat || pair.hidden)) {
      if (event.target.matches(".player")) event.target.blur(); // so that the arrow keys vote again
      togglePlayback(document.getElementById(sideId));
    } else if (event.target.matches(".player") && event.key.startsWith("Arrow")) {
      event.stopPropagation(); // the focused player uses them to seek and to set the volume
    }
  },
  true,
);

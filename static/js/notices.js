// Reports failed votes and undos. Each failure is stored in localStorage, and shown on every page
// of the board until the voter has had time to read it.
//
// The stored record is {key, at, fate, names, code, detail, read}, where `fate` is the outbox's failure status.

import { RecordStore } from "./record_store.js";

const READING_TIME_MS = 4000; // for each failure
const RETENTION_MS = 7 * 24 * 60 * 60 * 1000;

const errorNotice = document.getElementById("vote-errors");
const store = new RecordStore(`facemash-lost:${errorNotice.dataset.board}:`);
const failuresByKey = new Map();
let shownAt = 0;

export const createElement = (tag, text, className = "") =>
  Object.assign(document.createElement(tag), { textContent: text, className });

/** Return the message `name` from a <template data-messages>, with its {placeholders} filled from `values`. */
export function translateMessage(name, values) {
  const messages = [...document.querySelectorAll("[data-messages]")].flatMap((template) => [...template.content.children]);
  const message = messages.find((element) => element.dataset.message === name);
  return message?.textContent.replace(/\{(\w+)\}/g, (_, key) => values[key]);
}

const getUnreadFailures = () => [...failuresByKey.values()].filter((failure) => !failure.read);

function createFailureItem({ names, code, detail }) {
  const item = createElement("li", "");
  if (names) item.append(createElement("b", translateMessage("pair", names)), " ");
  item.append(translateMessage(code) ?? detail);
  return item;
}

function renderFailures() {
  const elements = [...new Set(getUnreadFailures().map((failure) => failure.fate))].flatMap((status) => {
    const failures = getUnreadFailures().filter((failure) => failure.fate === status);
    const list = createElement("ul", "");
    list.append(...failures.map(createFailureItem));
    const pluralHeading = failures.length > 1 && translateMessage(`${status}Several`, { count: failures.length });
    return [createElement("p", pluralHeading || translateMessage(status)), list];
  });
  if (elements.length) errorNotice.firstElementChild.replaceChildren(...elements);
  if (elements.length) errorNotice.hidden = false;
  shownAt = Date.now();
  const hasFailedVote = [...failuresByKey.values()].some((failure) => failure.fate.endsWith("Counted"));
  for (const element of document.querySelectorAll("[data-all-counted]")) element.hidden ||= hasFailedVote;
}

function dismissFailures() {
  for (const failure of getUnreadFailures()) store.saveRecord(Object.assign(failure, { read: true }));
  errorNotice.hidden = true;
}

/** Show the failures that earlier pages stored, and delete those that are read and older than RETENTION_MS. */
export function restoreFailures() {
  for (const failure of store.getAll()) {
    if (failure.read && Date.now() - failure.at > RETENTION_MS) store.removeRecord(failure);
    else failuresByKey.set(failure.key, failure);
  }
  renderFailures();
}

/** Store and show each failure of `outbox`. A vote that counts dismisses them once the reading time has elapsed. */
export function watchFailures(outbox) {
  outbox.addEventListener("response", ({ detail: { job, result, failureStatus } }) => {
    const readingTimeMs = READING_TIME_MS * getUnreadFailures().length;
    if (result.counted && job.at > shownAt + readingTimeMs && !errorNotice.hidden) dismissFailures();
    if (!failureStatus) return;
    const key = `${store.prefix}${job.call}:${job.body.ballot}`;
    const code = result.code ?? result.reason;
    const failure = { key, at: job.at, fate: failureStatus, names: job.names, code, detail: result.detail };
    failuresByKey.set(key, failure);
    store.saveRecord(failure);
    renderFailures();
  });
}

Object.assign(errorNotice.lastElementChild, { hidden: false, onclick: dismissFailures });

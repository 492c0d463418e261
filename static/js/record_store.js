// JSON records in localStorage. A browser may deny access, especially in an iframe; nothing is stored then.

function tryStorage(operation, fallback) {
  try {
    return operation(localStorage);
  } catch {
    return fallback;
  }
}

/** Each record has its own `key`, which starts with `prefix`, so that two tabs never overwrite each other's records. */
export class RecordStore {
  constructor(prefix) {
    this.prefix = prefix;
  }

  /** Return the records in ascending order of their `at` timestamps. */
  getAll() {
    return tryStorage(Object.entries, [])
      .filter(([key]) => key.startsWith(this.prefix))
      .map(([, json]) => JSON.parse(json))
      .sort((a, b) => a.at - b.at);
  }

  /** Return whether `record` was stored. */
  saveRecord(record) {
    return tryStorage((storage) => !storage.setItem(record.key, JSON.stringify(record)), false);
  }

  removeRecord(record) {
    tryStorage((storage) => storage.removeItem(record.key));
  }
}

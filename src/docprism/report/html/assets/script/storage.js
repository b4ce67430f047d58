// JSON values in localStorage. It may be disabled or full, in which case nothing persists.

/** Returns the value stored under `key`, or `defaultValue` if it is missing or unreadable. */
export function readStorage(key, defaultValue) {
  try {
    return JSON.parse(localStorage.getItem(`docprism ${key}`)) ?? defaultValue;
  } catch {
    return defaultValue;
  }
}

/** Stores `value` under `key`, and returns whether that succeeded. */
export function writeStorage(key, value) {
  try {
    localStorage.setItem(`docprism ${key}`, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

// What the extension keeps in the browser.

/**
 * @template Value
 * @param {string} key
 * @param {Value} otherwise
 * @param {"local" | "session"} [area] `session` ends with the browser.
 * @returns {Promise<Value>}
 */
export async function stored(key, otherwise, area = "local") {
  return /** @type {Value | undefined} */ ((await chrome.storage[area].get(key))[key]) ?? otherwise;
}

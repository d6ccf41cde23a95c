// Putting a brief in the site's composer. Nothing here presses a key or a button.
/* global pause */
/* exported fillComposer, findComposer */

/**
 * It must stay for a moment, as a site may rebuild it while loading.
 * @param {Site} site
 * @param {number} seconds
 */
async function findComposer(site, seconds) {
  let previous;
  for (const deadline = Date.now() + seconds * 1000; Date.now() < deadline; await pause(250)) {
    const shown = [...document.querySelectorAll(site.composer)].findLast((element) => element.checkVisibility());
    const editable = shown instanceof HTMLTextAreaElement || (shown instanceof HTMLElement && shown.isContentEditable);
    if (editable && shown === previous) return shown;
    previous = shown;
  }
  throw new Error(`No message box was found. Log in to ${site.title} if need be, or paste the brief yourself.`);
}

/**
 * Add the text after any draft, once.
 * @param {Site} site
 * @param {string} text
 */
async function fillComposer(site, text) {
  const composer = await findComposer(site, 5);
  const content = () => (composer instanceof HTMLTextAreaElement ? composer.value : (composer.textContent ?? ""));
  const isFilled = () => content().replace(/\s/g, "").includes(text.replace(/\s/g, ""));
  if (isFilled()) return;

  const added = (content().trim() ? "\n\n" : "") + text.trimEnd();
  composer.focus();
  if (composer instanceof HTMLTextAreaElement) {
    composer.setSelectionRange(composer.value.length, composer.value.length);
  } else {
    let last = /** @type {Node} */ (composer);
    while (last.lastChild && last.lastChild.nodeName !== "BR") last = last.lastChild;
    const end = last instanceof Text ? last.length : Math.max(last.childNodes.length - 1, 0);
    getSelection()?.collapse(last, end);
    await pause(50); // an editor learns of the caret from an event
  }
  if (document.activeElement !== composer) {
    throw new Error("The message box could not be reached. Close what covers it, and paste the brief yourself.");
  }
  if (composer.hasAttribute("data-lexical-editor")) {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text/plain", added);
    composer.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  } else {
    document.execCommand("insertText", false, added); // a long paste would become an attachment
  }
  // Editors apply input late, so a second attempt could double the text.
  for (let waited = 0; waited < 2000; waited += 100) {
    await pause(100);
    if (isFilled()) return;
  }
  throw new Error(`${site.title} did not take the whole brief. Check the message box, or paste it yourself.`);
}

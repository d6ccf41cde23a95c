/** Light or dark: the system's choice, unless the user has made another. */

const THEME = "cv.theme";

export function restoreTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}

export function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  // Going back to the system's theme means following it again.
  localStorage.setItem(THEME, (document.documentElement.dataset.theme = next === system ? "" : next));
}

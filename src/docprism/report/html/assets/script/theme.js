// The light or dark theme. It follows the system's setting until the user selects one.
import { readStorage, writeStorage } from "./storage.js";

/** Applies the theme, and makes `button` toggle it. */
export function initThemeToggle(button) {
  const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
  let userTheme = readStorage("theme", null);
  const getTheme = () => userTheme ?? (darkModeQuery.matches ? "dark" : "light");

  function applyTheme() {
    document.documentElement.dataset.theme = getTheme();
    button.textContent = getTheme() === "dark" ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  }

  button.addEventListener("click", () => {
    userTheme = getTheme() === "dark" ? "light" : "dark";
    writeStorage("theme", userTheme);
    applyTheme();
  });
  darkModeQuery.addEventListener("change", applyTheme);
  applyTheme();
}

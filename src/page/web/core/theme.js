// Light and dark. The choice is the only thing that the page keeps in the browser's storage.

const THEME_KEY = "dreamstore-theme";

export function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
  ifStorageIsAllowed(() => localStorage.setItem(THEME_KEY, style.colorScheme));
}

export function restoreTheme() {
  ifStorageIsAllowed(() => {
    document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
  });
}

function ifStorageIsAllowed(use) {
  try {
    use();
  } catch {
    // The theme then lasts until a reload.
  }
}

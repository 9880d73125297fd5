const THEMES = ['system', 'light', 'dark'] as const;
const THEME_KEY = 'theme';

export type Theme = (typeof THEMES)[number];

export function currentTheme(): Theme {
  return THEMES.find((theme) => theme === localStorage.getItem(THEME_KEY)) ?? 'system';
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = currentTheme();
}

export function switchTheme(): Theme {
  localStorage.setItem(THEME_KEY, THEMES[(THEMES.indexOf(currentTheme()) + 1) % THEMES.length]);
  applyTheme();
  return currentTheme();
}

// Light and dark. The style sheet has the colours; canvases read them from there.
import { computed, signal } from "@preact/signals";
import { recall, remember } from "../lib/memory";

const system = matchMedia("(prefers-color-scheme: dark)");
const systemIsDark = signal(system.matches);
const chosen = signal(recall("theme"));

system.addEventListener("change", () => (systemIsDark.value = system.matches));

export const palette = computed(() => {
  const isDark = chosen.value ? chosen.value === "dark" : systemIsDark.value;
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  const style = getComputedStyle(document.documentElement);
  const named = (name: string) => style.getPropertyValue(`--${name}`).trim();
  return {
    isDark, named, font: `11px ${named("font")}`, page: named("page"), text: named("text"), muted: named("muted"), line: named("line"),
    grid: named("grid"), band: named("band"), accent: named("accent"), dense: named("dense"), danger: named("danger"),
  };
});

export type Palette = typeof palette.value;

export function toggleTheme(): void {
  const wantsDark = !palette.value.isDark;
  chosen.value = wantsDark === systemIsDark.value ? undefined : wantsDark ? "dark" : "light";
  remember("theme", chosen.value);
}

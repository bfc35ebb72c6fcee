// What the user has chosen within each view and tab: filters, searches, folds, sorts and the like.
// They are texts, so that a link can hold them. The empty one is the default.
import { batch, signal, type Signal } from "@preact/signals";

export type Setting = [view: string, name: string, value: string];

export class Settings {
  private readonly views = new Map<string, Map<string, Signal<string>>>();
  private readonly changes = signal(0);

  private holder(view: string, name: string): Signal<string> {
    const own = this.views.get(view) ?? new Map<string, Signal<string>>();
    const found = own.get(name) ?? signal("");
    this.views.set(view, own.set(name, found));
    return found;
  }

  get(view: string, name: string): string {
    return this.holder(view, name).value;
  }

  set(view: string, name: string, value: string): void {
    batch(() => {
      this.holder(view, name).value = value;
      this.changes.value = this.changes.peek() + 1;
    });
  }

  /** Those that are not at their default, in an order that does not depend on when they were set. */
  get all(): Setting[] {
    void this.changes.value;
    const all = [...this.views].flatMap(([view, own]) => [...own].map(([name, value]): Setting => [view, name, value.peek()]));
    return all.filter(([, , value]) => value).sort();
  }

  replace(settings: Setting[]): void {
    batch(() => {
      for (const [view, name] of this.all) this.set(view, name, "");
      for (const setting of settings) this.set(...setting);
    });
  }
}

export const parseIds = (text: string): number[] => text.split(",").filter((id) => /^-?\d+$/.test(id)).map(Number);

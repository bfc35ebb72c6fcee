// What a component knows of the view or tab that it is in.
import { createContext } from "preact";
import { useCallback, useContext, useMemo, useRef } from "preact/hooks";
import type { Range } from "../api/types";
import type { Folding, Node } from "../lib/tree";
import { useSession } from "./session";
import { parseIds } from "./settings";

/** An output's id, or the name of a built-in tab. */
export const ViewId = createContext("");

/** A tab that is left stays as it is, out of sight. */
export const IsShown = createContext(true);

export function useSetting(name: string): [string, (value: string) => void] {
  const { settings } = useSession();
  const view = useContext(ViewId);
  return [settings.get(view, name), useCallback((value) => settings.set(view, name, value), [settings, view, name])];
}

/** One setting for each column. Those that are empty are left out. */
export function useColumnSettings(name: string, ids: number[]): [Record<number, string>, (id: number, value: string) => void] {
  const { settings } = useSession();
  const view = useContext(ViewId);
  const all = ids.map((id) => [id, settings.get(view, name + id)] as const);
  return [Object.fromEntries(all.filter(([, value]) => value)), (id, value) => settings.set(view, name + id, value)];
}

export function useFlag(name: string): [boolean, (isOn: boolean) => void] {
  const [value, set] = useSetting(name);
  return [!!value, (isOn) => set(isOn ? "1" : "")];
}

/** The selection on the timeline. A hidden tab keeps the last that it showed, and so asks the server nothing. */
export function useSelection(): Range | undefined {
  const { viewport } = useSession();
  const shown = useRef<Range>();
  if (useContext(IsShown)) shown.current = viewport.selection.value;
  return shown.current;
}

/** `startsOpen` must keep its identity from one render to the next. */
export function useFolding(startsOpen: (node: Node) => boolean): Folding {
  const [opened, setOpened] = useSetting("open");
  const [closed, setClosed] = useSetting("closed");
  return useMemo(() => {
    const [open, shut] = [new Set(parseIds(opened)), new Set(parseIds(closed))];
    const isOpen = (node: Node) => open.has(node.entry.id) || (!shut.has(node.entry.id) && startsOpen(node));
    function setOpen(nodes: Node[], wanted: boolean) {
      for (const node of nodes.filter((each) => isOpen(each) !== wanted)) {
        (wanted ? shut : open).delete(node.entry.id);
        if (startsOpen(node) !== wanted) (wanted ? open : shut).add(node.entry.id);
      }
      setOpened([...open].join());
      setClosed([...shut].join());
    }
    return { isOpen, setOpen, reset: () => [setOpened, setClosed].forEach((set) => set("")) };
  }, [opened, closed, startsOpen]);
}

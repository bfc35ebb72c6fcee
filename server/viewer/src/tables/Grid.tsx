// A table of which only the lines in view exist.
import type { ComponentChildren } from "preact";
import { useId, useMemo } from "preact/hooks";
import { parseQuantity } from "../lib/format";
import { clamp } from "../lib/range";
import type { LineScroll } from "./scroll";

const LEAST_CHARACTERS = 6;
const MAX_CHARACTERS = 90;

export interface GridColumn {
  name: string;
  tooltip?: string;
  maxCharacters?: number;
  /** In place of the name. */
  header?: ComponentChildren;
}

export interface GridLine {
  texts: string[];
  /** Where given, in place of the texts. */
  cells?: ComponentChildren[];
  kind?: string;
}

interface Props {
  label: string;
  columns: GridColumn[];
  size: number;
  scroll: LineScroll;
  /** Undefined while the line is being fetched. */
  lineAt: (index: number) => GridLine | undefined;
  cursor?: number;
  onCursor?: (index: number, extending: boolean) => void;
  onActivate?: (index: number) => void;
}

/** Columns only ever widen, so that they hold still while lines go by. */
function useShapes(columns: GridColumn[], lines: (GridLine | undefined)[]) {
  const shapes = useMemo(() => columns.map(({ name }) => ({ width: Math.max(LEAST_CHARACTERS, name.length + 3), isText: false })), [columns.map(({ name }) => name).join()]);
  shapes.forEach((shape, column) => {
    for (const line of lines) {
      const text = line?.texts[column] ?? "";
      shape.width = clamp(text.length, shape.width, Math.max(shape.width, columns[column]?.maxCharacters ?? MAX_CHARACTERS));
      shape.isText ||= !["", "---", "NULL"].includes(text) && Number.isNaN(parseQuantity(text.trim()));
    }
  });
  return shapes;
}

export function Grid({ label, columns, size, scroll, lineAt, cursor, onCursor, onActivate }: Props) {
  const id = useId();
  const indexes = Array.from({ length: clamp(size - scroll.first, 0, scroll.count + 1) }, (_, i) => scroll.first + i);
  const lines = indexes.map(lineAt);
  const shapes = useShapes(columns, lines);
  const alignment = (column: number) => (shapes[column]?.isText ? "" : "number");

  function onKeyDown(event: KeyboardEvent) {
    if (event.target !== event.currentTarget || !onCursor || !size) return;
    const steps: Record<string, number> = { ArrowUp: -1, ArrowDown: 1, PageUp: -scroll.count, PageDown: scroll.count, Home: -size, End: size };
    const step = steps[event.key];
    if (event.key === "Enter" && cursor !== undefined) onActivate?.(cursor);
    if (!step) return;
    event.preventDefault();
    const next = clamp((cursor ?? scroll.first - 1) + step, 0, size - 1);
    scroll.show(next);
    onCursor(next, event.shiftKey);
  }

  return (
    <div
      class="grid" role="grid" tabIndex={0} aria-label={label} aria-rowcount={size + 1} ref={scroll.ref}
      aria-activedescendant={cursor === undefined ? undefined : id + cursor} onScroll={scroll.onScroll} onWheel={scroll.onWheel} onKeyDown={onKeyDown}
    >
      <div class="sheet" style={{ "--columns": shapes.map(({ width }) => `calc(${width}ch + 18px)`).join(" ") }}>
        <div role="row" class="head" aria-rowindex={1}>
          {columns.map((column, i) => <div key={i} role="columnheader" class={alignment(i)} title={column.tooltip}>{column.header ?? column.name}</div>)}
        </div>
        {indexes.map((index, i) => (
          <div
            key={index} id={id + index} role="row" aria-rowindex={index + 2} aria-selected={index === cursor} class={lines[i]?.kind}
            onClick={(event) => onCursor?.(index, event.shiftKey)} onDblClick={() => onActivate?.(index)}
          >
            {lines[i]?.texts.map((text, column) => (
              <div key={column} role="gridcell" class={alignment(column)} title={text.length > (shapes[column]?.width ?? 0) ? text : undefined}>
                {lines[i]?.cells?.[column] ?? text}
              </div>
            ))}
          </div>
        ))}
      </div>
      <div style={{ height: scroll.travel }} />
    </div>
  );
}

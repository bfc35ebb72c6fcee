import type { Folding } from "../lib/tree";
import { Icon } from "../lib/widgets";
import { isSpacer, nameOf, type Row } from "./rows";

const INDENT = 10;
const MAX_INDENTS = 10;

interface Props {
  rows: Row[];
  scrollTop: number;
  folding: Folding;
  cursor: number | undefined;
  idPrefix: string;
  onChoose: (row: Row) => void;
}

export function RowNames({ rows, scrollTop, folding, cursor, idPrefix, onChoose }: Props) {
  return (
    <div class="names">
      {rows.filter((row) => !isSpacer(row)).map((row) => {
        const isOpen = folding.isOpen(row.node);
        const style = { top: row.top - scrollTop, height: row.height, paddingLeft: 4 + INDENT * Math.min(row.indent, MAX_INDENTS) };
        return (
          <div
            key={row.entry.id} id={idPrefix + row.entry.id} role="treeitem" style={style} title={row.node.entry.labels.join("  ")}
            class={`row ${row.entry.hasData ? "" : "heading"} ${row.isSequel ? "sequel" : ""}`}
            aria-label={row.label ? undefined : `${nameOf(row.node)}, continued`} aria-level={row.indent + 1}
            aria-expanded={row.canFold ? isOpen : undefined} aria-selected={row.entry.id === cursor}
            onClick={() => {
              if (row.canFold) folding.setOpen([row.node], !isOpen);
              onChoose(row);
            }}
          >
            {row.canFold ? <Icon name={isOpen ? "open" : "closed"} /> : <i class="icon" />}
            <span>{row.label}</span>
          </div>
        );
      })}
    </div>
  );
}

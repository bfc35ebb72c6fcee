import { lastName } from "../lib/names";
import type { Folding, Node } from "../lib/tree";
import { Icon } from "../lib/widgets";
import { isSpacer, nameOf, type Row } from "./rows";

const INDENT = 10;
const MAX_INDENTS = 12;
const ROOM = 40;

interface Props {
  rows: Row[];
  scrollTop: number;
  folding: Folding;
  cursor: number | undefined;
  idPrefix: string;
  onChoose: (row: { id: number }) => void;
  onPin: (node: Node) => void;
}

export function RowNames({ rows, scrollTop, folding, cursor, idPrefix, onChoose, onPin }: Props) {
  return (
    <div class="names">
      {rows.filter((row) => !isSpacer(row)).map((row) => {
        const { node, entry, label } = row;
        const isOpen = folding.isOpen(node);
        const style = { top: row.top - scrollTop, height: row.height, paddingLeft: 4 + INDENT * Math.min(row.indent, MAX_INDENTS) };
        const canPin = label && !row.isSequel && !(row.isPinned && row.indent);
        return (
          <div
            key={entry.id} id={idPrefix + entry.id} role="treeitem" style={style} title={node.entry.labels.join("  ").trim()}
            class={`row ${entry.hasData || !node.children.length ? "" : "heading"} ${row.isSequel ? "sequel" : ""} ${row.isPinned ? "pinned" : ""}`}
            aria-label={label || `${nameOf(node)}, continued`} aria-level={row.indent + 1}
            aria-expanded={row.canFold ? isOpen : undefined} aria-selected={entry.id === cursor}
            onClick={({ target }) => {
              if ((target as Element).closest("button")) return onPin(node);
              if (row.canFold) folding.setOpen([node], !isOpen);
              onChoose({ id: entry.id });
            }}
          >
            {row.canFold ? <Icon name={isOpen ? "open" : "closed"} /> : <i class="icon" />}
            <span>{label.length > ROOM ? lastName(label) : label}</span>
            {canPin && <button type="button" class="pin" tabIndex={-1} title={row.isPinned ? "Unpin (P)" : "Pin to the top (P)"}><Icon name="pin" /></button>}
          </div>
        );
      })}
    </div>
  );
}

import { useState } from "preact/hooks";
import type { SqlTable } from "../api/answers";

/** Every table with its columns. A click on a name types it. */
export function SqlTables({ tables, onName }: { tables: SqlTable[]; onName: (name: string) => void }) {
  const [filter, setFilter] = useState("");
  const has = (text: string) => text.toLowerCase().includes(filter.toLowerCase());
  const found = tables.filter(({ name, description, columns }) => has(name) || has(description) || columns.some((column) => has(column.name)));
  return (
    <>
      <header>
        <div class="tools">
          <input type="search" placeholder="Filter tables" aria-label="Filter tables" value={filter} onInput={(event) => setFilter(event.currentTarget.value)} />
          <span class="muted clipped">A result's row with <code>ts</code> leads to the timeline.</span>
        </div>
      </header>
      <ul class="schema" aria-label="Tables">
        {found.map(({ name, description, columns }) => (
          <li key={name}>
            <p class="clipped" title={description}><button type="button" class="link" onClick={() => onName(name)}>{name}</button> <span class="muted">{description}</span></p>
            {columns.filter((column) => !column.name.startsWith("_")).map((column) => (
              <button key={column.name} type="button" class="quiet" title={`${[column.type, column.unit].filter(Boolean).join(", ")}: ${column.description}`} onClick={() => onName(column.name)}>
                {column.name}
              </button>
            ))}
          </li>
        ))}
      </ul>
    </>
  );
}

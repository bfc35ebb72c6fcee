// The column that a table is sorted by.
import { Icon } from "../lib/widgets";
import { useSetting } from "../state/view";

export interface Order {
  column: number;
  sign: 1 | -1;
}

/** A first click on a column of figures puts the largest first. */
export function useOrder(usual?: Order) {
  const [text, setText] = useSetting("sort");
  const [, minus, digits] = /^(-?)(\d+)$/.exec(text) ?? [];
  const order: Order | undefined = digits ? { column: Number(digits), sign: minus ? -1 : 1 } : usual;
  const headerOf = (title: string, column: number, isText: boolean) => (
    <button type="button" class="sort" onClick={() => setText(`${(order?.column === column ? order.sign > 0 : !isText) ? "-" : ""}${column}`)}>
      {title}{order?.column === column && <Icon name={order.sign > 0 ? "up" : "open"} />}
    </button>
  );
  return { order, key: order && order.sign * (order.column + 1), headerOf };
}

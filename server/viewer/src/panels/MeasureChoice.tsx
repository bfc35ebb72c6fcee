import { useLoad } from "../lib/load";
import { Choice } from "../lib/widgets";
import { useSession } from "../state/session";

/** What a flame graph weighs, where there is a choice. The empty value is the default. */
export function MeasureChoice({ value, onChange }: { value: string; onChange: (measure: string) => void }) {
  const { api, viewport } = useSession();
  // Asked apart from the graph, so that a choice that fails can be taken back. An instant costs least.
  const instant = { start: viewport.bounds.start, end: viewport.bounds.start };
  const measures = useLoad((signal) => api.callGraph({ requested_timerange: instant, max_nodes: 1 }, signal), [api]).data?.measures ?? [];
  const options = measures.map(({ name }, i): [string, string] => [i || name === value ? name : "", name]);
  if (value && !measures.some(({ name }) => name === value)) options.push([value, value]);
  return options.length > 1 ? <Choice label="Measure" value={value} options={options} onChange={onChange} /> : null;
}

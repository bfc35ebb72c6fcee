import { Check } from "../lib/widgets";

export function MergeNumbered(props: { checked: boolean; onChange: (isOn: boolean) => void }) {
  return <span title="Names that differ only in a number are one: frame 1 and frame 2 are frame *"><Check label="Merge numbered" {...props} /></span>;
}

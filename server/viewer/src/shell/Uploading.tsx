import { Dialog } from "../dialogs/Dialog";
import { plural } from "../lib/format";
import { Problem, Progress } from "../lib/widgets";
import type { Uploads } from "../state/uploads";

export function Uploading({ progress, failures, opened, cancel }: Uploads) {
  const outcome = opened ? `Opened ${plural(opened, "trace")}, and left out ${failures.length}` : "Nothing could be opened";
  return (
    <Dialog title={progress ? "Opening" : outcome} onClose={progress ? undefined : cancel}>
      {progress && <Progress {...progress} />}
      {failures.map((failure, i) => <Problem key={i} text={failure} />)}
      <p><button type="button" onClick={cancel}>{progress ? "Cancel" : "OK"}</button></p>
    </Dialog>
  );
}

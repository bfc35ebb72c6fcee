import { useErrorBoundary } from "preact/hooks";
import { tokenWanted } from "../api/token";
import { Dialog } from "../dialogs/Dialog";
import { Help } from "../dialogs/Help";
import { OpenTrace } from "../dialogs/OpenTrace";
import { SignIn } from "../dialogs/SignIn";
import { messageOf } from "../lib/format";
import { Problem } from "../lib/widgets";
import { dialog, page } from "../state/page";
import { uploads } from "../state/uploads";
import { Header } from "./Header";
import { Uploading } from "./Uploading";
import { Waiting } from "./Waiting";
import { Workspace } from "./Workspace";

export function App() {
  const [failure] = useErrorBoundary(reportError) as [unknown, unknown];
  const now = page.value;
  const session = now.kind === "open" ? now.session : undefined;
  const close = () => (dialog.value = undefined);
  if (failure) return <Problem text={`The viewer failed: ${messageOf(failure)}. Reload the page to go on.`} />;
  return (
    <>
      <Header session={session} />
      {session ? <Workspace key={session} session={session} /> : <Waiting page={now} />}
      {dialog.value === "open" && <Dialog title="Open a trace" onClose={close}><OpenTrace /></Dialog>}
      {dialog.value === "help" && <Dialog title="Keys and gestures" onClose={close}><Help /></Dialog>}
      {uploads.value && <Uploading {...uploads.value} />}
      {tokenWanted.value && <SignIn {...tokenWanted.value} />}
    </>
  );
}

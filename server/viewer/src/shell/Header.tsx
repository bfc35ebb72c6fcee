import { useState } from "preact/hooks";
import { signOut, token } from "../api/token";
import { Icon, IconButton } from "../lib/widgets";
import { canWrite } from "../state/access";
import { writeLink } from "../state/link";
import { dialog, openLibrary } from "../state/page";
import type { Session } from "../state/session";
import { palette, toggleTheme } from "../state/theme";
import { Warnings } from "./Warnings";
import { showsInspector } from "./Workspace";

const CONFIRMATION_MS = 1500;

function CopyLink({ session }: { session: Session }) {
  const [isCopied, setCopied] = useState(false);
  async function copy() {
    const link = new URL(writeLink(session), location.href).href;
    try {
      await navigator.clipboard.writeText(link);
      setCopied(true);
      setTimeout(() => setCopied(false), CONFIRMATION_MS);
    } catch {
      // Over plain HTTP, only localhost has a clipboard.
      prompt("Copy this link", link);
    }
  }
  return <button type="button" class="quiet" onClick={() => void copy()}><Icon name="link" />{isCopied ? "Copied" : "Copy link"}</button>;
}

export function Header({ session }: { session: Session | undefined }) {
  return (
    <header class="top">
      <button type="button" class="quiet brand" title="The library of all traces" aria-label="Library" onClick={openLibrary}><img src="icon.svg" alt="" />Tracewell</button>
      {session && <button type="button" class="quiet name" title="About this trace" onClick={() => (dialog.value = "trace")}><span>{session.experiment.name}</span></button>}
      {session && canWrite.value && <button type="button" onClick={() => (dialog.value = "open")}><Icon name="folder" />Open trace</button>}
      {session && <button type="button" onClick={() => (dialog.value = "views")}><Icon name="add" />Add view</button>}
      <span class="spring">{session && <Warnings experiment={session.experiment} />}</span>
      {session && <CopyLink session={session} />}
      <a href="openapi.yaml" target="_blank">API</a>
      {token.value && <button type="button" class="quiet" onClick={signOut}>Sign out</button>}
      <IconButton icon="theme" label="Dark theme" pressed={palette.value.isDark} onClick={toggleTheme} />
      <IconButton icon="help" label="Keys and gestures" onClick={() => (dialog.value = "help")} />
      {session && <IconButton icon="side" label="Side panel" pressed={showsInspector.value} onClick={() => (showsInspector.value = !showsInspector.value)} />}
    </header>
  );
}

import { useState } from "preact/hooks";
import { signIn } from "../api/token";
import { Check, Problem, submitting } from "../lib/widgets";
import { Dialog } from "./Dialog";

export function SignIn({ reason }: { reason?: string }) {
  const [text, setText] = useState("");
  const [isLasting, setLasting] = useState(false);
  return (
    <Dialog title="Sign in">
      <form class="fields" onSubmit={submitting(() => signIn(text.trim(), isLasting))}>
        <p>This server wants a token. Whoever runs it can make one with <code>tracewell token add NAME --role reader</code>.</p>
        <label>Token<input type="password" required pattern="\s*[!-~]+\s*" autocomplete="current-password" value={text} onInput={(event) => setText(event.currentTarget.value)} /></label>
        <Problem text={reason} />
        <p class="actions">
          <button type="submit" class="primary">Sign in</button>
          <Check label="Remember it in this browser" checked={isLasting} onChange={setLasting} />
        </p>
      </form>
    </Dialog>
  );
}

// The page while no experiment is open.
import { Pending, Progress } from "../lib/widgets";
import { Library } from "../library/Library";
import type { Page } from "../state/page";
import { indexingProgress } from "../state/uploads";

export function Waiting({ page }: { page: Page }) {
  if (page.kind === "library") return <Library error={page.error} />;
  return <main class="waiting"><div>{page.kind === "indexing" ? <Progress {...indexingProgress(page.experiment)} /> : <Pending of={{ busy: true }} />}</div></main>;
}

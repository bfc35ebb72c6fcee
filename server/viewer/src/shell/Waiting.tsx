// The page while no experiment is open.
import { OpenTrace } from "../dialogs/OpenTrace";
import { formatBytes, plural } from "../lib/format";
import { Pending, Problem } from "../lib/widgets";
import { followAddress, type Page } from "../state/page";

function Progress({ title, fraction, text }: { title: string; fraction: number; text: string }) {
  return (
    <>
      <h1>{title}</h1>
      {fraction > 0 ? <progress key="known" aria-label={title} value={fraction} /> : <progress aria-label={title} />}
      <p class="muted" role="status">{text}</p>
    </>
  );
}

function contentOf(page: Page) {
  switch (page.kind) {
    case "uploading":
      return (
        <>
          <Progress title={`Uploading ${page.name}`} fraction={page.sent / page.size} text={`${formatBytes(page.sent)} of ${formatBytes(page.size)}`} />
          <p><button type="button" onClick={followAddress}>Cancel</button></p>
        </>
      );
    case "indexing": {
      const { name, traces, nbEvents } = page.experiment;
      const percent = traces.reduce((sum, { properties }) => sum + parseFloat(properties.progress ?? "100"), 0) / traces.length;
      return <Progress title={`Indexing ${name}`} fraction={percent / 100} text={`${plural(nbEvents, "event")} so far`} />;
    }
    case "welcome":
      return <><h1>Open a trace</h1><Problem text={page.error} /><OpenTrace /></>;
    default:
      return <Pending of={{ busy: true }} />;
  }
}

export const Waiting = ({ page }: { page: Page }) => <main class="waiting"><div>{contentOf(page)}</div></main>;

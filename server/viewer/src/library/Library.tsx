// The start page: every trace that the server has, and the ways to add one.
import { useState } from "preact/hooks";
import { listTags, searchLibrary, type LibraryEntry, type Shelf } from "../api/library";
import { OpenTrace } from "../dialogs/OpenTrace";
import { formatNumber } from "../lib/format";
import { useFollow, useLoad } from "../lib/load";
import { Check, Choice, Empty, Pending, Problem } from "../lib/widgets";
import { canWrite } from "../state/access";
import { currentLink } from "../state/link";
import { uploads } from "../state/uploads";
import { Entries } from "./Entries";

const PAGE = 100;
const FIELDS = ["search", "tag", "state", "since", "before", "sort", "order"] as const;
const SHELVES: [Shelf, string][] = [["experiments", "Experiments"], ["traces", "Single traces"]];

export type Wanted = Record<(typeof FIELDS)[number], string>;

/** The search is in the address, so that Back and links find it again. */
function useWanted() {
  const [, setVersion] = useState(0);
  const link = currentLink();
  const shelf: Shelf = link.get("library") === "traces" ? "traces" : "experiments";
  const wanted = Object.fromEntries(FIELDS.map((name) => [name, link.get(name) ?? ""])) as Wanted;
  function change(changed: Partial<Wanted>, to = shelf) {
    const fields = Object.entries({ ...wanted, ...changed }).filter(([, value]) => value);
    history.replaceState(null, "", `#${new URLSearchParams([["library", to], ...fields]).toString()}`);
    setVersion((old) => old + 1);
  }
  return { shelf, wanted, change };
}

export function Library({ error }: { error?: string }) {
  const { shelf, wanted, change } = useWanted();
  const [limit, setLimit] = useState(PAGE);
  const [version, setVersion] = useState(0);
  const reasons = [version, uploads.value?.progress === undefined];
  const found = useFollow(async (signal) => ({ shelf, ...(await searchLibrary(shelf, { ...wanted, limit: String(limit) }, signal)) }), [shelf, JSON.stringify(wanted), limit, ...reasons]);
  const tags = useFollow(listTags, reasons).data ?? [];
  const isEmpty = found.data?.total === 0;
  const loose = useLoad(isEmpty && shelf === "experiments" ? (signal) => searchLibrary("traces", { ...wanted, limit: "1" }, signal) : undefined, [found.data]).data?.total;
  const chosenTags = wanted.tag.split(",").filter(Boolean);
  const toggleTag = (tag: string) => change({ tag: (chosenTags.includes(tag) ? chosenTags.filter((each) => each !== tag) : [...chosenTags, tag]).join() });
  const isNarrowed = !!(wanted.search || wanted.tag || wanted.state || wanted.since || wanted.before);
  const entries: LibraryEntry[] = found.data?.entries ?? [];
  const date = (name: "since" | "before", label: string) => (
    <label class="check">{label}<input type="date" value={wanted[name]} onChange={(event) => change({ [name]: event.currentTarget.value })} /></label>
  );

  return (
    <main class="library">
      <section aria-label="Library" aria-busy={found.busy}>
        <Problem text={error} />
        <div class="actions">
          <h1>Library</h1>
          <input type="search" placeholder="Search names, paths, tags and notes" aria-label="Search the library" value={wanted.search} onInput={(event) => change({ search: event.currentTarget.value })} />
          <Choice label="Show" value={shelf} options={SHELVES} onChange={(to) => change({}, to as Shelf)} />
        </div>
        <div class="actions muted">
          {date("since", "Added from")}{date("before", "to before")}
          <Check label="Only failed" checked={wanted.state === "failed"} onChange={(isOn) => change({ state: isOn ? "failed" : "" })} />
          {tags.map(({ name }) => <button key={name} type="button" class="tag" aria-pressed={chosenTags.includes(name)} onClick={() => toggleTag(name)}>{name}</button>)}
        </div>
        {!found.data ? <Pending of={found} /> : isEmpty ? (
          <Empty>
            {isNarrowed ? "Nothing matches." : loose ? "No experiment has been opened yet." : canWrite.value ? "There are no traces yet. Drop one on this page." : "There are no traces yet."}
            {!!loose && <> <button type="button" class="link" onClick={() => change({}, "traces")}>Show the single traces ({formatNumber(loose)})</button></>}
          </Empty>
        ) : <Entries key={found.data.shelf} shelf={found.data.shelf} entries={entries} wanted={wanted} onWanted={change} onTag={toggleTag} onChanged={() => setVersion(version + 1)} />}
        {found.data && found.data.total > entries.length && (
          <p class="actions muted">{formatNumber(entries.length)} of {formatNumber(found.data.total)}<button type="button" onClick={() => setLimit(Math.min(2 * limit, 10_000))}>Show more</button></p>
        )}
      </section>
      {canWrite.value && <aside aria-label="Open a trace"><OpenTrace /></aside>}
    </main>
  );
}

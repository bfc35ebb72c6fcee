// The session as the fragment of the page's address. Links are kept by their readers, so these
// names must go on working. docs/viewer.md lists them.
import { length, parseRange, rangeText } from "../lib/range";
import { questionFor } from "./places";
import type { Session } from "./session";

const PREFIX = "org.eclipse.tracecompass.";

const shorten = (id: string) => id.replaceAll(PREFIX, "~");
const expand = (id: string) => id.replaceAll("~", PREFIX);

export const currentLink = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export function writeLink(session: Session): string {
  const { viewport, picked, question, flame, tab } = session;
  const link = new URLSearchParams({ experiment: session.experiment.UUID });
  const put = (name: string, value: string | false | undefined) => value && link.append(name, value);
  const row = picked.value?.isTime ? picked.value : undefined;

  put("range", length(viewport.range.value) < length(viewport.bounds) && rangeText(viewport.range.value));
  put("select", viewport.selection.value && rangeText(viewport.selection.value));
  put("why", question.value && `${question.value.tid ?? question.value.span}@${rangeText(question.value)}`);
  put("why-request", question.value?.trace_id);
  put("why-trace", question.value?.trace);
  put("threads", question.value && !session.showsOnlyPath.value && "all");
  link.append("tab", shorten(tab.value ?? ""));
  put("baseline", flame.value.baseline);
  put("group", flame.value.groupBy !== "all" && flame.value.groupBy);
  put("inverted", flame.value.inverted && "1");
  put("measure", flame.value.measure);
  put("markers", session.markerSet.value);
  put("sql", tab.value === "sql" && session.sql.value);
  put(row?.state ? "state" : "row", row && `${row.entry.id}@${shorten(row.view)}`);
  for (const id of session.views.value.length ? session.views.value : [""]) link.append("view", shorten(id));
  // These need no escape in a fragment, and it reads better without.
  return `#${link.toString().replace(/%(3A|40|7E)/g, decodeURIComponent)}`;
}

/** What the link leaves out, or has wrong, stays as it is. */
export function readLink(session: Session, link: URLSearchParams): void {
  const { viewport } = session;
  const numbered = (name: string) => /^(-?\d+)@(.+)$/.exec(link.get(name) ?? "")?.slice(1) ?? [];

  viewport.show(parseRange(link.get("range")) ?? viewport.bounds);
  viewport.selection.value = parseRange(link.get("select"));
  if (link.has("view")) session.views.value = [...new Set(link.getAll("view").filter(Boolean).map(expand))];
  if (link.has("tab")) session.tab.value = expand(link.get("tab") ?? "") || undefined;
  session.flame.value = {
    baseline: link.get("baseline") ?? "", groupBy: link.get("group") ?? "all", inverted: link.has("inverted"), measure: link.get("measure") ?? "",
  };
  session.markerSet.value = link.get("markers") ?? "";
  session.sql.value = link.get("sql") ?? undefined;

  const [, id, times] = /^(.+)@(.+)$/.exec(link.get("why") ?? "") ?? [];
  const request = link.get("why-request");
  const subject = request ? { span: id, trace_id: request } : { tid: id };
  session.question.value = questionFor({ ...subject, trace: link.get("why-trace") ?? undefined }, parseRange(times));
  session.showsOnlyPath.value = link.get("threads") !== "all";

  const [entry, view] = numbered(link.has("state") ? "state" : "row");
  if (view) session.target.value = { view: expand(view), entry: Number(entry), at: link.has("state") ? viewport.selection.value?.start : undefined };
}

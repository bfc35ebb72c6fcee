// The session as the fragment of the page's address. Links are kept by their readers, so these
// names must go on working. docs/viewer.md lists them.
import { batch } from "@preact/signals";
import { length, parseRange, rangeText } from "../lib/range";
import { openDefaults } from "./opening";
import { questionFor, traceKeyOf, traceOfKey } from "./places";
import type { Session } from "./session";
import type { Setting } from "./settings";

const PREFIX = "org.eclipse.tracecompass.";
const ROW_FIELDS = ["state", "instant", "row"];

const shorten = (id: string) => id.replaceAll(PREFIX, "~");
const expand = (id: string) => id.replaceAll("~", PREFIX);

export const currentLink = (): URLSearchParams => new URLSearchParams(location.hash.slice(1));

export function writeLink(session: Session): string {
  const { viewport, picked, question, flame, tab } = session;
  const views = session.views.value;
  const link = new URLSearchParams({ experiment: session.experiment.UUID });
  const put = (name: string, value: string | false | undefined) => value && link.append(name, value);
  const row = picked.value?.isTime ? picked.value : undefined;

  put("range", length(viewport.range.value) < length(viewport.bounds) && rangeText(viewport.range.value));
  put("select", viewport.selection.value && rangeText(viewport.selection.value));
  put("why", question.value && `${question.value.tid ?? question.value.span}@${rangeText(question.value)}`);
  put("why-request", question.value?.trace_id);
  put("why-trace", question.value && traceKeyOf(question.value, session.experiment.traces));
  put("threads", question.value && !session.showsOnlyPath.value && "all");
  put("request", session.request.value);
  link.append("tab", shorten(tab.value ?? ""));
  put("baseline", flame.value.baseline);
  put("group", flame.value.groupBy !== "all" && flame.value.groupBy);
  put("inverted", flame.value.inverted && "1");
  put("numbered", flame.value.mergesNumbered && "merged");
  put("measure", flame.value.measure);
  put("markers", session.markerSet.value);
  put("sql", tab.value === "sql" && session.sql.now);
  // No state of a row stands for a call of no length.
  put(row?.state && length(row.state) ? "state" : row?.instant ? "instant" : "row", row && `${row.entry.id}@${shorten(row.view)}`);
  for (const id of views.length ? views : [""]) link.append("view", shorten(id));
  for (const [view, name, value] of session.settings.all) {
    // The name of a built-in tab has no dot, as the id of an output that was closed has.
    put(`${name}@${views.includes(view) ? views.indexOf(view) : view}`, (views.includes(view) || !view.includes(".")) && value);
  }
  // These need no escape in a fragment, and it reads better without.
  return `#${link.toString().replace(/%(3A|40|7E|2C)/g, decodeURIComponent)}`;
}

function readViews(session: Session, link: URLSearchParams) {
  openDefaults(session);
  if (link.has("view")) session.views.value = [...new Set(link.getAll("view").filter(Boolean).map(expand))];
  if (link.has("tab")) session.tab.value = expand(link.get("tab") ?? "") || undefined;
  const settings = [...link].flatMap(([key, value]): Setting[] => {
    const [name = "", view] = key.split("@");
    return view ? [[session.views.value[Number(view)] ?? view, name, value]] : [];
  });
  if (link.has("view") || settings.length) session.settings.replace(settings);
}

function readQuestion(session: Session, link: URLSearchParams) {
  const [, id, times] = /^(.+)@(.+)$/.exec(link.get("why") ?? "") ?? [];
  const request = link.get("why-request");
  const subject = request ? { span: id, trace_id: request } : { tid: id };
  session.question.value = questionFor({ ...subject, ...traceOfKey(link.get("why-trace") ?? undefined, session.experiment.traces) }, parseRange(times));
  session.showsOnlyPath.value = link.get("threads") !== "all";
  session.request.value = link.get("request") ?? (session.showsOnlyPath.value && request ? request : "");
}

/**
 * What the link leaves out, or has wrong, gets its default. One that this tab wrote itself, and
 * comes back to by a reload or Back, has an older query than the editor.
 */
export function readLink(session: Session, link: URLSearchParams, isOwn: boolean): void {
  const { viewport } = session;
  const query = link.get("sql");
  const field = ROW_FIELDS.find((name) => link.has(name));
  const [, entry, view] = /^(-?\d+)@(.+)$/.exec(link.get(field ?? "") ?? "") ?? [];
  batch(() => {
    session.restorations.value++;
    viewport.show(parseRange(link.get("range")) ?? viewport.bounds);
    session.select(parseRange(link.get("select")));
    readViews(session, link);
    readQuestion(session, link);
    session.flame.value = {
      baseline: link.get("baseline") ?? "", groupBy: link.get("group") ?? "all", inverted: link.has("inverted"), measure: link.get("measure") ?? "",
      mergesNumbered: link.get("numbered") === "merged",
    };
    session.markerSet.value = link.get("markers") ?? "";
    if (query && !(isOwn && session.sql.now !== undefined)) session.sql.replace(query);
    const at = field === "row" ? undefined : viewport.selection.value?.start;
    if (view) session.target.value = { view: expand(view), entry: Number(entry), at, isInstant: field === "instant", isRestored: true };
  });
}

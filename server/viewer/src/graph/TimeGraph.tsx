// Rows of states beside their names. Only the rows in view exist, on the page or in memory.
import type { ComponentChildren } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import type { Range } from "../api/types";
import { Canvas } from "../lib/Canvas";
import { ancestorsOf } from "../lib/tree";
import { Empty, IconButton, Pending } from "../lib/widgets";
import { useSession } from "../state/session";
import { useSetting } from "../state/view";
import type { Viewport } from "../state/viewport";
import { Axis } from "../timeline/Axis";
import { Frame, type Heading } from "../timeline/Frame";
import { plotWidth } from "../timeline/layout";
import { Plot, type Point } from "../timeline/Plot";
import { arrowsToDraw } from "./arrows";
import { idsAround, useContent } from "./content";
import { hitTest, stateAt } from "./find";
import { HitTooltip } from "./HitTooltip";
import { handleRowKey } from "./keyboard";
import { useModel, type Model } from "./model";
import { paintScene, type Scene } from "./paint";
import { PATH_VIEW } from "./pathSource";
import { usePicking } from "./picking";
import { RowNames } from "./RowNames";
import { bottomOf, idsOf, rowIndexAt, type Row } from "./rows";
import { useScroller } from "./scroller";
import { useSearch } from "./search";
import type { Source } from "./source";
import { Legend, SearchBox } from "./Tools";

const EMPTY_HEIGHT = 56;
const BOTTOM_MARGIN = 4;
/** With fewer rows, a filter for them is clutter. */
const FILTER_FROM_ROWS = 12;
/** Pinned rows that would take more of the view than this scroll with the others. */
const MAX_PINNED_SHARE = 0.75;

interface Props {
  source: Source;
  viewport: Viewport;
  heading?: Heading;
  tools?: ComponentChildren;
  /** Whether another source is on its way. */
  isBusy?: boolean;
}

/** The rows in view, with the pinned ones moved to its top, and for any entry the row that stands for it. */
function useVisible({ rows, pinnedRows, rowsById, nodes }: Model, scrollTop: number, height: number) {
  return useMemo(() => {
    const band = bottomOf(pinnedRows.at(-1));
    const held = band <= MAX_PINNED_SHARE * height ? pinnedRows.map((row) => ({ ...row, top: row.top + Math.floor(scrollTop) })) : [];
    const [first, last] = [rowIndexAt(rows, scrollTop), rowIndexAt(rows, scrollTop + height)];
    const visible = [...held, ...rows.slice(first, last + 1).filter((row) => !held.length || (!row.isPinned && row.top >= bottomOf(held.at(-1))))];
    const shown = new Map(visible.flatMap((row) => idsOf(row).map((id) => [id, row] as const)));
    const own = (id: number) => shown.get(id) ?? rowsById.get(id);
    function rowOf(id: number): Row | undefined {
      const node = own(id) ? undefined : nodes.get(id);
      return node ? ancestorsOf(node).map(({ entry }) => own(entry.id)).find(Boolean) : own(id);
    }
    return { visible, shown, rowOf, ids: [...new Set([...held.flatMap(idsOf).filter((id) => id >= 0), ...idsAround(rows, first, last)])] };
  }, [rows, scrollTop, height]);
}

export function TimeGraph({ source, viewport, heading, tools, isBusy = false }: Props) {
  const session = useSession();
  const idPrefix = useId();
  const [arrowChoice, chooseArrows] = useSetting("arrows");
  const [pointer, setPointer] = useState<Point>();

  const model = useModel(source, viewport.isTime && source.id !== PATH_VIEW ? session.pathThreads.value : undefined);
  const { rows, looks, loaded, folding, togglePin } = model;
  const picking = usePicking(source, viewport, model);
  const { cursor, picked } = picking;
  const search = useSearch(source, viewport, model, picking);
  const rowsHeight = bottomOf(rows.at(-1)) + BOTTOM_MARGIN;
  const scroller = useScroller(rowsHeight, bottomOf(model.pinnedRows.at(-1)), !cursor || cursor.stays ? undefined : model.rowsById.get(cursor.id), cursor);
  const { height, scrollTop } = scroller;
  const width = plotWidth(scroller.width, viewport.namesWidth.value);
  const range = viewport.range.value;
  const { visible, shown, rowOf, ids } = useVisible(model, scrollTop, height);
  const content = useContent(source, viewport, width, ids, search.filter, arrowChoice !== "none");
  const arrows = arrowsToDraw(content.data?.arrows ?? [], range, { shown, rowOf }, source.id === PATH_VIEW ? arrowChoice || "all" : arrowChoice);

  const scene: Scene = {
    range, isTime: viewport.isTime, width, height, scrollTop, visible, shown, rowOf, looks, content: content.data,
    matcher: search.matcher, matches: search.found?.matches ?? [],
    arrows: arrows.drawn, ownArrows: (picked && session.relatives.value.data?.arrows) || [],
    outlined: picked?.state ? [{ id: picked.entry.id, state: picked.state }] : [], pickedInstant: picked?.instant,
  };
  const hovered = pointer && hitTest(scene, pointer);
  if (hovered?.state) scene.outlined.push({ id: hovered.row.entry.id, state: hovered.state });

  function onSelect(dragged: Range, from: Point, isClick: boolean) {
    const hit = hitTest(scene, from);
    const id = hit?.row.entry.id;
    const instant = hit?.annotation?.entryId === -1 ? undefined : hit?.annotation;
    if (!hit || !isClick) picking.pick(id, undefined, dragged);
    else if (hit.state ?? instant) picking.pick(instant?.entryId ?? id, hit.state ?? instant);
    else if (hit.isHole) void stateAt(source, hit.row.entry.id, from.time).catch(() => undefined).then((state) => picking.pick(id, state, state ?? dragged));
    else picking.pick(hit.annotation && id, hit.annotation, hit.annotation ? undefined : dragged);
  }

  function onFilter(text: string) {
    model.setFilter(text);
    scroller.toTop();
  }

  const hasMany = !!heading && model.nodes.size >= FILTER_FROM_ROWS;
  const allTools = (
    <>
      {tools}
      <Legend content={content.data} looks={looks} />
      {(arrowChoice === "none" || arrows.count > 0) && (
        <IconButton icon="arrows" label="All arrows" pressed={arrows.drawn.length > 0} onClick={() => chooseArrows(arrows.drawn.length ? "none" : "all")} />
      )}
      {hasMany && <IconButton icon={model.isCompact ? "unfold" : "fold"} label={model.isCompact ? "Unfold the rows" : "Fold all rows"} onClick={() => model.foldAll(!model.isCompact)} />}
      {(hasMany || !!model.filter) && <input type="search" placeholder="Filter rows" aria-label="Filter rows" value={model.filter} onInput={(event) => onFilter(event.currentTarget.value)} />}
      <SearchBox search={search} hasFilters={source.leavesHoles} />
    </>
  );
  // The same element as before is not rendered again, which a pan would otherwise do in each frame.
  const names = useMemo(() => (
    <RowNames rows={visible} scrollTop={scrollTop} folding={folding} cursor={cursor?.id} idPrefix={idPrefix} onChoose={picking.setCursor} onPin={togglePin} />
  ), [visible, folding, cursor?.id, togglePin]);

  return (
    <Frame heading={heading} tools={allTools} height={rows.length ? rowsHeight : EMPTY_HEIGHT} busy={isBusy || loaded.busy || content.busy}>
      {!viewport.isTime && <Axis viewport={viewport} onSelect={(dragged) => picking.pick(undefined, undefined, dragged)} />}
      {content.error && <Pending of={content} />}
      {!loaded.data ? <Pending of={loaded} /> : !rows.length ? <Empty>{model.filter ? "No row has such a name." : "This view has no rows."}</Empty> : (
        <div
          class="rows" role="tree" tabIndex={0} aria-label={`Rows of ${heading?.title ?? "the graph"}`} ref={scroller.ref}
          aria-activedescendant={cursor && idPrefix + cursor.id} onScroll={scroller.onScroll}
          onKeyDown={(event) => handleRowKey(event, model, picking, viewport, content.data) && event.preventDefault()}
        >
          <div style={{ height: rowsHeight, minHeight: "100%", overflow: "clip" }}>
            <div class="lane" style={{ height }}>
              {names}
              <Plot viewport={viewport} width={width} onSelect={onSelect} onHover={setPointer} onScroll={(pixels) => scroller.element.current?.scrollBy(0, pixels)}>
                <Canvas width={width} height={height} paint={(pen, colors) => paintScene(pen, colors, scene)} />
              </Plot>
            </div>
          </div>
        </div>
      )}
      {hovered && <HitTooltip hit={hovered} point={pointer} source={source} looks={looks} measure={viewport.measure} />}
    </Frame>
  );
}

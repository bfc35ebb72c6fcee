// Rows of states beside their names. Only the rows in view exist, on the page or in memory.
import type { ComponentChildren } from "preact";
import { useCallback, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Range } from "../api/types";
import { Canvas } from "../lib/Canvas";
import { useSize } from "../lib/size";
import { Empty, IconButton, Pending } from "../lib/widgets";
import { useSession } from "../state/session";
import type { Viewport } from "../state/viewport";
import { Axis } from "../timeline/Axis";
import { Frame, type Heading } from "../timeline/Frame";
import { plotWidth } from "../timeline/layout";
import { Plot, type Point } from "../timeline/Plot";
import { idsAround, useContent } from "./content";
import { hitTest, stateAt } from "./find";
import { HitTooltip } from "./HitTooltip";
import { handleRowKey } from "./keyboard";
import { useModel } from "./model";
import { paintScene, type Scene } from "./paint";
import { PATH_VIEW } from "./pathSource";
import { usePicking } from "./picking";
import { RowNames } from "./RowNames";
import { bottomOf, rowIndexAt, type Row } from "./rows";
import type { Source } from "./source";
import { Legend, Search } from "./Tools";

const EMPTY_HEIGHT = 56;
const BOTTOM_MARGIN = 4;
/** With fewer rows, a filter for them is clutter. */
const FILTER_FROM_ROWS = 12;

interface Props {
  source: Source;
  viewport: Viewport;
  heading?: Heading;
  tools?: ComponentChildren;
  /** Whether another source is on its way. */
  isBusy?: boolean;
}

/** Follows a scrolling element, and scrolls to `row` whenever `reasons` change. */
function useScroller(row: Row | undefined, reasons: unknown[]) {
  const [size, measure] = useSize();
  const [scrollTop, setScrollTop] = useState(0);
  const element = useRef<HTMLElement | null>(null);
  const ref = useCallback((mounted: HTMLElement | null) => {
    measure((element.current = mounted));
    if (mounted) setScrollTop(mounted.scrollTop);
  }, []);
  useLayoutEffect(() => {
    const scroller = element.current;
    if (!row || !scroller || (row.top >= scroller.scrollTop && bottomOf(row) <= scroller.scrollTop + scroller.clientHeight)) return;
    scroller.scrollTop = row.top - scroller.clientHeight / 3;
  }, [...reasons, !!row]);
  return { ...size, scrollTop, ref, element, onScroll: () => setScrollTop(element.current?.scrollTop ?? 0) };
}

export function TimeGraph({ source, viewport, heading, tools, isBusy = false }: Props) {
  const session = useSession();
  const idPrefix = useId();
  const [nameFilter, setNameFilter] = useState("");
  const [search, setSearch] = useState("");
  const [wantsArrows, setWantsArrows] = useState(true);
  const [pointer, setPointer] = useState<Point>();

  const model = useModel(source, nameFilter, viewport.isTime && source.id !== PATH_VIEW ? session.pathThreads.value : undefined);
  const { rows, rowsById, looks, loaded } = model;
  const picking = usePicking(source, viewport, model);
  const { cursor, picked } = picking;
  const scroller = useScroller(rowsById.get(cursor?.id ?? -1), [cursor, model.kept]);
  const { height, scrollTop } = scroller;
  const width = plotWidth(scroller.width);
  const range = viewport.range.value;
  const [first, last] = [rowIndexAt(rows, scrollTop), rowIndexAt(rows, scrollTop + height)];
  const content = useContent(source, viewport, width, idsAround(rows, first, last), search, wantsArrows);

  const scene: Scene = {
    range, width, height, scrollTop, rowsById, looks, content: content.data,
    visible: rows.slice(first, last + 1), outlined: picked?.state ? [{ id: picked.entry.id, state: picked.state }] : [],
  };
  const hovered = pointer && hitTest(scene, pointer);
  if (hovered?.state) scene.outlined.push({ id: hovered.row.entry.id, state: hovered.state });

  function onSelect(dragged: Range, from: Point, isClick: boolean) {
    const hit = hitTest(scene, from);
    const id = hit?.row.entry.id;
    if (!hit || !isClick) picking.pick(id, undefined, dragged);
    else if (hit.state) picking.pick(id, hit.state);
    else if (hit.annotation) picking.pick(id, undefined, { start: hit.annotation.time, end: hit.annotation.time + hit.annotation.duration });
    else if (!hit.isHole) picking.pick(undefined, undefined, dragged);
    else void stateAt(source, hit.row.entry.id, from.time).catch(() => undefined).then((state) => picking.pick(id, state, state ?? dragged));
  }

  const allTools = (
    <>
      {tools}
      <Legend content={content.data} looks={looks} />
      {(!wantsArrows || !!content.data?.arrows.length) && (
        <IconButton icon="arrows" label="Arrows" pressed={wantsArrows} onClick={() => setWantsArrows(!wantsArrows)} />
      )}
      {!!heading && model.nodes.size >= FILTER_FROM_ROWS && (
        <input type="search" placeholder="Filter rows" aria-label="Filter rows" value={nameFilter} onInput={(event) => setNameFilter(event.currentTarget.value)} />
      )}
      <Search source={source} viewport={viewport} model={model} picking={picking} text={search} onInput={setSearch} />
    </>
  );
  const rowsHeight = bottomOf(rows.at(-1)) + BOTTOM_MARGIN;

  return (
    <Frame heading={heading} tools={allTools} height={rows.length ? rowsHeight : EMPTY_HEIGHT} busy={isBusy || loaded.busy || content.busy}>
      {!viewport.isTime && <Axis viewport={viewport} onSelect={(dragged) => picking.pick(undefined, undefined, dragged)} />}
      {content.error && <Pending of={content} />}
      {!loaded.data ? <Pending of={loaded} /> : !rows.length ? <Empty>{nameFilter ? "No row has such a name." : "This view has no rows."}</Empty> : (
        <div
          class="rows" role="tree" tabIndex={0} aria-label={`Rows of ${heading?.title ?? "the graph"}`} ref={scroller.ref}
          aria-activedescendant={cursor && idPrefix + cursor.id} onScroll={scroller.onScroll}
          onKeyDown={(event) => handleRowKey(event.key, model, picking, viewport, content.data) && event.preventDefault()}
        >
          <div style={{ height: rowsHeight, minHeight: "100%", overflow: "clip" }}>
            <div class="lane" style={{ height }}>
              <RowNames
                rows={scene.visible} scrollTop={scrollTop} folding={model.folding} cursor={cursor?.id} idPrefix={idPrefix}
                onChoose={(row) => picking.setCursor({ id: row.entry.id })}
              />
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

// Every lane has names on the left and a scroll bar's room on the right, so that their plots line up.

const GUTTER = 16;

export const plotWidth = (laneWidth: number, namesWidth: number): number => Math.max(0, laneWidth - namesWidth - GUTTER);

// Every lane has names on the left and a scroll bar's room on the right, so that their plots line up.

const NAMES_WIDTH = 220;
const GUTTER = 16;

export const plotWidth = (laneWidth: number): number => Math.max(0, laneWidth - NAMES_WIDTH - GUTTER);

// Maps time to pixels. A long stretch in which nothing ran is folded, so that a retry an hour later leaves the turn readable.

const foldFrom = 10_000;
const foldWidth = 44;
const tickSpacing = 90;
const tickSteps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 300_000, 1_800_000, 3_600_000];

function busyStretches(intervals) {
  const stretches = [];
  for (const { from, to = from } of intervals.toSorted((a, b) => a.from - b.from)) {
    const last = stretches.at(-1);
    if (last && from - last.to < foldFrom) last.to = Math.max(last.to, to);
    else stretches.push({ from, to });
  }
  return stretches;
}

function timeScale(intervals, left, right) {
  const stretches = busyStretches(intervals);
  const fold = Math.min(foldWidth, (right - left) / 2 / stretches.length);
  const busy = stretches.reduce((sum, { from, to }) => sum + to - from, 0);
  const perMillisecond = (right - left - fold * (stretches.length - 1)) / Math.max(busy, 1);
  let edge = left;
  for (const stretch of stretches) {
    stretch.x = edge;
    edge += (stretch.to - stretch.from) * perMillisecond + fold;
  }
  const x = time => {
    const stretch = stretches.findLast(({ from }) => from <= time) ?? stretches[0];
    return stretch.x + (time - stretch.from) * perMillisecond;
  };
  const folds = stretches.slice(1).map((stretch, index) => ({ x: stretch.x - fold, width: fold, length: stretch.from - stretches[index].to }));
  return { x, folds, ticks: ticksOf(stretches[0], perMillisecond, Math.min(tickSpacing, (right - left) / 5)) };
}

// Past a fold the offsets would be no round numbers, so the folds' own labels take over.
function ticksOf({ from, to, x }, perMillisecond, spacing) {
  const step = tickSteps.find(candidate => candidate * perMillisecond >= spacing) ?? to - from;
  return Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => ({ x: x + index * step * perMillisecond, offset: index * step }));
}

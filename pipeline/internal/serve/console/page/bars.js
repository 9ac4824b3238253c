// Draws a small bar chart, with its key and its table. Across, it measures in percent, so it fits any width and its text keeps its size.
//
// A chart has slots, each with a name, perhaps a tick for the axis, and its figures unless it is still to come.
// Its first series is the whole bar, and the others are parts of that. They stand inside it side by side, since they may overlap.

const plotHeight = 84;
const barShare = 0.76;
const mostGridLines = 4;
const textures = ['whole', 'solid', 'hatched'];

// A unit says how an amount is written in full and on an axis, and which steps an axis may have.
const amounts = {
  inWords: value => number(value),
  onAxis: value => value.toLocaleString('en', { notation: 'compact' }),
  step: least => [1, 2, 5, 10].map(digit => digit * 10 ** Math.floor(Math.log10(Math.max(least, 1)))).find(step => step >= least),
};
const durations = {
  inWords: value => duration(value),
  onAxis: value => value === 0 ? '0' : duration(value),
  step: least => tickSteps.find(step => step >= least) ?? tickSteps.at(-1),
};

// The hatching is defined once for all the charts of a view.
function barPatterns() {
  return svg('svg', { class: 'patterns', 'aria-hidden': 'true' },
    svg('pattern', { id: 'hatching', width: 4, height: 4, patternUnits: 'userSpaceOnUse', patternTransform: 'rotate(45)' },
      svg('rect', { width: 4, height: 4 }), svg('line', { x1: 2, x2: 2, y2: 4 })));
}

function barKey(series) {
  return series.length > 1 && html('ul', { class: 'key', 'aria-hidden': 'true' }, series.map(({ name }, index) =>
    html('li', {}, svg('svg', { width: 12, height: 12 }, svg('rect', { class: textures[index], x: 0.5, y: 0.5, width: 11, height: 11 })), name)));
}

function figureInWords({ of, unit = amounts, isEstimate }, figures) {
  const value = of(figures);
  if (!isPresent(value)) return 'none';
  return `${value > 0 && isEstimate?.(figures) ? 'about ' : ''}${unit.inWords(value)}`;
}

function barChart({ label, slotTitle, series, slots, limit }) {
  const [whole] = series, { unit = amounts } = whole;
  const height = slot => whole.of(slot.figures) ?? 0;
  const past = slots.filter(slot => slot.figures);
  const highest = past.reduce((a, b) => height(b) > height(a) ? b : a);
  const most = Math.max(height(highest), limit ?? 0);
  const step = unit.step(most / mostGridLines);
  const lines = Math.max(1, Math.ceil(most / step));
  const y = value => plotHeight * (1 - value / (lines * step));
  const peak = height(highest) > 0 ? `${whole.name}: at most ${figureInWords(whole, highest.figures)}, ${highest.name}` : 'Nothing to show';
  const columns = series.map(one => ({ title: one.name, class: 'numeric', cell: slot => figureInWords(one, slot.figures) }));
  return [
    svg('svg', { class: 'bars', role: 'img', 'aria-label': `${label}. ${peak}. The table that follows has each figure.`, height: plotHeight },
      Array.from({ length: most > 0 ? lines + 1 : 1 }, (_, line) => gridLine(y(line * step), unit.onAxis(line * step))),
      slots.map((slot, index) => drawSlot(slot, series, y, 100 * index / slots.length, 100 / slots.length)),
      limit && svg('line', { class: 'limit', x2: '100%', y1: y(limit), y2: y(limit) }),
      most === 0 && svg('text', { class: 'middle', x: '50%', y: plotHeight / 2 }, 'None')),
    html('details', {}, html('summary', { 'aria-label': `Table: ${label}` }, 'Table'),
      table(label, [{ title: slotTitle, cell: slot => slot.name }, ...columns], past, slot => slot.name)),
  ];
}

function gridLine(y, label) {
  return [svg('line', { class: 'rule', x2: '100%', y1: y, y2: y }), svg('text', { class: 'end', x: -6, y }, label)];
}

function drawSlot({ name, tick, figures }, series, y, left, width) {
  const middle = `${left + width / 2}%`;
  const label = tick && svg('text', { class: 'middle', x: middle, y: plotHeight + 13 }, tick);
  if (!figures) return svg('g', {}, label);
  const [whole, ...parts] = series;
  const edge = left + width * (1 - barShare) / 2;
  const bar = (one, texture, from, share) => {
    const top = Math.min(y(one.of(figures)), plotHeight - 1.5); // The least amount still shows.
    return one.of(figures) > 0 && svg('rect', {
      class: texture, x: `${edge + from * width * barShare}%`, width: `${share * width * barShare}%`, y: top, height: plotHeight - top,
    });
  };
  return svg('g', {}, label,
    svg('title', {}, [name, ...series.map(one => `${one.name}: ${figureInWords(one, figures)}`)].join('\n')),
    bar(whole, 'whole', 0, 1),
    parts.map((part, index) => bar(part, textures[index + 1], index / parts.length, 1 / parts.length)),
    whole.isEstimate?.(figures) && svg('text', { class: 'middle', x: middle, y: y(whole.of(figures)) - 7 }, '≈'));
}

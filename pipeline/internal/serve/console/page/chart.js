// Draws one turn's shapes as SVG, at the width that it has, so that text keeps its size.

const laneNames = { input: 'Messages', window: 'Window', model: 'Model', commit: 'Commit', delivery: 'Delivery' };
const laneHeight = 32;
const barHeight = 22;
const inputRowHeight = 20;
const inputRows = 4;
const axisHeight = 24;
const narrowChart = 520;
// A turn under way starts with room to grow into, so that it does not rescale at once.
const roomToGrow = 5000;
const ruler = new OffscreenCanvas(1, 1).getContext('2d');

function textWidth(text) {
  ruler.font = '12px system-ui, sans-serif';
  return ruler.measureText(text).width;
}

function chart(shapes, width, description, now) {
  const left = width < narrowChart ? 72 : 92, right = width - 12;
  const start = Math.min(...shapes.map(shape => shape.from));
  const scale = timeScale(now ? [...shapes, { from: now, to: Math.max(now, start + roomToGrow) }] : shapes, left, right);
  const inputs = placeInputs(shapes.filter(shape => shape.lane === 'input'), scale, left, width);
  const inputHeight = laneHeight + inputRowHeight * Math.max(0, ...inputs.map(input => input.row));
  const lanes = Object.keys(laneNames);
  const bottomOf = lane => inputHeight + laneHeight * lanes.indexOf(lane);
  const topOf = lane => lane === 'input' ? 0 : bottomOf(lane) - laneHeight;
  const bottom = bottomOf('delivery');
  const rowCentre = input => laneHeight / 2 + input.row * inputRowHeight;
  return svg('svg', { viewBox: `0 0 ${width} ${bottom + axisHeight}`, role: 'img', 'aria-label': description },
    svg('g', {}, lanes.map(lane => [
      svg('text', { class: 'axis', x: 0, y: topOf(lane) + laneHeight / 2 }, laneNames[lane]),
      svg('line', { class: 'rule', x1: 0, x2: width, y1: bottomOf(lane), y2: bottomOf(lane) }),
    ])),
    drawAxis(scale, bottom, width),
    svg('g', {}, inputs.map(input => svg('line', { class: 'guide', x1: input.x, x2: input.x, y1: rowCentre(input), y2: topOf('commit') }))),
    svg('g', {}, now && svg('line', { class: 'now', x1: scale.x(now), x2: scale.x(now), y1: 0, y2: bottom })),
    lanes.slice(1).map(lane => svg('g', {}, drawLane(shapes.filter(shape => shape.lane === lane), scale, topOf(lane) + laneHeight / 2, left, width))),
    svg('g', {}, inputs.map(input => svg('g', { class: `shape ${input.kind}` },
      svg('title', {}, input.detail),
      svg('circle', { cx: input.x, cy: rowCentre(input), r: 5 }),
      input.text && svg('text', { class: 'caption', x: input.textX, y: rowCentre(input) }, input.text)))));
}

// Each input takes the first row with room for its words. In a crowd it is a bare dot.
function placeInputs(inputs, scale, left, width) {
  const rowEnds = [];
  return inputs.map(input => {
    const x = scale.x(input.from);
    const text = shorten(input.label, width < narrowChart ? 16 : 32);
    const length = textWidth(text);
    const textX = x + 10 + length <= width ? x + 10 : Math.max(left, x - 10 - length);
    const free = rowEnds.findIndex(end => end < Math.min(x - 6, textX));
    const row = free < 0 ? rowEnds.length : free;
    if (row === inputRows) return { ...input, x, row };
    rowEnds[row] = Math.max(x + 6, textX + length) + 6;
    return { ...input, x, row, text, textX };
  });
}

function drawAxis({ ticks, folds }, bottom, width) {
  const y = bottom + axisHeight / 2 + 2;
  const clearOfFolds = ({ x }) => folds.length === 0 || x < folds[0].x - 24;
  return svg('g', {},
    ticks.filter(clearOfFolds).map(({ x, offset }) => [
      svg('line', { class: 'rule', x1: x, x2: x, y1: bottom, y2: bottom + 5 }),
      svg('text', { class: 'axis', x, y, 'text-anchor': x > width - 24 ? 'end' : 'middle' }, offset === 0 ? '0' : duration(offset)),
    ]),
    folds.map(fold => svg('g', { class: 'fold' },
      svg('title', {}, `${duration(fold.length)} in which nothing ran`),
      svg('rect', { x: fold.x + fold.width / 4, width: fold.width / 2, y: 0, height: bottom }),
      fold.width === foldWidth && svg('text', { class: 'axis', x: fold.x + fold.width / 2, y, 'text-anchor': 'middle' }, `+${duration(fold.length)}`))));
}

// A label goes inside its shape, or else before it, where no neighbour's can be. The last in a lane may also use what follows.
function drawLane(shapes, scale, y, left, width) {
  let freeFrom = left;
  return shapes.toSorted((a, b) => a.from - b.from).map((shape, index) => {
    const x = scale.x(shape.from);
    const isPoint = shape.to === undefined;
    const length = isPoint ? 0 : Math.max(4, scale.x(shape.to) - x);
    const label = (room, attributes) => {
      const text = shape.labels.find(candidate => textWidth(candidate) + 12 < room);
      return text ? svg('text', { y, ...attributes }, text) : null;
    };
    const margin = isPoint ? 12 : 7;
    const text = label(length, { x: x + length / 2, 'text-anchor': 'middle' })
      ?? label(x - freeFrom, { class: 'caption', x: x - margin, 'text-anchor': 'end' })
      ?? label(index === shapes.length - 1 ? width - x - length : 0, { class: 'caption', x: x + length + margin });
    freeFrom = x + length;
    return svg('g', { class: `shape ${shape.kind}` },
      svg('title', {}, shape.detail),
      isPoint ? svg('path', { d: `M${x} ${y - 8}l8 8l-8 8l-8 -8z` }) : svg('rect', { x, y: y - barHeight / 2, width: length, height: barHeight, rx: Math.min(4, length / 2) }),
      text);
  });
}

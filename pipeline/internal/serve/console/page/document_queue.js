// Reservations: who holds a document, who waits for it, and how to break the hold.

const waitersNamed = 10;

// reservedDocuments lists the reservations under a prefix, and is empty if there are none.
function reservedDocuments(route, prefix) {
  const panel = livePanel(route.signal, listPause, () => callGate('queues', { prefix }), ({ queues }) => queues.length > 0 && table('Reserved', [
    { title: 'Reserved', class: 'wide', cell: queue => documentLink(queue.path) },
    { title: 'Held by', class: 'name', cell: queue => queue.holder ? agentName(queue.holder.agent) : 'changing hands' },
    { title: 'Expires', class: 'numeric optional', cell: queue => queue.holder && expiryOf(queue) },
    { title: 'Waiting', class: 'numeric', cell: queue => number(queue.waiting.length) },
  ], queues, queue => queue.path));
  panel.element.classList.add('reservations');
  return panel.element;
}

// documentQueue shows one document's reservation, and is empty if there is none.
function documentQueue(route, path) {
  const panel = livePanel(route.signal, listPause, () => callGate('queue', { path }),
    queue => (queue.holder !== undefined || queue.waiting.length > 0) && queueCard(path, queue, panel.refresh));
  panel.element.classList.add('reservations');
  return panel.element;
}

function expiryOf({ expires }) {
  return html('time', { datetime: expires, title: dateAndTime(expires) }, `in ${duration(Date.parse(expires) - Date.now())}`);
}

function queueCard(path, queue, refresh) {
  const { holder, waiting } = queue;
  const named = waiting.slice(0, waitersNamed).map(({ agent }, place) => [place > 0 && ', then ', agentName(agent)]);
  return html('section', { class: 'card heading queue', 'aria-label': 'Reservation' },
    html('div', {},
      html('h2', {}, holder ? ['Reserved by ', agentName(holder.agent)] : 'The reservation is changing hands'),
      holder && html('p', {}, 'It expires ', expiryOf(queue), ', unless it is renewed. Until then nobody else can write.'),
      html('p', {}, waiting.length === 0 ? 'Nobody is waiting.' : [`${number(waiting.length)} waiting: `, named, waiting.length > waitersNamed && ', …'])),
    holder && breakButton(path, holder, refresh));
}

// The request names the holder that was shown, so that it cannot break the next one's reservation.
function breakButton(path, holder, refresh) {
  const warning = ['The write that ', agentName(holder.agent), ' is working on will be refused, and the next agent in the queue gets the document.'];
  return mendingButton('Break the reservation', warning, 'The reservation is broken.', async () => {
    const broken = await callGate('break', { path, holder: holder.id }).finally(refresh);
    if (!broken.id) throw new Error('That reservation had ended already, so nothing was broken.');
  });
}

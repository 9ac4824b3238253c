// Tells the owner what storage has lost: in a line over every view, and in full on the view of the usage.

function lossCard(losses) {
  return html('section', { class: 'card alert bad stack', 'aria-label': 'Storage losses' },
    html('h2', {}, 'Storage has lost entries'),
    html('ul', {}, losses.toReversed().map(({ description, noticed }) => html('li', {}, sentence(description), ' Noticed ', ago(noticed), '.'))),
    html('p', {}, sentence(losses[0].advice)));
}

function showLossLine({ detail: { losses } }) {
  const isDue = losses && currentRoute().view !== 'usage';
  patch(document.getElementById('losses'),
    isDue && html('p', {}, 'Storage has lost entries in the last seven days. ', html('a', { href: routeTo('usage') }, 'See what is gone')));
}

addEventListener('status', showLossLine);
for (const event of ['unauthorized', 'signedout']) addEventListener(event, () => patch(document.getElementById('losses')));

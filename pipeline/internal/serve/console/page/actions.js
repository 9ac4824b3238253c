// Buttons that change something. Each acts once, on what it showed, and asks first if it could do harm.

const slowClickWithin = 3000;
const restingWithin = 4;
let lastClick;

// The second click of a double click is dropped, whichever button has come under the pointer by then.
// So is a slower one, if the pointer has rested and the button is another. The keyboard's clicks have no detail.
addEventListener('click', event => {
  const button = event.target.closest('button');
  if (!button || event.detail === 0) return;
  const click = { button, x: event.clientX, y: event.clientY, at: event.timeStamp };
  if (event.detail === 1 && !hasSlidUnder(click)) {
    lastClick = click;
    return;
  }
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

function hasSlidUnder({ button, x, y, at }) {
  if (!lastClick || lastClick.button === button) return false;
  return at - lastClick.at < slowClickWithin && Math.hypot(x - lastClick.x, y - lastClick.y) <= restingWithin;
}

// actionButton says how its action went: done is a text, or makes one of the action's answer.
// A warning is shown first, if there is one. The button is never truly disabled, which would drop the focus.
function actionButton(label, done, action, { warning, disabled, class: style } = {}) {
  const onclick = async ({ currentTarget: button }) => {
    if (disabled || button.acting) return;
    button.acting = true;
    try {
      if (warning && !await confirmed(label, warning)) return;
      const answer = await action();
      toast('good', typeof done === 'function' ? done(answer) : done);
    } catch (problem) {
      toast('bad', problem.message);
    } finally {
      button.acting = false;
    }
  };
  return html('button', { type: 'button', class: style, 'aria-disabled': Boolean(disabled) && 'true', onclick }, label);
}

// The focus starts on Cancel, so that a key that is pressed twice confirms nothing.
function confirmed(label, warning) {
  return new Promise(resolve => {
    const onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === 'yes');
    };
    const dialog = html('dialog', { class: 'card stack', 'aria-labelledby': 'question', onclose },
      html('h2', { id: 'question' }, `${label}?`), warning,
      html('div', { class: 'row' },
        html('button', { type: 'button', autofocus: true, onclick: () => dialog.close() }, 'Cancel'),
        html('button', { type: 'button', class: 'primary', onclick: () => dialog.close('yes') }, label)));
    document.body.append(dialog);
    dialog.showModal();
    addEventListener('hashchange', () => dialog.close(), { once: true });
  });
}

function sendNowButton(conversation, refresh, disabled) {
  return actionButton('Send now', 'Sending now.', () => callTurns('deliver', { conversation }).finally(refresh), { disabled });
}

// A failure is as the server lists it.
function retryButton(failure, refresh, disabled) {
  const { conversation, seq, stage } = failure;
  return actionButton('Retry', stage === 'turn' ? 'The turn runs again.' : 'The reply is sent again.',
    () => callTurns('retry', { conversation, seq }).finally(refresh), { warning: retryWarning(failure), disabled });
}

function retryWarning({ conversation, stage, text, late, claimed }) {
  return (late || claimed) && [
    late && html('p', {}, 'More has been said in ', html('bdi', {}, conversation), ' since. ',
      stage === 'turn' ? 'The bot will now answer this earlier message:' : 'The person will now get this earlier reply:'),
    text && html('blockquote', { dir: 'auto' }, shorten(text, 400)),
    claimed && html('p', {}, 'The agent had begun to act on it, so a retry may do that twice.'),
  ];
}

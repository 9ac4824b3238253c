// What a conversation is doing now, and what an operator can do about it.

const stateNames = { retrying: 'not delivered yet', generating: 'drafting' };
const stateTones = { idle: 'plain', paused: 'warn', retrying: 'warn', queued: 'warn' };
const staffNameKey = 'turngate.name';

function stateLine({ timeline, now }, refresh) {
  const { state, why, until, pending, retryable, paused } = timeline;
  const left = Date.parse(until) - now;
  return [
    state === 'idle' && retryable ? badge('bad', 'failed') : badge(stateTones[state] ?? 'busy', stateNames[state] ?? state),
    html('p', { class: 'why' }, html('span', {}, sentence(why)), ' ', html('span', { class: 'muted' },
      paused && state !== 'paused' && 'The bot is paused. ',
      pending > 0 && `${count(pending, 'message')} pending. `,
      left > 0 && `${{ retrying: 'Next attempt', idle: 'It comes' }[state] ?? 'Ends'} in ${duration(Math.ceil(left / 100) * 100)}. `,
      retryable && `${count(retryable.length, 'failure')} to retry.`)),
    html('div', { class: 'row' }, controls(timeline, refresh)),
  ];
}

// Every button keeps its place in every state, so that its opposite never comes under the pointer.
function controls(timeline, refresh) {
  const { id: conversation, state, paused } = timeline;
  const call = (operation, extra) => () => callTurns(operation, { conversation, ...extra }).finally(refresh);
  const pausing = { warning: pauseWarning(timeline), disabled: paused };
  return [
    isOperator() && sendNowButton(conversation, refresh, state !== 'retrying'),
    actionButton('Pause', 'Paused until you resume.', call('pause'), pausing),
    actionButton('Pause 30 min', 'Paused for 30 minutes.', call('pause', { for: '30m' }), pausing),
    actionButton('Resume', 'Resumed. The next message will be answered.', call('resume'), { disabled: !paused }),
  ];
}

function pauseWarning({ state, pending, wake_at: wakeAt }) {
  const isOwed = ['retrying', 'delivering'].includes(state);
  return (isOwed || pending > 0 || Boolean(wakeAt)) && [
    isOwed && html('p', {}, 'A reply has not reached this person yet. If it answers a message, a pause stops the attempts, ',
      'and lists it under Trouble. You can send it after you resume. What staff have said is still sent.'),
    pending > 0 && html('p', {}, `The bot will never answer the ${count(pending, 'pending message')}.`),
    wakeAt && html('p', {}, `The wake-up at ${dateAndTime(wakeAt)} is called off, and a resume does not bring it back.`),
  ];
}

function agentFacts({ agent_state: state, wake_at: wakeAt, wake_note: note }) {
  return (state !== undefined || Boolean(wakeAt)) && html('ul', { class: 'card transcript agent', 'aria-label': 'What the agent keeps' },
    wakeAt && spoken('muted', 'Wake-up', `${dateAndTime(wakeAt)}${note ? `: ${note}` : ''}`, 'wake'),
    state !== undefined && spoken('json', 'State', JSON.stringify(state, null, 2), 'state'));
}

// answerBox is shown during a pause, and stays for as long as it has words in it.
function answerBox(signal, conversation) {
  const send = ({ answer, author }) => {
    if (!answer.trim()) return;
    if (author) sessionStorage.setItem(staffNameKey, author);
    post('say', { conversation, role: 'staff', author, text: answer });
    box.elements.answer.value = '';
  };
  const onkeydown = event => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    box.requestSubmit();
  };
  const box = form({ class: 'answer', hidden: true }, send,
    html('textarea', { name: 'answer', rows: 2, dir: 'auto', 'aria-label': 'Your answer', placeholder: 'Answer the person. Enter sends it.', onkeydown }),
    textField('author', 'Your name', { value: sessionStorage.getItem(staffNameKey) }),
    html('button', { class: 'primary' }, 'Send'));
  const follow = ({ paused }) => { box.hidden = !paused && !box.elements.answer.value; };
  return { elements: [box, unsentList(signal, conversation)], follow };
}

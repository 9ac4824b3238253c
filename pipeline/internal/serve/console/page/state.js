// What a conversation is doing now, and what an operator can do about it.

const stateNames = { retrying: 'not delivered yet', generating: 'drafting' };
const stateTones = { idle: 'plain', paused: 'warn', retrying: 'warn', queued: 'warn' };

function stateLine({ timeline, now }, refresh) {
  const { state, why, until, pending, retryable, paused, waiting } = timeline;
  const left = Date.parse(until) - now;
  return [
    state === 'idle' && retryable ? badge('bad', 'failed') : badge(stateTones[state] ?? 'busy', stateNames[state] ?? state),
    waiting && waitBadge(waiting, 'waiting for a human: '),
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
  const left = timeline.paused_until && Date.parse(timeline.paused_until) - Date.parse(timeline.now);
  const pausing = { warning: pauseWarning(timeline), disabled: paused && !left };
  return [
    isOperator() && sendNowButton(conversation, refresh, state !== 'retrying'),
    actionButton(left ? 'Pause with no end' : 'Pause', 'Paused until you resume.', call('pause'), pausing),
    left
      ? actionButton('Pause 30 min more', 'Paused for 30 minutes more.', call('pause', { for: `30m${Math.round(left / 1000)}s` }), pausing)
      : actionButton('Pause 30 min', 'Paused for 30 minutes.', call('pause', { for: '30m' }), pausing),
    resumeButton(timeline, refresh),
    dismissWaitButton({ ...timeline, failed: Boolean(timeline.retryable) }, refresh),
  ];
}

function pauseWarning({ state, pending, wake_at: wakeAt }) {
  const isOwed = ['retrying', 'delivering'].includes(state);
  return (isOwed || pending > 0 || Boolean(wakeAt)) && [
    isOwed && html('p', {}, 'A reply has not reached this person yet. If it answers a message, a pause stops the attempts, ',
      'and lists it under Trouble. You can send it after you resume. What staff have said is still sent.'),
    pending > 0 && html('p', {}, `The ${count(pending, 'pending message')} will wait for a human.`),
    wakeAt && html('p', {}, `The wake-up at ${dateAndTime(wakeAt)} is called off, and a resume does not bring it back.`),
  ];
}

function agentFacts({ agent_state: state, wake_at: wakeAt, wake_note: note }) {
  return (state !== undefined || Boolean(wakeAt)) && html('ul', { class: 'card transcript agent', 'aria-label': 'What the agent keeps' },
    wakeAt && spoken('muted', 'Wake-up', `${dateAndTime(wakeAt)}${note ? `: ${note}` : ''}`, 'wake'),
    state !== undefined && spoken('json', 'State', JSON.stringify(state, null, 2), 'state'));
}

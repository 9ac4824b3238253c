// Says in people's words what the log says in its own.

const discardReasons = {
  superseded: 'a newer message arrived',
  early: 'the person was still writing',
  edited: 'a message that it had seen was changed',
  halted: 'the bot was paused or stopped',
  interrupted: 'its worker stopped',
  refused: 'its documents could not be written',
  answered: 'another worker answered first',
};

const resultNames = {
  replied: 'replied',
  silent: 'chose not to reply',
  failed: 'failed',
  withdrawn: 'deleted before an answer',
  stopped: 'stopped',
  taken_over: 'left to staff',
  noted: 'added to the history',
};

const controlNames = { resend: 'retry', wake: 'wake-up' };

const deliveryNames = {
  delivered: 'delivered',
  partial: 'partly delivered',
  failed: 'not delivered',
  unknown: 'not confirmed',
  cancelled: 'called off',
};

function inWords(step) {
  const { kind, text, error, result, attempt } = step;
  switch (kind) {
    case 'message': return step.deleted ? `${speakerOf(step)} wrote a message that was deleted` : `${speakerOf(step)} wrote: ${shorten(withExtras(step), 300)}`;
    case 'handover': return 'The conversation is to be opened for staff';
    case 'say': return `${senderOf(step, 'The application')} said: ${shorten(withExtras(step), 300)}`;
    case 'edit': return text ? `A message was edited to: ${text}` : 'A message was edited';
    case 'delete': return 'A message was deleted';
    case 'typing': return 'The person was typing';
    case 'pause': return withDetail(step.for ? `The bot was paused for ${step.for}` : 'The bot was paused', text);
    case 'resume': return 'The bot was resumed';
    case 'stop': return 'The turn was stopped';
    case 'reset': return 'The history was emptied';
    case 'deliver': return 'An operator asked to send the reply now';
    case 'dismiss': return step.failure ? 'A failure was dismissed' : 'The wait for a human was dismissed';
    case 'resend': return 'An operator asked to send the reply again';
    case 'wake': return withDetail('The bot was woken', text);
    case 'transcript': return withDetail(error ? 'The audio was not transcribed' : 'The audio was transcribed', error ?? text);
    case 'discard': return `A draft was discarded: ${discardReasons[result]}`;
    case 'claim': return withDetail('The agent began to act', text);
    case 'prepare': return `The draft asked to ${text}`;
    case 'outcome': return withDetail(`The turn ended: ${resultNames[result]}`, error);
    case 'attempt': return `Attempt ${attempt} to deliver began`;
    case 'receipt': return withDetail(`Attempt ${attempt} ended: ${deliveryNames[result]}`, error);
    case 'bounce': return withDetail('The reply did not arrive', error);
    default: return withDetail('An entry was skipped', text);
  }
}

function withDetail(words, detail) {
  return detail ? `${words}: ${detail}` : words;
}

function speakerOf({ author, role }) {
  return author || { user: 'User', staff: 'Staff', context: 'Context' }[role];
}

function senderOf({ author, role }, otherwise = 'Bot') {
  return author || (role === 'staff' ? 'Staff' : otherwise);
}

function withExtras({ text, attachments, buttons, button }) {
  return [
    text, button && `[tapped: ${button}]`,
    ...(attachments ?? []).map(({ name, type }) => `[attached: ${name || type}]`), ...(buttons ?? []).map(({ title }) => `[${title}]`),
  ].filter(Boolean).join(' ');
}

function modelInWords({ state, until, rate, waiting, error }) {
  const doing = { down: 'is down', paused: `has asked for a pause of ${duration(Date.parse(until) - Date.now())}`, limited: `takes only ${rate} calls a second` };
  return `The model ${doing[state]}, and holds up ${count(waiting, 'turn')}. ${error ? sentence(error) : ''}`;
}

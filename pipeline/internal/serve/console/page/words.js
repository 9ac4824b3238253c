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

// The other kinds are told by their summaries.
function inWords({ kind, entry, summary, deleted }) {
  switch (kind) {
    case 'message': return deleted ? `${speakerOf(entry)} wrote a message that was deleted` : `${speakerOf(entry)} wrote: ${shorten(withExtras(entry), 300)}`;
    case 'say': return `${entry.author || (entry.role === 'staff' ? 'Staff' : 'The application')} said: ${shorten(withExtras(entry), 300)}`;
    case 'edit': return `A message was edited${entry.text ? ` to: ${entry.text}` : ''}`;
    case 'delete': return 'A message was deleted';
    case 'typing': return 'The person was typing';
    case 'pause': return `The bot was paused${entry.for ? ` for ${entry.for}` : ''}${entry.text ? `: ${entry.text}` : ''}`;
    case 'resume': return 'The bot was resumed';
    case 'stop': return 'The turn was stopped';
    case 'reset': return 'The history was emptied';
    case 'deliver': return 'An operator asked to send the reply now';
    case 'resend': return 'An operator asked to send the reply again';
    case 'wake': return `The bot was woken${entry.note ? `: ${entry.note}` : ''}`;
    case 'discard': return `A draft was discarded: ${discardReasons[entry.draft.discarded]}`;
    case 'claim': return `The agent began to act${entry.note ? `: ${entry.note}` : ''}`;
    case 'prepare': return `The draft asked to ${summary}`;
    case 'outcome': return `The turn ended: ${resultNames[entry.result]}${entry.error ? `: ${entry.error}` : ''}`;
    case 'attempt': return `Attempt ${entry.number} to deliver began`;
    case 'receipt': return [`Attempt ${entry.attempt} ended: ${deliveryNames[entry.result]}`, causeOf(entry)].filter(Boolean).join(': ');
    case 'junk': return `An entry was skipped: ${summary}`;
    default: return sentence(`${kind} ${summary}`);
  }
}

function speakerOf({ author, staff, context }) {
  return author || (staff ? 'Staff' : context ? 'Context' : 'User');
}

function withExtras({ text, attachments, buttons, button }) {
  return [
    text, button && `[tapped: ${button}]`,
    ...(attachments ?? []).map(({ name, type }) => `[attached: ${name || type}]`), ...(buttons ?? []).map(({ title }) => `[${title}]`),
  ].filter(Boolean).join(' ');
}

function causeOf(receipt) {
  return receipt.parts?.find(part => part.error)?.error;
}

function modelInWords({ state, until, rate, waiting, error }) {
  const doing = { down: 'is down', paused: `has asked for a pause of ${duration(Date.parse(until) - Date.now())}`, limited: `takes only ${rate} calls a second` };
  return `The model ${doing[state]}, and holds up ${count(waiting, 'turn')}. ${error ? sentence(error) : ''}`;
}

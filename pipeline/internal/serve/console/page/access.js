// Signs in, and knows what the token allows. The server enforces that; the page only leaves out what would be refused.

// A section that is not listed here is the operator's alone.
const staffSections = ['conversations', 'waiting'];
let role;

function isOperator() {
  return role === 'operator';
}

function mayOpen(section) {
  return isOperator() || role === 'staff' && staffSections.includes(section);
}

function takeRole(taken) {
  role = taken;
  for (const link of document.querySelectorAll('.top nav a')) link.hidden = !mayOpen(link.hash.match(/\w+/)[0]);
}

// enter learns the role before any view asks for anything. A host, and a server that needs no token, have only operators.
async function enter() {
  takeRole(isHostPage() || sessionStorage.getItem(tokenKey) === null ? 'operator' : await askForRole());
  if (!role) return;
  navigate();
  dispatchEvent(new Event('entered'));
}

// askForRole waits out an outage, and returns nothing if the token is refused.
async function askForRole() {
  while (sessionStorage.getItem(tokenKey) !== null) {
    const access = await request('v1/access', { timeout: statusTimeout }).catch(problem => problem);
    if (!(access instanceof Problem)) return access.role;
    if (access.status === 401) return;
    showOutage(access);
    await sleep(statusPause);
  }
}

async function signOut() {
  const warning = html('p', {}, `${count(outbox.length, 'message')} may not have been sent yet, and will be dropped.`);
  if (outbox.length > 0 && !await confirmed('Sign out', warning)) return;
  sessionStorage.removeItem(tokenKey);
  dispatchEvent(new Event('signedout'));
  askForToken();
}

function askForToken() {
  const refused = sessionStorage.getItem(tokenKey) !== null;
  if (!refused && document.querySelector('.sign-in')) return;
  viewLifetime.abort();
  sessionStorage.removeItem(tokenKey);
  takeRole(undefined);
  const signIn = ({ token }) => {
    sessionStorage.setItem(tokenKey, token.trim());
    enter();
  };
  patch(document.getElementById('health'));
  showOutage();
  mount(form({ class: 'card stack sign-in' }, signIn,
    heading('Sign in', [isHostPage() ? 'Enter this server’s ' : 'Enter the staff’s token, or this server’s ', html('code', {}, 'TURNGATE_TOKEN'), '. It is kept in this tab until you close it.']),
    textField('token', 'Token', { type: 'password', required: true, 'data-focus': true }),
    refused && html('p', { class: 'error', role: 'alert' }, 'The server did not accept that token.'),
    html('button', { class: 'primary' }, 'Sign in')));
}

addEventListener('DOMContentLoaded', enter);
addEventListener('unauthorized', askForToken);

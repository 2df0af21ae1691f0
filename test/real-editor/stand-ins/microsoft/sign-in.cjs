const vscode = require('vscode');

// Tests replace `token` to act out a renewal and read `scopes`. With `scopes` cleared the sign-in has lapsed, and
// `failure` is what a sign-in or a renewal is refused with.
exports.activate = () => {
  const state = { token: 'first-token', scopes: undefined, failure: undefined };
  const refuse = () => state.failure && Promise.reject(new Error(state.failure));
  const session = () => ({
    id: 'session',
    accessToken: state.token,
    account: { id: 'account', label: 'user@example.com' },
    scopes: state.scopes,
  });
  vscode.authentication.registerAuthenticationProvider('microsoft', 'Microsoft', {
    onDidChangeSessions: new vscode.EventEmitter().event,
    getSessions: async () => (state.scopes ? refuse() || [session()] : []),
    createSession: async (scopes) => {
      await refuse();
      state.scopes = scopes;
      return session();
    },
    removeSession: async () => {},
  });
  return state;
};

const vscode = require('vscode');

// Tests replace `token` to act out a renewal, and read `scopes`.
exports.activate = () => {
  const state = { token: 'first-token', scopes: undefined };
  const session = () => ({
    id: 'session',
    accessToken: state.token,
    account: { id: 'account', label: 'user@example.com' },
    scopes: state.scopes,
  });
  vscode.authentication.registerAuthenticationProvider('microsoft', 'Microsoft', {
    onDidChangeSessions: new vscode.EventEmitter().event,
    getSessions: async () => (state.scopes ? [session()] : []),
    createSession: async (scopes) => {
      state.scopes = scopes;
      return session();
    },
    removeSession: async () => {},
  });
  return state;
};

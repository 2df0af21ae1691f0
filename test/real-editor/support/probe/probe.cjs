// Lets a test run a function in this extension host, over a socket in the test's private folder.
const { renameSync } = require('node:fs');
const { createServer } = require('node:http');
const { join } = require('node:path');
const { json } = require('node:stream/consumers');
const vscode = require('vscode');

exports.activate = (context) => {
  const server = createServer(async (request, response) => {
    try {
      const { source, argument } = await json(request);
      // tsx wraps named functions in calls to `__name`.
      const action = new Function('require', '__name', `return ${source}`)(require, (value) => value);
      response.end(JSON.stringify({ value: await action(vscode, argument, context) }));
    } catch (error) {
      response.end(JSON.stringify({ error: error.stack ?? String(error) }));
    }
  });
  // The socket gets its name only once it accepts connections.
  const folder = process.env.SWITCHBOARD_TEST_HOSTS;
  const draft = `${folder}-${process.pid}`;
  server.listen(draft, () => renameSync(draft, join(folder, String(process.pid))));
  context.subscriptions.push({ dispose: () => server.close() });
};

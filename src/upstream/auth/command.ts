import { tokenFrom } from './tokens/index.ts';
import { readToken } from './tokens/output.ts';

export const commandToken = tokenFrom(({ authCommand: command = [] }) => ({
  command,
  // A whole command line may have been given as the program.
  name: `its command (${command[0]?.split(/\s/)[0]})`,
  account: JSON.stringify(command),
  read: readToken,
  nextSteps: {
    missing: 'Check `authCommand`: it lists the program, then each argument, and runs with no shell.',
    failed: 'Run `authCommand` in a terminal to see why. It must print only the token, and ask nothing.',
    unconfirmed: 'Confirm the command with "Switchboard: Set key".',
  },
}));

import type { Tool } from '../../core/conversation/index.ts';

export const APPLY_PATCH = 'apply_patch';
export const EXEC_COMMAND = 'exec_command';

const STRING = { type: 'string' };

export const EDIT_FILE: Tool = {
  kind: 'function',
  own: true,
  name: 'edit_file',
  description: 'Replace text in a file. old_string must match exactly, and only once unless replace_all is true.',
  parameters: {
    type: 'object',
    properties: { path: STRING, old_string: STRING, new_string: STRING, replace_all: { type: 'boolean' } },
    required: ['path', 'old_string', 'new_string'],
    additionalProperties: false,
  },
};

export const WRITE_FILE: Tool = {
  kind: 'function',
  own: true,
  name: 'write_file',
  description: 'Create or overwrite a file. End content with a newline.',
  parameters: {
    type: 'object',
    properties: { path: STRING, content: STRING },
    required: ['path', 'content'],
    additionalProperties: false,
  },
};

/** Why an edit was not made, in words for the model. It never quotes the file. */
export class EditError extends Error {}

import type { ItemEvent } from '../../core/conversation/events.ts';
import type { Call, Tool } from '../../core/conversation/index.ts';
import { newId } from '../../core/ids.ts';
import { asObject, type JsonObject } from '../../core/json.ts';
import { sealEnvelope } from '../envelope.ts';

/** A finished item in the form that Codex stores, and runs if it is a call. */
export function wireItem({ item, tool, plain }: ItemEvent): JsonObject {
  if (item.type === 'call') return item.raw ?? wireCall(item, tool);
  if (item.type !== 'reasoning' || plain) return asObject(item.raw);
  return { ...item.raw, encrypted_content: sealEnvelope({ issuer: item.issuer, state: item.state }) };
}

function wireCall({ kind, id, name, namespace, input }: Call, tool?: Tool): JsonObject {
  const identity = { call_id: id, status: 'completed' };
  if (kind === 'custom') return { type: 'custom_tool_call', id: newId('ctc'), ...identity, name, namespace, input };
  if (kind === 'tool_search') {
    const search = asObject(JSON.parse(input));
    return { type: 'tool_search_call', id: newId('tsc'), ...identity, execution: 'client', arguments: search };
  }
  // Codex takes a message between agents for ciphertext, unless told that no argument is encrypted.
  const takesCiphertext = Object.values(asObject(tool?.parameters?.properties)).some(
    (field) => asObject(field).encrypted,
  );
  const unsealed = takesCiphertext ? { encrypted_function_args: [] } : {};
  return { type: 'function_call', id: newId('fc'), ...identity, name, namespace, arguments: input, ...unsealed };
}

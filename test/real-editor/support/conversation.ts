/**
 * Scripts a mock's side of a talk with the interactive Codex, which also asks, at a moment of its own choosing,
 * for a title. That request gets its own answer and is left out of `requests`.
 */
export function converse(mock) {
  const replies = [];
  const requests = [];
  mock.script = (request) => {
    if (request.raw.includes('"json_schema"')) return '{"title":"A task"}';
    requests.push(request);
    return replies.shift() ?? 'OK';
  };
  return { requests, reply: (...more) => replies.push(...more) };
}

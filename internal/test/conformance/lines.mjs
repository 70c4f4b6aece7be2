// JSON-RPC over a pair of streams, one message on each line.
import { createInterface } from 'node:readline';

export const MODERN = '2026-07-28';
export const LEGACY = '2025-11-25';

/** The full name of a _meta key that the protocol reserves. */
export const reserved = (name) => `io.modelcontextprotocol/${name}`;

export const failure = (code, message, data) => Object.assign(new Error(message), { code, data });

/** Serves requests with handle(method, params, id), and returns the means to send. */
export function connect(input, output, handle) {
  const waiting = new Map();
  let lastId = 0;
  const send = (message) => output.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');

  const lines = createInterface({ input });
  lines.on('line', async (line) => {
    const { id, method, params = {}, result, error } = JSON.parse(line);
    if (!method) {
      const answer = waiting.get(id);
      waiting.delete(id);
      return error ? answer?.reject(failure(error.code, error.message, error.data)) : answer?.resolve(result);
    }
    if (id === undefined) return;
    try {
      send({ id, result: await handle(method, params, id) });
    } catch ({ code = -32603, message, data }) {
      send({ id, error: { code, message, data } });
    }
  });
  lines.on('close', () => waiting.forEach(({ reject }) => reject(new Error('the peer has gone'))));

  return {
    notify: (method, params) => send({ method, params }),
    request: (method, params) =>
      new Promise((resolve, reject) => {
        waiting.set(++lastId, { resolve, reject });
        send({ id: lastId, method, params });
      }),
  };
}

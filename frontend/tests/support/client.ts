import assert from 'node:assert/strict';
import type { ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';

interface Response {
  result?: {
    isError?: boolean;
    content?: { text: string }[];
    tools?: { name: string }[];
    serverInfo?: { name: string };
  };
  error?: { message: string };
}

/** An MCP client on a gateway's stdio. */
export class Client {
  readonly child: ChildProcess;
  serverName = '';
  /** Of the latest request. */
  lastId = 0;
  #waiting = new Map<number, (response: Response) => void>();

  static async greet(child: ChildProcess, name: string) {
    const client = new Client(child);
    const greeting = await client.request('initialize', {
      protocolVersion: '2025-11-25',
      capabilities: {},
      clientInfo: { name, version: '1' },
    });
    client.serverName = greeting.result?.serverInfo?.name ?? '';
    client.send({ method: 'notifications/initialized' });
    return client;
  }

  constructor(child: ChildProcess) {
    this.child = child;
    createInterface(child.stdout ?? assert.fail()).on('line', (line) => {
      const message = JSON.parse(line);
      if (!message.method) this.#waiting.get(message.id)?.(message);
    });
  }

  send(message: object) {
    this.child.stdin?.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  request(method: string, params: object) {
    this.send({ id: ++this.lastId, method, params });
    return new Promise<Response>((resolve) => this.#waiting.set(this.lastId, resolve));
  }

  /** The top-level names. */
  async tools() {
    return (await this.request('tools/list', {})).result?.tools?.map((tool) => tool.name) ?? [];
  }

  /** Calls a tool through the meta-tool, and gives its text. That of a failure starts with "ERROR". */
  async run(name: string, args: object = {}) {
    const { result, error } = await this.request('tools/call', {
      name: 'toolfunnel_run_tool',
      arguments: { name, args },
    });
    // A server's instructions come with its first result.
    const blocks = result?.content?.filter((block) => !/^The server \S+ says:/.test(block.text));
    const text = error?.message ?? blocks?.map((block) => block.text).join('\n') ?? '';
    return error || result?.isError ? `ERROR ${text}` : text;
  }
}

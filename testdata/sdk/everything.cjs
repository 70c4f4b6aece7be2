// Uses server-everything through a gateway, as the official TypeScript SDK's client.
// Usage: node everything.cjs PREFIX (URL | COMMAND ARGS...), with NODE_PATH leading to the SDK.
// PREFIX is what the gateway puts before the server's names; under a wrap it is empty.
const assert = require('node:assert/strict');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StdioClientTransport } = require('@modelcontextprotocol/sdk/client/stdio.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');
const { CreateMessageRequestSchema, ElicitRequestSchema, ListRootsRequestSchema } = require('@modelcontextprotocol/sdk/types.js');

const [prefix, target, ...args] = process.argv.slice(2);

async function main() {
  const client = new Client({ name: 'sdk-client', version: '1.0.0' }, { capabilities: { sampling: {}, elicitation: {}, roots: {} } });
  client.setRequestHandler(CreateMessageRequestSchema, ({ params }) => ({
    role: 'assistant',
    model: 'test',
    content: { type: 'text', text: `sampled ${params.maxTokens}` },
  }));
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'accept', content: { name: 'Elicited Name' } }));
  client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: 'file:///project', name: 'project' }] }));
  await client.connect(
    target.startsWith('http://')
      ? new StreamableHTTPClientTransport(new URL(target))
      : new StdioClientTransport({ command: target, args, env: process.env }),
  );

  async function call(name, input = {}, options) {
    const params = prefix ? { name: 'toolfunnel_run_tool', arguments: { name: prefix + name, args: input } } : { name, arguments: input };
    const result = await client.callTool(params, undefined, options);
    assert.ok(!result.isError, JSON.stringify(result));
    return result;
  }
  const says = async (pattern, ...rest) => assert.match(JSON.stringify(await call(...rest)), pattern);

  const { tools } = await client.listTools();
  assert.ok(tools.some(({ name }) => name === (prefix ? 'toolfunnel_run_tool' : 'trigger-sampling-request')));
  await says(/is 5/, 'get-sum', { a: 2, b: 3 });
  await says(/"type":"image"/, 'get-tiny-image');
  await says(/"structuredContent":\{"temperature"/, 'get-structured-content', { location: 'Chicago' });
  await says(/sampled 7/, 'trigger-sampling-request', { prompt: 'hello', maxTokens: 7 });
  await says(/Elicited Name/, 'trigger-elicitation-request');
  await says(/file:\/\/\/project/, 'get-roots-list');
  let steps = 0;
  await call('trigger-long-running-operation', { duration: 0.3, steps: 3 }, { onprogress: () => steps++ });
  assert.ok(steps > 0, 'no progress');

  const { resources } = await client.listResources();
  assert.ok((await client.readResource({ uri: resources[0].uri })).contents[0].text);
  await client.subscribeResource({ uri: resources[0].uri });
  const { resourceTemplates } = await client.listResourceTemplates();
  const uri = resourceTemplates[0].uriTemplate.replace(/\{.*\}/, '7');
  assert.equal((await client.readResource({ uri })).contents[0].uri, uri);

  const { prompts } = await client.listPrompts();
  assert.ok(prompts.some(({ name }) => name === `${prefix}args-prompt`));
  assert.match(JSON.stringify(await client.getPrompt({ name: `${prefix}args-prompt`, arguments: { city: 'Oslo' } })), /Oslo/);
  const { completion } = await client.complete({
    ref: { type: 'ref/prompt', name: `${prefix}completable-prompt` },
    argument: { name: 'department', value: 'Eng' },
  });
  assert.deepEqual(completion.values, ['Engineering']);

  await client.close();
  console.log('everything works');
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});

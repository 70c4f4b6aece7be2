// Plays the person and the AI client for the suite's client scenarios, so that
// all the HTTP and OAuth that the suite sees is ToolFunnel's own.
// Usage: node driver.mjs URL, with the program's path in TOOLFUNNEL and an
// empty folder in TOOLFUNNEL_HOME.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { LEGACY, connect } from './lines.mjs';

const UPSTREAM = 'suite';
const MAX_SIGN_INS = 3;

const { TOOLFUNNEL, TOOLFUNNEL_HOME, MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT } = process.env;
const context = JSON.parse(MCP_CONFORMANCE_CONTEXT ?? '{}');
const upstream = {
  id: UPSTREAM,
  transport: 'http',
  url: process.argv.at(-1),
  // These two judge the very first request, and a remote of unknown era gets the handshake first.
  modernOnly: ['request-metadata', 'http-standard-headers'].includes(scenario),
  oauth: {
    clientId: context.client_id,
    clientSecret: context.client_secret,
    // Only a name: nothing fetches it in this scenario.
    clientMetadataUrl: scenario === 'auth/basic-cimd' ? 'https://conformance-test.local/client-metadata.json' : undefined,
  },
};
mkdirSync(join(TOOLFUNNEL_HOME, 'mcp'));
writeFileSync(join(TOOLFUNNEL_HOME, 'mcp', 'expose.json'), JSON.stringify({ version: 1, upstreams: [upstream], expose: [] }));

async function signIn() {
  const login = spawn(TOOLFUNNEL, ['upstreams', 'login', UPSTREAM, '--no-browser'], { stdio: ['ignore', 'inherit', 'pipe'] });
  createInterface({ input: login.stderr }).on('line', (line) => (line.startsWith('http') ? fetch(line) : console.error(line)));
  const [status] = await once(login, 'close');
  if (status !== 0) throw new Error('signing in failed');
}

// The person accepts each form as it is shown, with its defaults.
function answer(method, { requestedSchema }) {
  if (method === 'roots/list') return { roots: [] };
  const fields = Object.entries(requestedSchema?.properties ?? {});
  return { action: 'accept', content: Object.fromEntries(fields.map(([name, field]) => [name, field.default ?? example(field)])) };
}

const example = ({ type }) => ({ number: 2, integer: 2, boolean: true, object: {}, array: [] })[type] ?? 'text';

const gateway = spawn(TOOLFUNNEL, ['--stdio', '--wrap', UPSTREAM], { stdio: ['pipe', 'pipe', 'inherit'] });
const peer = connect(gateway.stdout, gateway.stdin, answer);

let signIns = 0;
async function request(method, params = {}) {
  for (;;) {
    const outcome = await peer.request(method, params).catch((error) => error);
    const complaint = outcome instanceof Error ? outcome.message : outcome.isError && JSON.stringify(outcome.content);
    if (!complaint) return outcome;
    if (!complaint.includes('toolfunnel upstreams login') || ++signIns > MAX_SIGN_INS) throw new Error(`${method}: ${complaint}`);
    await signIn();
  }
}

function exampleCall({ name, inputSchema }) {
  return { name, arguments: Object.fromEntries(Object.entries(inputSchema?.properties ?? {}).map(([key, field]) => [key, example(field)])) };
}

function callsFor(tools) {
  if (scenario === 'json-schema-ref-no-deref') return []; // its tool can only be listed
  if (scenario === 'json-schema-2020-12-preservation') return [{ name: 'json_schema_echo', arguments: { schema: tools[0].inputSchema } }];
  return context.toolCalls ?? tools.map(exampleCall);
}

try {
  const { capabilities } = await request('initialize', {
    protocolVersion: LEGACY,
    clientInfo: { name: 'conformance-driver', version: '1.0.0' },
    capabilities: { elicitation: {}, sampling: {}, roots: {} },
  });
  peer.notify('notifications/initialized');
  const { tools = [] } = capabilities.tools ? await request('tools/list') : {};
  for (const call of callsFor(tools)) await request('tools/call', call);
  const { resources = [] } = capabilities.resources ? await request('resources/list') : {};
  for (const { uri } of resources) await request('resources/read', { uri });
  const { prompts = [] } = capabilities.prompts ? await request('prompts/list') : {};
  for (const { name } of prompts) await request('prompts/get', { name });
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  gateway.stdin.end();
}

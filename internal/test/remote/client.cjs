// The TypeScript SDK's client. It signs in to the given URL, and calls a tool until it has had three tokens.
const { once } = require('node:events');
const { createServer } = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');
const { UnauthorizedError } = require('@modelcontextprotocol/sdk/client/auth.js');
const { Client } = require('@modelcontextprotocol/sdk/client/index.js');
const { StreamableHTTPClientTransport } = require('@modelcontextprotocol/sdk/client/streamableHttp.js');

async function main(url) {
  const callback = createServer().listen(0, '127.0.0.1');
  await once(callback, 'listening');
  const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;
  const kept = { tokens: [] };
  const authProvider = {
    redirectUrl,
    clientMetadata: {
      application_type: 'native',
      redirect_uris: [redirectUrl],
      grant_types: ['authorization_code', 'refresh_token'],
      token_endpoint_auth_method: 'none',
    },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens.at(-1),
    saveTokens: (tokens) => void kept.tokens.push(tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (address) => console.log(`open ${address}`),
  };
  const connect = async (transport) => {
    const client = new Client({ name: 'sdk-client', version: '1.0.0' });
    await client.connect(transport);
    return client;
  };

  const first = new StreamableHTTPClientTransport(url, { authProvider });
  const cameBack = once(callback, 'request');
  await connect(first).catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
  const [request, response] = await cameBack;
  response.end();
  await first.finishAuth(new URL(request.url, redirectUrl).searchParams.get('code'));

  const client = await connect(new StreamableHTTPClientTransport(url, { authProvider }));
  while (kept.tokens.length < 3) {
    const result = await client.callTool({ name: 'toolfunnel_run_tool', arguments: { name: 'up_echo', args: {} } });
    if (result.isError) throw new Error(JSON.stringify(result));
    await sleep(200);
  }
  console.log('outlived two tokens');
}

main(new URL(process.argv[2])).catch((error) => {
  console.error(error);
  process.exit(1);
});

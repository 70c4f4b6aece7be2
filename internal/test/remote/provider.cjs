// A real OpenID provider on loopback, which issues short-lived JWTs for whatever resource is asked for.
// GET /events counts what it has done. After GET /hold, its next token answer is kept back for two seconds.
const { generateKeyPairSync } = require('node:crypto');
const { createServer } = require('node:http');
const { setTimeout: sleep } = require('node:timers/promises');
const { Provider } = require('oidc-provider');

const [lifetime, alg] = process.argv.slice(2);
const pair = alg === 'RS256' ? generateKeyPairSync('rsa', { modulusLength: 2048 }) : generateKeyPairSync('ed25519');

const server = createServer().listen(0, '127.0.0.1', () => {
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const provider = new Provider(issuer, {
    jwks: { keys: [pair.privateKey.export({ format: 'jwk' })] },
    scopes: ['mcp', 'offline_access'],
    clientDefaults: { id_token_signed_response_alg: alg },
    enabledJWA: { idTokenSigningAlgValues: [alg] },
    clients: [
      {
        client_id: 'by-hand',
        application_type: 'native',
        token_endpoint_auth_method: 'none',
        grant_types: ['authorization_code', 'refresh_token'],
        redirect_uris: ['http://localhost/back'],
      },
    ],
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: {
        getResourceServerInfo: (_, audience) => ({
          audience,
          scope: 'mcp',
          accessTokenFormat: 'jwt',
          accessTokenTTL: Number(lifetime),
          jwt: { sign: { alg } },
        }),
      },
    },
  });

  const events = { refreshes: 0, errors: 0, revoked: 0, held: 0 };
  provider.on('grant.success', (ctx) => ctx.oidc.params.grant_type === 'refresh_token' && events.refreshes++);
  provider.on('grant.error', () => events.errors++);
  provider.on('grant.revoked', () => events.revoked++);

  let hold = false;
  provider.use(async (ctx, next) => {
    if (ctx.path === '/events' || ctx.path === '/hold') {
      hold ||= ctx.path === '/hold';
      ctx.body = events;
      return;
    }
    await next();
    if (hold && ctx.path === '/token') {
      hold = false;
      events.held++;
      await sleep(2000);
    }
  });
  server.on('request', provider.callback());
  console.log(`serving ${issuer}`);
});

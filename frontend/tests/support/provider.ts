import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

/**
 * An OAuth provider on loopback that signs in whoever asks, and at /mcp a server that needs its token.
 * A sloppy one writes its token's lifetime as a fraction, and labels the server's bare JSON as an event stream.
 */
export async function startProvider({ sloppy = false } = {}) {
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const server = http.createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', url);
    const body = await text(request);
    const headers = { 'Content-Type': sloppy && pathname === '/mcp' ? 'text/event-stream' : 'application/json' };
    const reply = (value: object, status = 200) => response.writeHead(status, headers).end(JSON.stringify(value));
    if (pathname.includes('oauth-protected-resource'))
      return reply({ resource: `${url}/mcp`, authorization_servers: [url] });
    if (pathname.includes('.well-known')) {
      const endpoints = {
        authorization_endpoint: `${url}/authorize`,
        token_endpoint: `${url}/token`,
        registration_endpoint: `${url}/register`,
      };
      return reply({
        issuer: url,
        jwks_uri: `${url}/keys`,
        code_challenge_methods_supported: ['S256'],
        response_types_supported: ['code'],
        ...endpoints,
      });
    }
    if (pathname === '/absent') return response.writeHead(404).end();
    if (pathname === '/keys')
      return reply({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'only-key', alg: 'RS256' }] });
    if (pathname === '/register') return reply({ client_id: 'window' }, 201);
    if (pathname === '/token')
      return response
        .writeHead(200, headers)
        .end(`{"access_token":"granted-token","token_type":"Bearer"${sloppy ? ',"expires_in":3600.0' : ''}}`);
    if (pathname === '/authorize')
      return response
        .writeHead(302, { Location: `${searchParams.get('redirect_uri')}?code=1&state=${searchParams.get('state')}` })
        .end();
    if (request.headers.authorization !== 'Bearer granted-token')
      return response.writeHead(401, { 'WWW-Authenticate': 'Bearer' }).end();
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method } = JSON.parse(body);
    const results: Record<string, object> = {
      initialize: {
        protocolVersion: '2025-11-25',
        capabilities: { tools: {} },
        serverInfo: { name: 'remote', version: '1' },
      },
      'tools/list': { tools: [{ name: 'secret', inputSchema: { type: 'object' } }] },
      'tools/call': { content: [{ type: 'text', text: 'for members only' }] },
    };
    if (id === undefined) return response.writeHead(202).end();
    return reply({
      jsonrpc: '2.0',
      id,
      ...(results[method] ? { result: results[method] } : { error: { code: -32601, message: 'unknown' } }),
    });
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const url: string = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  function token(claims: object) {
    const parts = [
      { alg: 'RS256', kid: 'only-key' },
      { iss: url, sub: 'alice', exp: Math.floor(Date.now() / 1000) + 600, ...claims },
    ];
    const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  }
  return { url, token };
}

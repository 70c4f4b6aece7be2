// A registry with the official API, on loopback. It also serves files, for bundles.
import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';

export interface Entry {
  name: string;
  version: string;
  description: string;
  [field: string]: unknown;
}
interface Version {
  server: Entry;
  status: string;
  statusMessage?: string;
  isLatest: boolean;
  updatedAt: number;
}

export async function startRegistry() {
  const versions: Version[] = [];
  const latest = new Map<string, Version>();
  const files = new Map<string, Buffer>();
  const shown = ({ server, ...official }: Version) => ({
    server,
    _meta: { 'io.modelcontextprotocol.registry/official': official },
  });

  function answer({ pathname, searchParams: query }: URL) {
    const [, name, version] = /^\/v0\.1\/servers\/([^/]+)\/versions\/(.+)$/.exec(pathname) ?? [];
    if (name) {
      const isWanted = (v: Version) =>
        v.server.name === decodeURIComponent(name) &&
        (version === 'latest' ? v.isLatest : v.server.version === version);
      const found = versions.find(isWanted);
      return found && found.status !== 'deleted' ? shown(found) : undefined;
    }
    if (pathname !== '/v0.1/servers') return undefined;
    const since = query.get('updated_since');
    const search = query.get('search') ?? '';
    const listed = versions.filter(
      (v) =>
        (since ? v.updatedAt >= Date.parse(since) : v.isLatest && v.status !== 'deleted') &&
        v.server.name.includes(search),
    );
    const from = Number(query.get('cursor'));
    return {
      servers: listed.slice(from, from + 100).map(shown),
      metadata: { nextCursor: from + 100 < listed.length ? String(from + 100) : undefined },
    };
  }

  const server = http.createServer((request, response) => {
    registry.requests++;
    if (registry.stalls && !request.url?.includes('search=')) return;
    const body = files.get(request.url ?? '') ?? JSON.stringify(answer(new URL(request.url ?? '', 'http://registry')));
    response.writeHead(registry.down ? 403 : body ? 200 : 404).end(body);
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const registry = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    files,
    requests: 0,
    down: false,
    /** It answers only a search for names. */
    stalls: false,
    publish(entry: Entry) {
      Object.assign(latest.get(entry.name) ?? {}, { isLatest: false });
      const version = { server: entry, status: 'active', isLatest: true, updatedAt: Date.now() };
      versions.push(version);
      latest.set(entry.name, version);
    },
    mark(name: string, status: string, statusMessage?: string) {
      Object.assign(latest.get(name) ?? {}, { status, statusMessage, updatedAt: Date.now() });
    },
  };
  return registry;
}

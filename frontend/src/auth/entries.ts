const json = (value: object) => JSON.stringify(value, null, 2);
const headers = (token: string) => ({ Authorization: `Bearer ${token}` });

/** For each kind of client, what its config file needs in order to reach the gateway with a token. */
export const entries: Record<string, (url: string, token: string) => string> = {
  'Claude Code, Cursor, Gemini CLI': (url, token) =>
    json({ mcpServers: { toolfunnel: { type: 'http', url, headers: headers(token) } } }),
  'VS Code': (url, token) => json({ servers: { toolfunnel: { type: 'http', url, headers: headers(token) } } }),
  Codex: (url, token) =>
    `[mcp_servers.toolfunnel]\nurl = ${JSON.stringify(url)}\nhttp_headers = { Authorization = "Bearer ${token}" }`,
};

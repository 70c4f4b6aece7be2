// A host of MCP Apps on the official bridge. It calls the system monitor's tool through a server, draws the
// tool's page in a browser, and prints what the page shows once it has refreshed itself.
// Usage: node host.mjs NODE_MODULES BROWSER COMMAND [ARGUMENT...]
import { createRequire } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [modules, executablePath, command, ...args] = process.argv.slice(2);
const require = createRequire(join(modules, "host.js"));
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");
const { chromium } = require("playwright-core");
const { AppBridge, getToolUiResourceUri, RESOURCE_MIME_TYPE } = await import(
  pathToFileURL(require.resolve("@modelcontextprotocol/ext-apps/app-bridge"))
);

const info = { name: "apps-host", version: "1.0.0" };
const extensions = { "io.modelcontextprotocol/ui": { mimeTypes: [RESOURCE_MIME_TYPE] } };
const client = new Client(info, { capabilities: { extensions } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const tool = (await client.listTools()).tools.find(getToolUiResourceUri);
const result = await client.callTool({ name: tool.name, arguments: {} });
const { contents } = await client.readResource({ uri: getToolUiResourceUri(tool) });

const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
await page.setContent('<iframe sandbox="allow-scripts" width="800" height="600"></iframe>');
// The bridge runs here, beside its client, and the outer page only carries its messages.
const transport = {
  start: async () => {},
  close: async () => {},
  send: message => page.evaluate(data => frames[0].postMessage(data, "*"), message),
};
await page.exposeFunction("toBridge", message => transport.onmessage(message));
const bridge = new AppBridge(client, info, { serverTools: {}, serverResources: {} });
bridge.oninitialized = async () => {
  await bridge.sendToolInput({ arguments: {} });
  await bridge.sendToolResult(result);
};
await bridge.connect(transport);
await page.evaluate(html => {
  addEventListener("message", event => globalThis.toBridge(event.data));
  document.querySelector("iframe").srcdoc = html;
}, contents[0].text);

const shown = id => page.frameLocator("iframe").locator("#" + id);
await shown("memory-percent").filter({ hasText: /\d%/ }).waitFor();
const first = await shown("status-text").filter({ hasText: /\d:\d\d/ }).textContent();
await shown("status-text").filter({ hasText: /\d:\d\d/, hasNotText: first }).waitFor();
const [hostname, memory] = await Promise.all(["info-hostname", "memory-percent"].map(id => shown(id).textContent()));
console.log(JSON.stringify({ tool: tool.name, hostname, memory }));
await browser.close();
await client.close();

import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { eventually, freePort, shows, useDesktop } from './support/desktop.ts';
import { startProvider } from './support/provider.ts';

const port = await freePort();
const url = `http://127.0.0.1:${port}/mcp`;
const d = useDesktop((d) => d.write('toolfunnel.json', { httpPort: port, mine: 'kept' }));

async function type(label: string, text: string) {
  await d.field(label).fill(text);
  await d.field(label).press('Enter');
}

async function greet(token?: string) {
  const params = { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'web', version: '1' } };
  const headers = {
    'Content-Type': 'application/json',
    Accept: 'application/json, text/event-stream',
    ...(token && { Authorization: `Bearer ${token}` }),
  };
  return (
    await fetch(url, {
      method: 'POST',
      headers,
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }),
    })
  ).status;
}

test('the HTTP server says why it cannot start, and comes up once it can', async () => {
  const squatter = net.createServer().listen(port, '127.0.0.1');
  await once(squatter, 'listening');
  await d.tab('Auth');
  await d.set('Serve over HTTP', true);
  await shows(d.front.getByRole('alert'), /address already in use/);
  await d.tab('Settings');
  await type('HTTP port', String(port).padStart(6, '0'));
  await shows(d.field('Limits and ports').getByRole('alert'), /address already in use/);
  assert.doesNotMatch(await d.front.innerText(), /Saved/);
  await d.tab('Auth');
  squatter.close();
  await d.front.getByText(url).waitFor();
  assert.equal(await greet(), 200);
});

test('the issuer is tested, a token is explained, and the server then needs one', async () => {
  const provider = await startProvider();
  await d.front.getByRole('checkbox', { name: /Accept this provider/ }).check();
  await d.field('Issuer').fill(provider.url);
  await d.click('Test this issuer');
  await shows(d.front, /publishes 1 key[^]*only-key/);
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /"audience" is required/);
  await d.field('Audience').fill(url);

  await d.tab('Tools');
  await d.tab('Auth');
  await type('Token', provider.token({ aud: url }));
  await shows(d.field('Check a token'), /It fails/);
  await d.click('Save');
  await shows(d.front, /It applies from the next request/);
  await type('Token', provider.token({ aud: 'someone-else' }));
  await shows(d.field('Check a token'), /It fails.*audience/);
  await type('Token', `Bearer ${provider.token({ aud: url })}`);
  await shows(d.field('Check a token'), /It passes.*alice/);
  await eventually(async () => assert.equal(await greet(), 401));
  assert.equal(await greet(provider.token({ aud: url })), 200);
  await type('Port', String(port + 1));
  await shows(d.front, /Tokens must be issued for/);
  await d.finish('Cancel');
  assert.equal(await d.field('Port').inputValue(), String(port));
  await d.front.getByRole('checkbox', { name: /Accept this provider/ }).uncheck();
  await d.click('Save');
  await eventually(async () => assert.doesNotMatch(await d.front.innerText(), /It passes/));
  await type('Token', provider.token({ aud: url }));
  await shows(d.field('Check a token'), /It fails.*switched off/);
  await d.set('Serve over HTTP', false);
  await assert.rejects(greet());
});

test('settings are checked, saved one by one, and govern a gateway', async () => {
  await d.page.keyboard.press('Control+7');
  await type('Cut results longer than', 'many');
  await shows(d.front.getByRole('alert'), /whole number/);
  await type('Cut results longer than', '500');
  await type('Stop idle upstreams after', '90');
  await type('Name shown to clients', 'my-funnel');
  await d.set('Familiar tools', false);
  const expected = {
    httpPort: port,
    mine: 'kept',
    httpEnabled: false,
    maxResultChars: 500,
    idleStopSeconds: 90,
    serverName: 'my-funnel',
    familiarTools: false,
  };
  await eventually(() => assert.deepEqual(d.json('toolfunnel.json'), expected));
  const client = await d.connect();
  assert.equal(client.serverName, 'my-funnel');
  assert.ok((await client.run('echo', { text: 'word '.repeat(2000) })).length < 2000);
});

test('refusing older clients first says who is shut out', async () => {
  await d.connect('old-editor');
  await shows(d.page.getByRole('complementary'), /2 clients/);
  await d.front.getByRole('switch', { name: 'Serve older clients' }).click();
  await shows(d.front, /old-editor.*is refused/);
  await d.finish('Cancel');
  assert.equal(d.json('toolfunnel.json').serveLegacy, undefined);
});

test('pausing refuses calls, and the window follows a resume made elsewhere', async () => {
  const client = await d.connect();
  await d.set('Serve calls', false);
  assert.match(await client.run('uuid'), /^ERROR.*paused/);
  d.cli('resume');
  await d.front.getByRole('switch', { name: 'Serve calls', checked: true }).waitFor();
});

test('secrets are stored and removed, and the check finds a fault', async () => {
  await d.click('New secret');
  await d.field('Name').fill('door');
  await d.field('Value').fill('open-sesame');
  await d.finish('Store');
  assert.match(d.cli('secrets', 'list'), /door/);
  await d.click('New secret');
  await d.field('Name').fill('door');
  await d.field('Value').fill('another');
  await d.click('Store');
  await shows(d.front, /Replace the secret door\?/);
  await d.finish('Replace');
  await d.click('Remove door');
  await d.finish('Remove');
  await shows(d.field('Secrets'), /holds none/);

  d.cli('upstreams', 'add', 'absent', '--no-test', '--', 'no-such-program');
  await d.click('Check');
  await shows(d.field('Maintenance'), /absent.*no-such-program/);
});

test('a store that cannot be opened is not blamed on the secret’s name', async () => {
  d.cli('secrets', 'use', 'file');
  const stored = d.read('auth/secrets.encrypted.json');
  d.write('auth/secrets.encrypted.json', '{ "oops');
  await d.click('New secret');
  await d.field('Name').fill('gate');
  await d.field('Value').fill('open-sesame');
  await d.click('Store');
  await shows(d.front.getByRole('alert'), /secrets\.encrypted\.json/);
  assert.equal(await d.field('Name').getAttribute('aria-invalid'), 'false');
  d.write('auth/secrets.encrypted.json', stored);
  await d.finish('Store');
  assert.match(d.cli('secrets', 'list'), /gate/);
});

test('every control on every tab has a name, and fits the smallest window', async () => {
  await d.page.setViewportSize({ width: 780, height: 520 });
  for (const tab of ['Tools', 'Upstreams', 'Hooks', 'Clients', 'Logs', 'Auth', 'Settings']) {
    await d.tab(tab);
    await d.page.getByRole('heading', { name: tab, level: 1 }).waitFor();
    const outline = await eventually(async () => {
      const tree = await d.page.locator('main').ariaSnapshot();
      assert.ok(tree.split('\n').length > 6, tree);
      return tree;
    });
    assert.doesNotMatch(outline, /- (button|switch|checkbox|textbox|searchbox|combobox|spinbutton)( \[|:|$)/m, tab);
    const overflowing = await d.page.evaluate(
      () =>
        [...document.querySelectorAll('main button, main input')].filter(
          (control) => control.getBoundingClientRect().right > innerWidth,
        ).length,
    );
    assert.equal(overflowing, 0, tab);
  }
});

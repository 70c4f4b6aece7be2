import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, offersButton, program, shows, useDesktop } from './support/desktop.ts';

const cursor = '~/.cursor/mcp.json';
const claude = '~/.config/Claude/claude_desktop_config.json';
const server = (name: string, ...args: string[]) => [
  name,
  { command: program('fixture'), args: ['-name', name, ...args] },
];
const d = useDesktop((d) => d.write(cursor, '{ oops'), { firstRun: true });
const ownServers = () => Object.keys(d.json(cursor).mcpServers).filter((name) => name !== 'toolfunnel');

const autostart = '~/.config/autostart/toolfunnel.desktop';

async function startAfresh() {
  d.cli('clients', 'disconnect', '--all');
  d.write('clients/offered.json', []);
  d.remove('clients/offered.json');
  await d.page.reload();
}

test('a first run whose only client is broken does not say to try it, and offers to open the file', async () => {
  await d.click('Set up');
  await shows(d.front, /No client is connected[^]*Cursor: /);
  assert.doesNotMatch(await d.front.innerText(), /Now try it|first call/);
  await d.click('See your clients');
  await shows(d.field('Cursor'), /Open the file/);
  assert.equal(await d.field('Cursor').getByRole('button', { name: 'Connect' }).count(), 0);
  d.write('~/bin/xdg-open', '#!/bin/sh\nprintf %s "$1" >"$HOME/opened"\n', 0o700);
  await d.click('Open the file');
  await eventually(() => assert.equal(d.read('~/opened'), `file://${d.path(cursor)}`));
});

test('a first run that is stopped, or undone while it waits, leaves nothing behind', async () => {
  const quick = Array.from({ length: 3 }, (_, i) => server(`quick${i}`));
  d.write(cursor, { mcpServers: Object.fromEntries([server('hangs', '-wait-for', d.path('~/never')), ...quick]) });
  const original = d.read(cursor);
  d.write(claude, { mcpServers: { toolfunnel: { command: program('toolfunnel'), args: ['--stdio'] } } });
  for (const end of ['disconnect', 'stop']) {
    if (end === 'stop') await startAfresh();
    else {
      d.remove('clients/offered.json');
      await d.page.reload();
    }
    await d.click('Funnelled');
    await shows(d.front, /Funnelled: hangs[^]*its model searches/);
    await d.click('Set up');
    await shows(d.field('Progress'), /hangs \(Cursor\)\s+Starting[^]*quick2 \(Cursor\)\s+Answers/);
    if (end === 'stop') await d.click('Stop');
    else {
      await d.tab('Settings');
      await d.click('Disconnect all clients…');
      await d.click('Disconnect');
      await d.finish('Done');
      await d.tab('Clients');
    }
    await shows(d.front, /stopped before it changed the client/);
    assert.equal(d.read(cursor), original);
    assert.equal(d.read(autostart), '');
    assert.doesNotMatch(d.read('mcp/expose.json'), /quick|hangs/);
  }
});

test('the screen shows what the funnel saves, and a server that is skipped stays in place', async () => {
  const description = 'It does one thing well. '.repeat(40);
  const tools = Array.from({ length: 60 }, (_, i) => ({ name: `t${i}`, description, inputSchema: { type: 'object' } }));
  const command = [program('fixture'), '-tools', d.write('~/tools.json', tools)];
  d.write('~/.config/opencode/opencode.json', { mcp: { big: { type: 'local', command } } });
  await startAfresh();
  await shows(d.front, /Quit Claude Desktop first/);
  await shows(d.field('Choice for opencode'), /Funnelled: big[^]*saves about [\d,]+ tokens a turn/);
  await d.click('Funnelled', d.field('Choice for Cursor'));
  await d.click('Set up');
  await shows(d.field('Progress'), /quick2 \(Cursor\)\s+Answers/);
  await d.tab('Logs');
  await d.tab('Clients');
  await d.click('Skip hangs (Cursor)');
  await shows(d.field('Servers of Cursor'), /hangs\s+In place[^]*quick0\s+Funnelled/);
  assert.deepEqual(ownServers(), ['hangs']);
});

test('only a call that has run is proof', async () => {
  const client = await d.connect('cursor');
  await client.run('no_such_tool');
  await shows(d.front, /did not succeed/);
  d.cli('pause');
  await client.run('uuid');
  await shows(d.front, /is paused, so calls are refused/);
  d.cli('resume');
  await client.run('quick0_echo');
  await shows(d.front, /It works\. cursor just called quick0_echo/);
  await d.click('See your tools');
});

test('an import that is stopped changes no client, and says so', async () => {
  await d.tab('Clients');
  await d.click('Import…', d.field('Cursor'));
  await d.click('Import');
  await d.field('Progress').waitFor();
  await d.click('Stop');
  await shows(d.front, /stopped before it changed[^]*No client was changed/);
  await d.finish('Done');
  assert.deepEqual(ownServers(), ['hangs']);
});

test('a renamed profile stays with its client, and an unknown tool is pointed out', async () => {
  await d.click('New profile');
  await d.field('Name').fill('work');
  await d.field('Single tools').fill('uuid, hsah');
  await shows(d.front, /no tool "hsah"[^]*hash/);
  await d.field('Single tools').fill('uuid');
  await d.finish('Save');
  d.cli('clients', 'connect', 'cursor', '--profile', 'work');
  await d.click('Rename the profile work');
  await d.field('New name').fill('job');
  await d.finish('Rename');
  await shows(d.field('Cursor'), /Connected · profile job/);
  await d.click('Dismiss');
});

test('a client that has lost our entry keeps its profile, or can be given its servers back', async () => {
  const { hangs } = d.json(cursor).mcpServers;
  d.write(cursor, { mcpServers: { hangs } });
  await d.click('Connect', d.field('Cursor'));
  await d.click('Connect');
  await d.finish('Done');
  assert.ok(d.json(cursor).mcpServers.toolfunnel.args.includes('job'));
  d.write(cursor, { mcpServers: { hangs } });
  await shows(d.field('Cursor'), /entry has gone/);
  await d.click('Disconnect', d.field('Cursor'));
  await shows(d.front, /"quick0" goes back/);
  await d.click('Disconnect');
  await d.finish('Done');
  await eventually(() => assert.equal(ownServers().length, 4));
});

test('the report has buttons for what is left to do, and gives way to the list of clients', async () => {
  const env = { API_TOKEN: 'ghp_0123456789abcdefghijABCDEFGHIJ012345' };
  await startAfresh();
  d.write(cursor, { mcpServers: { keyed: { command: program('fixture'), env } } });
  await d.stopKeychain();
  await d.page.reload();
  await d.click('Funnelled', d.field('Choice for Cursor'));
  await shows(d.field('Choice for Cursor'), /Funnelled: /);
  await d.click('Set up');
  await shows(d.front, /Now try it/);
  await shows(d.field('Servers'), /keyed[^]*No secret store is available/);
  await d.click('Store it');
  await offersButton(d.front, 'Use a file');
  await d.click('See your clients');
  await shows(d.field('Cursor'), /Connected/);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const cursor = '~/.cursor/mcp.json';
const claude = '~/.config/Claude/claude_desktop_config.json';
const server = (name: string, ...args: string[]) => [
  name,
  { command: program('fixture'), args: ['-name', name, ...args] },
];
const d = useDesktop((d) => d.write(cursor, '{ oops'), { firstRun: true });
const ownServers = () => Object.keys(d.json(cursor).mcpServers).filter((name) => name !== 'toolfunnel');

test('a first run whose only client is broken does not say to try it', async () => {
  await d.click('Connect');
  await shows(d.front, /No client is connected[^]*Cursor: /);
  assert.doesNotMatch(await d.front.innerText(), /Now try it|first call/);
});

test('a server that hangs holds up no other, and the report outlasts a look at another tab', async () => {
  const quick = Array.from({ length: 8 }, (_, i) => server(`quick${i}`));
  const slow = [server('hangs', '-wait-for', d.path('~/never')), server('late', '-wait-for', d.path('~/ready'))];
  d.write(cursor, { mcpServers: Object.fromEntries([...slow, ...quick]) });
  d.write(claude, {});
  d.remove('clients/offered.json');
  await d.page.reload();
  await shows(d.front, /Quit Claude Desktop first/);
  await d.click('Connect and import');
  await shows(d.field('Progress'), /hangs \(Cursor\)\s+Starting[^]*quick7 \(Cursor\)\s+Answers/);
  await d.tab('Logs');
  await d.tab('Clients');
  await shows(d.front, /Now try it[^]*Still trying/);
  assert.deepEqual(ownServers(), ['hangs', 'late']);

  d.write('~/ready', '');
  await shows(d.field('late (Cursor)'), /Answers/);
  await d.click('Skip hangs (Cursor)');
  await shows(d.field('Servers'), /hangs[^]*it was skipped[^]*late[^]*Moved/);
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
  await shows(d.front, /the move was cancelled[^]*No client was changed|it was skipped[^]*No client was changed/);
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

test('a client that has lost our entry can be given its servers back', async () => {
  const { hangs } = d.json(cursor).mcpServers;
  d.write(cursor, { mcpServers: { hangs } });
  await shows(d.field('Cursor'), /entry has gone/);
  await d.click('Disconnect', d.field('Cursor'));
  await shows(d.front, /"late" goes back/);
  await d.click('Disconnect');
  await d.finish('Done');
  await eventually(() => assert.equal(ownServers().length, 10));
});

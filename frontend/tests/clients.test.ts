import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const cursor = '~/.cursor/mcp.json';
const gemini = '~/.gemini/settings.json';
const autostart = '~/.config/autostart/toolfunnel.desktop';
const original = JSON.stringify({ mcpServers: { box: { command: program('fixture') } } }, null, 2);
const d = useDesktop(
  (d) => {
    d.write(cursor, original);
    d.write('~/.kiro/settings/mcp.json', {
      mcpServers: { toolfunnel: { command: '/moved/away/toolfunnel', args: ['--stdio'] } },
    });
  },
  { firstRun: true },
);

/** Starts the gateway as the client's own file says. */
function asClient(file: string, entry = 'toolfunnel') {
  const { command, args } = d.json(file).mcpServers[entry];
  return d.connect('cursor', command, args);
}

test('our own stale entry is repaired at start', async () => {
  await eventually(() =>
    assert.equal(d.json('~/.kiro/settings/mcp.json').mcpServers.toolfunnel.command, program('toolfunnel')),
  );
});

test('the first run wraps with one button, and then shows proof', async () => {
  await shows(d.front, /Cursor\s+In place: box/);
  await d.front.getByText('Show what will change').click();
  await shows(d.front.getByRole('insertion').first(), /toolfunnel/);
  assert.equal(d.read(cursor), original);
  await d.click('Set up');
  await shows(d.front, /Waiting for the first call[^]*Cursor is updated/);
  assert.match(d.read(autostart), /toolfunnel-desktop" "--hidden"/);

  await (await asClient(cursor, 'box')).request('tools/call', { name: 'echo', arguments: {} });
  await shows(d.front, /It works\. cursor just called box_echo/);
  await d.page.reload();
  await d.page.getByRole('heading', { name: 'Tools', exact: true }).waitFor();
});

test('a newly installed client is offered, and connects with a profile after its diff', async () => {
  d.write(gemini, '{\n  // my theme\n  "theme": "dark"\n}\n');
  await d.page.reload();
  await d.tab('Clients');
  await shows(d.front, /New on this computer: Gemini CLI[^]*Running now\s+cursor/);
  await d.click('New profile');
  await d.field('Name').fill('narrow');
  await d.field('Single tools').fill('uuid, hash');
  await d.finish('Save');

  await d.click('Connect', d.field('Gemini CLI'));
  await d.field('Profile').selectOption('narrow');
  await shows(d.front, /\+.*narrow/);
  assert.doesNotMatch(d.read(gemini), /toolfunnel/);
  await d.click('Connect');
  await d.finish('Done');
  await shows(d.field('Gemini CLI'), /Connected · profile narrow/);
  assert.match(d.read(gemini), /my theme/);
  d.write('~/plain.json', d.read(gemini).replace('// my theme', ''));
  const client = await asClient('~/plain.json');
  assert.doesNotMatch(await client.run('uuid'), /^ERROR/);
  assert.match(await client.run('echo'), /^ERROR/);

  await d.click('Remove the profile narrow');
  await shows(d.front, /Gemini CLI gets no tools/);
  await d.finish('Cancel');
});

test('repairs a wrapped server whose program has moved, and offers one that was added later', async () => {
  const config = d.json(cursor);
  config.mcpServers.box.command = '/moved/away/toolfunnel';
  config.mcpServers.later = { command: program('fixture'), args: ['-name', 'later'] };
  d.write(cursor, config);
  await d.click('Repair', d.field('Cursor'));
  await eventually(() => assert.equal(d.json(cursor).mcpServers.box.command, program('toolfunnel')));
  await shows(d.front, /New in Cursor, and not gated: later/);
  await d.click('Put in place');
  await d.click('Put in place');
  await d.finish('Done');
  await shows(d.field('Cursor'), /2 in place/);
});

test('one server moves into the funnel, back into place, and out of the gate', async () => {
  await d.field('Cursor').getByText('Servers:').click();
  for (const [move, tally] of [
    ['Funnel', /1 in place · 1 funnelled/],
    ['Put in place', /2 in place/],
    ['Unwrap', /1 in place · 1 not gated/],
  ] as const) {
    await d.click(`${move}: later`);
    await d.click(move);
    await d.finish('Done');
    await shows(d.field('Cursor'), tally);
    if (move === 'Funnel') assert.equal(await (await asClient(cursor)).run('later_echo'), '{}');
  }
  assert.doesNotMatch(await d.front.innerText(), /New in Cursor/);
});

test('a rule that a move made for every client is narrowed to its own', async () => {
  const rule = ['--matcher', '^mcp__later__(?:echo)$', '--deny', '--reason', 'This tool was switched off in Cursor.'];
  d.cli('hooks', 'add', 'later-deny-0123abcd', ...rule);
  await d.click('Narrow…');
  await d.click('Narrow');
  await d.finish('Done');
  assert.match(d.read('hooks/hooks.manifest.json'), /"client": "cursor"/);
  d.cli('hooks', 'remove', 'later-deny-0123abcd');
});

test('an old entry is offered a better surface with its cost, and the client can leave the asking to us', async () => {
  const claude = '~/.claude.json';
  const entry = { command: program('toolfunnel'), args: ['--stdio'] };
  d.write(claude, { mcpServers: { toolfunnel: entry } });
  d.write('~/.qwen/settings.json', { mcpServers: { toolfunnel: entry } });
  await d.page.evaluate(() => dispatchEvent(new Event('focus')));
  await shows(d.field('Qwen Code'), /The surface auto suits it better than lean/);
  await d.click('Change…', d.field('Qwen Code'));
  await shows(d.front, /\(lean\): about \d+ tokens[^]*\(auto\): about \d+ tokens/);
  await d.click('Connect');
  await d.finish('Done');
  assert.deepEqual(d.json('~/.qwen/settings.json').mcpServers.toolfunnel.args.slice(3, 5), ['--surface', 'auto']);

  d.cli('hooks', 'enable', 'confirm-destructive');
  await shows(d.field('Claude Code'), /need not ask too/);
  await d.click('Change…', d.field('Claude Code'));
  await d.front.getByText('Leave the asking to ToolFunnel').click();
  await shows(d.front, /mcp__toolfunnel/);
  await d.click('Connect');
  await d.finish('Done');
  assert.deepEqual(d.json('~/.claude/settings.json').permissions.allow, ['mcp__toolfunnel']);
});

test('servers of a client whose guards cannot be read move only when told to', async () => {
  const warp = '~/.warp/.mcp.json';
  d.write(warp, { mcpServers: { unread: { command: program('fixture'), args: ['-name', 'unread'] } } });
  await d.page.evaluate(() => dispatchEvent(new Event('focus')));
  await d.click('Import…', d.field('Warp'));
  await shows(d.field('Servers'), /It stays in the client/);
  await d.front.getByText('Move them anyway').click();
  await shows(d.field('Servers'), /Will move/);
  await d.click('Import');
  await d.finish('Done');
  assert.deepEqual(Object.keys(d.json(warp).mcpServers), ['toolfunnel']);
});

test('before an uninstall, one button gives every client back what it had', async () => {
  await d.tab('Settings');
  await d.click('Disconnect all clients…');
  await d.click('Disconnect');
  await d.finish('Done');
  assert.deepEqual(Object.keys(d.json(cursor).mcpServers).sort(), ['box', 'later']);
  assert.doesNotMatch(d.read(gemini) + d.read(cursor), /--stdio/);
  assert.equal(d.read(autostart), '');
});

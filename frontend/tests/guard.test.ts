import assert from 'node:assert/strict';
import { text } from 'node:stream/consumers';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const settings = '~/.claude/settings.json';
const original = '{\n  "theme": "dark"\n}\n';
const d = useDesktop((d) => {
  d.write(settings, original);
  d.write('~/.claude.json', { mcpServers: { far: { type: 'http', url: 'http://127.0.0.1:1/' } } });
  d.cli('history', 'on');
});

/** Gives the guard a call as text, and resolves to what it prints. */
function judge(tool_name: string, tool_input: object) {
  const guard = d.spawn(program('toolfunnel'), ['guard', '--client', 'claude-code']);
  guard.stdin?.end(JSON.stringify({ tool_name, tool_input, permission_mode: 'default' }));
  return text(guard.stdout ?? assert.fail());
}

test('a client is guarded after its diff, and shows what the guard has judged', async () => {
  await d.tab('Clients');
  await d.click('Guard…');
  await shows(d.front, /guard --client claude-code[^]*confirm-irreversible|confirm-irreversible[^]*guard --client/);
  assert.equal(d.read(settings), original);
  await d.click('Guard');
  await d.finish('Done');
  await shows(d.front, /has not fired yet[^]*1 not gated/);
  assert.equal(await judge('mcp__far__look', {}), '');
  await d.page.reload();
  await d.tab('Clients');
  await shows(d.front, /last fired at[^]*1 guarded/);
});

test('the window asks, and does not offer to allow every command for good', async () => {
  const answer = judge('Bash', { command: 'git push --force' });
  await shows(d.front, /claude-code wants to run client_shell[^]*git push --force/);
  assert.doesNotMatch(await d.front.innerText(), /Always/);
  await d.finish('Deny');
  assert.match(await answer, /"deny"/);
});

test('the log tells a client’s own tools from the others', async () => {
  await judge('Bash', { command: 'npm publish' });
  await d.tab('Logs');
  const records = d.page.getByRole('table', { name: 'Records' });
  await shows(records, /client_shell\s+Passed[^]*Denied[^]*far_look/);
  await d.field('Whose tools').selectOption('only');
  await eventually(async () => assert.doesNotMatch(await records.innerText(), /far_look/));
  await d.field('Whose tools').selectOption('none');
  await shows(records, /Took\s+[^]{0,60}far_look\s+Passed\s+[^_]*$/);
});

test('a rule reaches those tools only when told to, and is rehearsed on them', async () => {
  d.cli('hooks', 'add', 'no-publish', '--deny', '--when', 'runs("npm publish*")');
  await d.tab('Hooks');
  await d.click(/^Edit .*no-publish/);
  const rehearsal = d.front.getByRole('status', { name: 'Rehearsal' });
  await shows(rehearsal, /call/);
  assert.doesNotMatch(await rehearsal.innerText(), /client_shell/);
  await d.front.getByRole('checkbox', { name: /own shell/ }).check();
  await shows(rehearsal, /client_shell.*npm publish/);
  await d.finish('Save');
  assert.match(await judge('Bash', { command: 'npm publish' }), /no-publish/);
});

test('unguarding gives the settings back', async () => {
  await d.tab('Clients');
  await d.click('Unguard…');
  await d.click('Unguard');
  await d.finish('Done');
  assert.equal(d.read(settings), original);
});

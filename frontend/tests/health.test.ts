import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, offersButton, program, shows, useDesktop } from './support/desktop.ts';

const manifest = 'hooks/hooks.manifest.json';
const cursor = '~/.cursor/mcp.json';
const d = useDesktop((d) => d.write(cursor, { mcpServers: {} }));
const details = () => d.field('Details');
const refocus = () => d.page.evaluate(() => dispatchEvent(new Event('focus')));

test('a hook that crashes for a client shows on its row, in the sidebar and in Check, until it is mended', async () => {
  const script = d.write('~/guard.sh', 'echo "no such table" >&2; exit 1\n');
  d.cli('hooks', 'add', 'outside', '--matcher', 'Echo', '--command', `sh '${script}'`);
  assert.match(await (await d.connect()).run('echo'), /^ERROR/);
  await d.badge('Hooks').waitFor();
  await d.tab('Hooks');
  await d.click('Go to outside');
  await shows(d.field('outside').getByRole('alert'), /failed on Echo[^]*no such table/);
  await d.tab('Settings');
  await d.click('Check');
  await shows(d.field('Maintenance'), /outside: it failed[^]*no such table/);

  d.write(script, 'exit 0\n');
  await refocus();
  await d.badge('Hooks').waitFor({ state: 'detached' });
  fs.rmSync(script);
  await refocus();
  await d.tab('Hooks');
  await shows(d.field('outside').getByRole('alert'), /guard\.sh does not exist/);
  d.cli('hooks', 'remove', 'outside');
});

test('a client whose profile has gone, or whose file is broken, has a badge and fails Check', async () => {
  d.cli('profiles', 'set', 'work', '--tools', 'uuid');
  d.cli('clients', 'connect', 'cursor', '--profile', 'work');
  d.cli('profiles', 'remove', 'work');
  await d.badge('Clients').waitFor();
  await d.tab('Clients');
  await shows(d.field('Cursor'), /gets no tools/);
  await offersButton(d.field('Cursor'), 'Add the profile');
  await d.tab('Settings');
  await d.click('Check');
  await shows(d.field('Maintenance'), /cursor: it gets no tools/);

  d.cli('profiles', 'set', 'work', '--tools', 'uuid');
  await d.badge('Clients').waitFor({ state: 'detached' });
  const whole = d.read(cursor);
  d.write(cursor, '{ oops');
  await d.badge('Clients').waitFor();
  d.write(cursor, whole);
});

test('an upstream is shown as its clients have it, with a variable or a secret that came later', async () => {
  d.cli('upstreams', 'add', 'theirs', '--no-test', '-e', 'KEY=${env:ONLY_THEIRS}', '--', program('fixture'));
  d.cli('upstreams', 'add', 'locked', '--no-test', '-e', 'KEY=${secret:door}', '--', program('fixture'));
  await d.openUpstream('theirs');
  await shows(details().getByRole('alert'), /ONLY_THEIRS/);
  const client = await d.connect('has-it', 'env', ['ONLY_THEIRS=1', program('toolfunnel'), '--stdio']);
  assert.equal(await client.run('theirs_echo'), '{}');
  client.child.stdin?.end();
  await shows(details(), /Starts when used[^]*theirs_echo/);

  await d.tab('Settings');
  await d.click('New secret');
  await d.field('Name').fill('door');
  await d.field('Value').fill('open-sesame');
  await d.finish('Store');
  await d.openUpstream('locked');
  await shows(details(), /locked_echo/);
  await d.badge('Upstreams').waitFor({ state: 'detached' });
});

test('a server that crashes in a call is not said to be unable to start', async () => {
  assert.match(await (await d.connect()).run('locked_crash'), /^ERROR/);
  await shows(details(), /Crashed[^]*told to crash/);
  d.cli('upstreams', 'remove', 'locked');
});

test('a new server that hangs stays stopped, and Check can skip it and keeps its report', async () => {
  const log = d.path('~/starts');
  const starts = () =>
    d
      .read(log)
      .split('\n')
      .filter((line) => line.includes('start')).length;
  d.cli('upstreams', 'add', 'slow', '--no-test', '--', program('fixture'), '-log', log, '-wait-for', d.path('~/never'));
  await d.openUpstream('slow');
  await eventually(() => assert.equal(starts(), 1));
  await d.click('Stop');
  await details().getByRole('button', { name: 'Start', exact: true }).waitFor();
  await d.tab('Tools');
  await shows(d.front, /The tools of slow are missing/);

  await d.tab('Settings');
  await d.click('Check');
  await eventually(() => assert.equal(starts(), 2));
  await d.tab('Logs');
  await d.tab('Settings');
  await d.click('Skip slow');
  await d.tab('Logs');
  await d.tab('Settings');
  await shows(d.field('Maintenance'), /slow: it was skipped/);
  d.cli('upstreams', 'remove', 'slow');
});

test('a log that cannot be written is refused at its switch, or reported if it breaks later', async () => {
  const log = d.path('logs/toolfunnel.log.jsonl');
  await d.set('Audit log', true);
  fs.rmSync(log);
  fs.mkdirSync(log);
  await refocus();
  await d.badge('Logs').waitFor();
  await shows(d.field('General').getByRole('alert'), /cannot be written/);
  await d.set('Audit log', false);
  await d.front.getByRole('switch', { name: 'Audit log' }).click();
  await d.click('Dismiss');
  assert.equal(d.json('logs/log.config.json').enabled, false);
});

test('with a broken manifest, the window says what happens to a new client’s calls', async () => {
  d.write(manifest, '{ "hooks": [ oops');
  await shows(d.front.getByRole('alert').first(), /hooks\.manifest\.json[^]*every call refused/);
  assert.match(await (await d.connect()).run('uuid'), /^ERROR/);
  await shows(d.page.getByRole('complementary'), /Refusing/);
  await d.restartApp();
  await d.tab('Hooks');
  await shows(d.front, /Every call is refused/);
});

test('a config file that has gone can be started afresh', async () => {
  fs.rmSync(d.path(manifest));
  await d.click('Start afresh');
  await d.finish('Start afresh');
  await shows(d.page.getByRole('complementary'), /Serving/);
  assert.doesNotMatch(await (await d.connect()).run('uuid'), /^ERROR/);
});

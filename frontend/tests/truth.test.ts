// What the window says is what a client gets, and what cannot be meant is refused.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { eventually, freePort, offersButton, program, shows, useDesktop } from './support/desktop.ts';

const tool = (name: string) => ({
  name,
  inputSchema: { type: 'object', properties: { text: { type: 'string' }, n: { type: 'number' } } },
});
const d = useDesktop((d) => {
  d.cli(
    'upstreams',
    'add',
    'box',
    '--',
    program('fixture'),
    '-tools',
    d.write('~/tools.json', ['echo', 'big', 'spare'].map(tool)),
  );
  d.cli('tools', 'add', d.write('~/greet.sh', '# Greet.\n# @arg name string\ncat\n'));
  d.cli('tools', 'add', '--id', 'line', '--shell', 'cat');
  d.cli('logs', 'on');
  d.write('~/.cursor/mcp.json', { mcpServers: {} });
  d.write('~/.claude.json', { mcpServers: {} });
});
const alert = () => d.front.getByRole('alert').first();
const entry = (id: string) =>
  d.json('tools/tools.register.json').tools.find((other: { id: string }) => other.id === id);

async function discard() {
  await d.click('Cancel');
  await d.finish('Discard');
}

test('arguments follow the header, however it changed', async () => {
  await d.openTool('greet');
  await d.click('Edit');
  await d.field('File name').fill('hello.sh');
  await d.typeScript('# Greet.\n# @arg who string\ncat\n');
  await d.finish('Save');
  assert.deepEqual(entry('greet').inputSchema.required, ['who']);

  await d.field('who').fill('Ann');
  await d.click('Run');
  await shows(d.field('Result'), /Ann/);
  d.write('tools/scripts/hello.sh', '# Greet.\n# @arg person string\ncat\n');
  await d.page.evaluate('dispatchEvent(new Event("focus"))');
  await shows(d.field('Details'), /differ on the argument "person"\.\s+Fix/);
  await offersButton(d.field('Details'), 'Fix');
  assert.equal(await d.field('Result').count(), 0);
  await d.click('Fix');
  await d.finish('Save');
  assert.deepEqual(entry('greet').inputSchema.required, ['person']);

  await d.openTool('line');
  await d.click('Edit');
  await d.click('Script');
  await d.typeScript('# @arg count integer\ncat\n');
  await d.finish('Save');
  assert.deepEqual(entry('line').inputSchema.required, ['count']);
});

test('an empty script, a mistyped type and instructions that are none are refused', async () => {
  await d.click('New tool');
  await d.typeScript(' ');
  await d.click('Save');
  await shows(alert(), /script is empty/);
  await d.typeScript('# @arg a integr\n');
  await shows(alert(), /did you mean integer/);
  await d.click('Instructions only');
  await d.field('Id').fill('bare');
  await d.click('Save');
  await shows(alert(), /needs instructions/);
  await discard();
});

test('a header twice, and a variable before the command, are refused', async () => {
  await d.tab('Upstreams');
  await d.click('Add server');
  await d.field('Id').fill('odd');
  await d.field('Command').fill('A=1 python3 server.py');
  await d.click('Save');
  await shows(alert(), /starts with the variable A/);
  await d.click('Remote');
  await d.field('URL').fill('http://127.0.0.1:1');
  for (const [i, name] of ['Authorization', 'authorization'].entries()) {
    await d.click('Add a header');
    await d.field(`Name of header ${i + 1}`).fill(name);
  }
  await d.click('Save');
  await shows(alert(), /are the same header/);
  await discard();
});

test('JSON arguments outlast another tab and the form, and a long result says what is missing', async () => {
  await d.openTool('box_big');
  await d.click('JSON');
  await d.field('Arguments').fill('{"text": "kept", "n": 9007199254740993}');
  await d.tab('Logs');
  await d.tab('Tools');
  await d.click('Form');
  await eventually(async () => assert.equal(await d.field('n (optional)').inputValue(), '9007199254740993'));
  await d.click('JSON');
  await d.field('Arguments').fill('{"bytes": ');
  await d.click('Run');
  await shows(alert(), /not a JSON object.*write them like/);
  await d.field('Arguments').fill('{"bytes": 200100}');
  await d.click('Form');
  await shows(alert(), /cannot hold bytes/);
  await d.click('Run');
  await shows(d.field('Result'), /Another 100 characters follow/);
});

test('a pause has a button', async () => {
  d.cli('pause');
  await d.click('Run');
  await shows(alert(), /paused\.\s+Resume/);
  await offersButton(alert(), 'Resume');
  await d.click('Resume', alert());
  await shows(d.page.locator('aside'), /Serving/);
});

test('a ticked tool stays ticked under its alias, whose name is freed once the server drops it', async () => {
  await d.openTool('box_spare');
  await d.field('Select box_spare').check();
  await d.field('Alias').fill('box_spare_too');
  await d.click('Save alias');
  await d.field('Select box_spare_too').waitFor();
  await d.click('Change…');
  await d.page.getByText('Disable', { exact: true }).click();
  await shows(d.front, /1 tool disabled/);

  d.write('~/tools.json', ['echo', 'big'].map(tool));
  await d.openUpstream('box');
  await d.click(/^(Restart|Start)$/);
  await shows(d.field('Details'), /no tool "spare".*box_spare_too stays taken/);
  assert.match(d.cli('upstreams', 'review', 'box'), /box_spare_too stays taken.*upstreams unexpose box spare/);
  await d.click('Free its name');
  await eventually(() => assert.deepEqual(d.json('mcp/expose.json').expose, []));
  d.cli('upstreams', 'expose', 'box', 'echo', '--as', 'box_spare_too');
  d.cli('upstreams', 'unexpose', 'box', 'echo');
});

test('an alias under a wrap says that no client sees it', async () => {
  d.cli('wrap', 'box');
  await d.openTool('box_echo');
  await d.field('Alias').fill('rd');
  await d.click('Save alias');
  await shows(d.front, /only once you unwrap/);
  await d.click('Dismiss');
  d.cli('wrap', '--off');
  d.cli('upstreams', 'unexpose', 'box', 'echo');
});

test('each client has its own saving', async () => {
  d.cli('clients', 'connect', 'claude-code', 'cursor');
  await d.tab('Clients');
  await d.openTool('greet');
  await d.click(/^greet/);
  await shows(d.field('Details'), /Cursor[^]*Claude Code\s+No saving[^]*Without it\s+about \d\d tokens/);
});

test('a missing secret’s notice, and what Check found, go once they are cured', async () => {
  d.cli('upstreams', 'add', 'needy', '--no-test', '--env', 'KEY=${secret:late}', '--', program('fixture'));
  await d.openUpstream('needy');
  await shows(d.field('Details'), /secret late is not stored\.\s+Set the secret/);
  await d.tab('Settings');
  await d.click('Check');
  await shows(d.field('Maintenance'), /needy.*not stored/);
  const setting = d.spawn(program('toolfunnel'), ['secrets', 'set', 'late']);
  setting.stdin?.end('a-value');
  await shows(d.field('Maintenance'), /has changed since/);
  await eventually(async () => assert.doesNotMatch(await d.field('Maintenance').innerText(), /not stored/));
  await d.badge('Upstreams').waitFor({ state: 'detached' });
});

test('settings say what is so: other rules that ask, the default limit, and a busy port', async () => {
  d.cli('hooks', 'add', 'moved-asks', '--matcher', 'box_*', '--ask');
  await shows(d.field('General'), /other rules ask too.*moved-asks/);
  for (const [typed, saved] of [
    ['0', 0],
    ['', undefined],
  ] as const) {
    await d.field('Cut results longer than').fill(typed);
    await d.page.keyboard.press('Enter');
    await eventually(() => assert.equal(d.json('toolfunnel.json').maxResultChars, saved));
  }
  await eventually(async () => assert.equal(await d.field('Cut results longer than').inputValue(), '40000'));

  const port = await freePort();
  const holder = net.createServer().listen(port, '127.0.0.1').unref();
  await once(holder, 'listening');
  await d.field('HTTP port').fill(String(port));
  await d.page.keyboard.press('Enter');
  await shows(d.dialog, /is in use/);
  await d.finish('Change it');
  await once(holder.close(), 'close');
});

test('a setting that changes elsewhere does not overwrite what is being typed', async () => {
  await d.field('Keep the history for').fill('12');
  d.write('toolfunnel.json', { ...d.json('toolfunnel.json'), historyDays: 5, idleStopSeconds: 77 });
  await eventually(async () => assert.equal(await d.field('Stop idle upstreams after').inputValue(), '77'));
  assert.equal(await d.field('Keep the history for').inputValue(), '12');
  await d.page.keyboard.press('Enter');
  await eventually(() => assert.equal(d.json('toolfunnel.json').historyDays, 12));
});

test('an answer for the session can be taken back', async () => {
  const client = await d.connect();
  const first = client.run('box_echo');
  await d.finish('This session');
  await first;
  assert.equal(await client.run('box_echo'), '{}');
  await d.click('Take them back');
  await shows(d.front, /ask again/);
  const third = client.run('box_echo');
  await d.finish('Deny');
  assert.match(await third, /^ERROR/);
  d.cli('hooks', 'remove', 'moved-asks');
});

test('a profile’s clients are named before it is emptied or renamed, and flagged after', async () => {
  d.cli('profiles', 'set', 'work', '--upstreams', 'needy');
  d.cli('clients', 'connect', 'cursor', '--profile', 'work');
  await d.connect('worker', undefined, ['--stdio', '--profile', 'work']);
  await d.openUpstream('needy');
  await d.click('Remove needy');
  await shows(d.dialog, /Cursor has that profile, and so gets no tools/);
  await d.finish('Remove');
  await d.tab('Clients');
  await shows(d.front, /its profile "work" names none/);
  await d.click('Rename the profile work');
  await d.field('New name').fill('job');
  await shows(d.dialog, /Worker is running with this profile/i);
  await d.finish('Rename');
  await shows(d.field('Profiles'), /worker was started with this profile[^]*Add the profile/);
  await offersButton(d.field('Profiles'), 'Add the profile');
});

test('refused tokens count alike in Live and the audit log, which filter by client', async () => {
  d.cli('config', 'set', 'httpEnabled', 'true');
  d.cli('tokens', 'add', 'ann');
  const url = `http://127.0.0.1:${d.json('toolfunnel.json').httpPort}/mcp`;
  const refuse = () => fetch(url, { method: 'POST', body: '{}', headers: { Authorization: 'Bearer wrong' } });
  await eventually(refuse);
  for (let n = 1; n < 10; n++) await refuse();
  await d.tab('Logs');
  for (const source of ['Live', 'Audit log']) {
    await d.click(source);
    await d.field('Filter the log').fill('revoked');
    await shows(d.front, /Calls\s+10\s+Denied\s+10/);
    await d.field('Filter the log').fill('');
    await d.field('Client').fill('toolfunnel-app');
    await eventually(async () => assert.doesNotMatch(await d.field('Records').innerText(), /test-client/));
    await d.field('Client').fill('');
  }
});

test('a dead issuer is explained', async () => {
  await d.tab('Auth');
  await d.field('Issuer').fill('http://127.0.0.1:1');
  await d.click('Test this issuer');
  await shows(alert(), /gave no answer \(connection refused\): check the address/);
});

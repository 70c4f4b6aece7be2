import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, shows, useDesktop } from './support/desktop.ts';

const log = 'logs/toolfunnel.log.jsonl';
const d = useDesktop((d) => d.cli('hooks', 'add', 'no-hash', '--matcher', 'Hash', '--deny', '--reason', 'Not today.'));
const records = () => d.field('Records').locator('tbody tr');

test('live calls arrive from every gateway, are charted and filtered, and touch no file', async () => {
  await d.tab('Logs');
  await shows(d.front, /No calls yet/);
  const client = await d.connect('=SUM(1)');
  await client.run('echo', { secret: 'planted-argument' });
  await client.run('hash', { text: 'x' });
  await (await d.connect()).run('uuid');
  await shows(d.field('Calls, denials and latency'), /Calls\s+3\s+Denied\s+1/);
  await d.field('Outcome').selectOption('Denied');
  await eventually(async () => assert.equal(await records().count(), 1));
  await shows(records(), /Hash[^]*Not today/);
  await d.field('Outcome').selectOption('Any outcome');
  await d.field('Filter the log').fill('sum');
  await shows(d.field('Calls, denials and latency'), /Calls\s+2/);
  assert.equal(d.read(log), '');
});

test('exports what is filtered, with no cell that a spreadsheet would run', async () => {
  const xdotool = (...args: string[]) =>
    execFileSync('xdotool', args, { env: d.env, encoding: 'utf8', stdio: 'pipe' }).trim();
  await d.click('Export…');
  // The system's own dialog proposes a file in the user's folder. It loses the key for Save until it is ready.
  const exported = () => fs.readdirSync(d.user).find((name) => name.endsWith('.csv'));
  await eventually(async () => {
    if (exported()) return;
    xdotool('windowfocus', xdotool('search', '--onlyvisible', '--name', '^Export$'), 'key', 'alt+s');
    await d.front.getByText(/^Exported to/).waitFor({ timeout: 1000 });
  });
  const lines = d.read(`~/${exported()}`).trim().split('\n');
  assert.equal(lines.length, 3);
  assert.match(lines[1] ?? '', /,tool,'=SUM\(1\),Hash,denied,/);
  assert.doesNotMatch(lines.join(), /planted/);
});

test('the audit log has its switch, and a search reaches its oldest record', async () => {
  await d.field('Filter the log').fill('');
  await d.click('Audit log');
  await shows(d.front, /The audit log is off/);
  const line = (name: string) =>
    `{"ts":"2026-01-01T10:00:00.000Z","type":"tool","name":"${name}","ok":true,"blocked":false,"durationMs":1}\n`;
  fs.writeFileSync(`${d.write(log, '')}.1`, line('needle') + 'a torn li\n' + line('hay').repeat(400_000));
  await d.set('Audit log', true);
  await (await d.connect()).run('uuid');
  await shows(records().first(), /uuid/);
  assert.match(d.read(log), /"via":"ui"/);
  await d.field('Kind').selectOption('Changes');
  await shows(records().first(), /log_config/);
  await d.field('Kind').selectOption('All kinds');
  await d.field('Filter the log').fill('NEEDLE');
  await shows(records().first(), /needle/);
});

test('the audit view counts the whole log, shows a call once with its reason, and keeps its filter', async () => {
  await d.field('Filter the log').fill('');
  await (await d.connect()).run('hash', { text: 'x' });
  await shows(d.field('Calls, denials and latency'), /Calls\s+400,003\s+Denied\s+1\b/);
  await d.field('Filter the log').fill('denied');
  await d.tab('Tools');
  await d.tab('Logs');
  await eventually(async () => assert.equal(await records().count(), 1));
  await shows(records(), /hash[^]*Not today/);
  await d.field('Filter the log').fill('blocked');
  await shows(d.front, /Nothing matches/);
  await d.field('Filter the log').fill('');
  await d.page.keyboard.type('hay'); // the box has kept the focus
  assert.equal(await d.field('Filter the log').inputValue(), 'hay');
});

test('Live says what became of a withheld result and of an unknown tool', async () => {
  await d.field('Filter the log').fill('');
  await d.click('Live');
  d.cli(
    'hooks',
    'add',
    'redactor',
    '--event',
    'PostToolUse',
    '--matcher',
    'Echo',
    '--command',
    'exit 1',
    '--on-failure',
    'block',
  );
  const client = await d.connect();
  await client.run('echo');
  await shows(records().first(), /Echo[^]*redactor[^]*Withheld/);
  await client.run('no_such_tool');
  await shows(records().first(), /no_such_tool[^]*Refused/);
});

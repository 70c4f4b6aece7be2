import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, shows, useDesktop } from './support/desktop.ts';

const d = useDesktop((d) => d.cli('hooks', 'add', 'no-hash', '--matcher', 'Hash', '--deny', '--reason', 'Not today.'));
const calls = () => d.front.getByRole('list', { name: 'Calls', exact: true }).locator('> li');
const listed = (count: number) => eventually(async () => assert.equal(await calls().count(), count));

test('once it is on, a call is a row that opens to its arguments and verdicts', async () => {
  await d.tab('Logs');
  await d.click('History');
  await d.click('Start recording');
  await shows(d.front, /Nothing is recorded yet/);
  const client = await d.connect();
  await client.run('echo', { text: '<b>aardvark</b>' });
  await client.run('echo', { text: 'other' });
  await client.run('hash', { text: 'zebra' });
  await listed(3);
  await d.field('Search the history').fill('zebra');
  await listed(1);
  await calls().getByRole('button').click();
  await shows(calls(), /"text": "zebra"[^]*Denied\s+no-hash\s+Not today/);
  await d.front.getByText('Overview').click();
  await shows(d.field('Overview of the history'), /3 calls[^]*Local tools\s+3\s+0\s+1/);
});

test('a row runs again through Try it', async () => {
  await d.field('Search the history').fill('aardvark');
  await shows(calls().first(), /<b>aardvark/);
  await calls().getByRole('button').click();
  await d.click('Try it again');
  await d.click('Run');
  await shows(d.field('Try it'), /Done[^]*<b>aardvark/);
});

test('a row makes a rule, which is rehearsed as it is typed', async () => {
  await d.tab('Logs');
  await listed(2);
  await calls().last().getByRole('button').click();
  await d.click('Make a rule…');
  await shows(d.field('Rehearsal'), /Of 4 calls this week, this would have denied 0 and asked about 2\.[^]*aardvark/);
  await d.field('Then').selectOption('Deny the call');
  await shows(d.field('Rehearsal'), /denied 2 and asked about 0/);
  await d.field('Tools').fill('Hash');
  await shows(d.field('Rehearsal'), /denied 0 and asked about 0/);
  await d.finish('Save');
});

test('five approvals earn an offer, which changes the rule only on a click', async () => {
  d.cli('hooks', 'add', 'careful', '--matcher', 'Echo', '--when', 'tool_input.kind != nil', '--ask');
  const client = await d.connect();
  for (let n = 0; n < 5; n++) {
    const running = client.run('echo', { kind: 'draft', n });
    await d.click(/^Allow once/);
    await running;
  }
  await eventually(() => assert.match(d.cli('hooks', 'suggest'), /5 times/));
  await shows(d.field('Fewer questions'), /approved Echo 5 times[^]*"draft"/);
  assert.doesNotMatch(d.read('hooks/hooks.manifest.json'), /draft/);
  await d.click('Change the rule');
  await eventually(() => assert.match(d.read('hooks/hooks.manifest.json'), /draft/));
});

test('clearing asks first, and leaves nothing', async () => {
  await d.tab('Logs');
  await d.field('Search the history').fill('');
  await d.click('Clear…');
  await d.click('Clear');
  await shows(d.front, /Nothing is recorded yet/);
  assert.equal(d.read('history/history.db'), '');
});

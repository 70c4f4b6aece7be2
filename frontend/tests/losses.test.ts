// Clicks that could destroy something, and do not.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const servers = 'mcp/expose.json';
const d = useDesktop((d) => {
  d.cli(
    'upstreams',
    'add',
    'box',
    '--env',
    'API_TOKEN=ghp_0123456789abcdefghijABCDEFGHIJ012345',
    '--',
    program('fixture'),
  );
  d.cli('history', 'on');
  d.write('~/TODO.md', 'at home');
  d.write('~/shop/TODO.md', 'old');
});
const calls = () => d.front.getByRole('list', { name: 'Calls', exact: true }).locator('> li');

async function openCall(words: string) {
  await d.tab('Logs');
  await d.click('History');
  await d.field('Search the history').fill(words);
  await shows(calls().first(), new RegExp(words));
  await calls().first().getByRole('button').first().click();
}

test('a past call runs again in its own project, and the last result goes', async () => {
  const client = await d.connect('shopper', undefined, undefined, d.path('~/shop'));
  await client.run('box_write', { path: 'TODO.md', text: 'aardvark' });
  d.write('~/shop/TODO.md', 'changed');
  await openCall('aardvark');
  await d.click('Try it again');
  assert.equal(await d.field('Folder').inputValue(), d.path('~/shop'));
  await d.click('Run');
  await shows(d.field('Result'), /Done/);
  assert.deepEqual([d.read('~/shop/TODO.md'), d.read('~/TODO.md')], ['aardvark', 'at home']);

  await openCall('aardvark');
  await d.click('Try it again');
  assert.equal(await d.field('Result').count(), 0);
  await d.field('Folder').fill(d.path('~/gone'));
  await d.click('Run');
  await shows(d.front.getByRole('alert'), /not the whole path of a folder/);
});

test('a rule from a past call has a name, holds for any spelling of its path, and leaves out its content', async () => {
  await openCall('aardvark');
  await d.click('Make a rule…');
  assert.equal(await d.field('Name').inputValue(), 'ask-before-box-write');
  await d.field('Then').selectOption('Deny the call');
  await d.finish('Save');
  const client = await d.connect('shopper', undefined, undefined, d.path('~/shop'));
  for (const path of ['./TODO.md', d.path('~/shop/TODO.md')])
    assert.match(await client.run('box_write', { path, text: 'other words' }), /^ERROR.*ask-before-box-write/);
  assert.equal(await client.run('box_write', { path: 'DONE.md', text: 'other words' }), 'written');
  d.cli('hooks', 'remove', 'ask-before-box-write');
});

test('the history’s search box has room at the window’s least width', async () => {
  await d.page.setViewportSize({ width: 780, height: 520 });
  await openCall('aardvark');
  assert.ok(((await d.field('Search the history').boundingBox())?.width ?? 0) >= 180);
  await d.page.setViewportSize({ width: 1120, height: 740 });
  await d.tab('Tools');
});

test('a call whose arguments were cut cannot be run again', async () => {
  const client = await d.connect();
  await client.run('box_write', { path: 'big.txt', text: 'badger ' + 'some words '.repeat(8000) });
  await openCall('badger');
  await shows(calls().first(), /only the start.*cannot be run again/);
  assert.equal(await d.front.getByRole('button', { name: 'Try it again' }).count(), 0);
});

test('a past program reads as code, with its calls in order, and becomes a tool', async () => {
  const code = '// capybara\nawait tools.box_echo({ n: 1 });\nreturn tools.box_echo({ n: 2 });';
  await (await d.connect()).request('tools/call', { name: 'toolfunnel_run_code', arguments: { code } });
  await openCall('capybara');
  assert.equal(await d.field('Its program').innerText(), code);
  await shows(d.field('Its program’s calls'), /"n":1[^]*"n":2/);
  await d.click('Copy the program');
  await shows(d.front, /Copied the program/);
  await d.click('Save as a tool…');
  await d.finish('Save');
  assert.equal(d.read('tools/scripts/my-program.js'), code);
});

test('making a server remote asks before its secret goes', async () => {
  await d.openUpstream('box');
  await d.click('Edit box');
  await d.click('Remote');
  await d.field('URL').fill('http://127.0.0.1:1/mcp');
  await d.click('Save');
  await shows(d.dialog, /secret box\.API_TOKEN goes too/);
  await d.click('Cancel');
  await d.click('Cancel');
  await d.finish('Discard');
  assert.match(d.cli('secrets', 'list'), /box\.API_TOKEN/);
  assert.match(d.read(servers), /fixture/);
});

test('no key closes the only showing of a token, which says that HTTP is off', async () => {
  await d.tab('Auth');
  await d.click('New token');
  await d.field('Name').fill('ann');
  await d.page.keyboard.press('Enter');
  await shows(d.dialog, /shown only now[^]*HTTP server is not running/);
  for (const key of ['Enter', 'Escape']) await d.page.keyboard.press(key);
  await shows(d.dialog, /shown only now/);
  await d.finish('Done');
});

test('a shorter history asks first', async () => {
  await d.tab('Settings');
  await d.field('Keep the history for').fill('1');
  await d.page.keyboard.press('Enter');
  await shows(d.dialog, /cannot be recovered/);
  await d.finish('Cancel');
});

/** Drops a bundle whose server first runs a line of shell. */
async function dropNotes(version: string, line: string) {
  const config = { command: 'run' };
  d.write('~/notes/manifest.json', { name: 'notes', version, server: { type: 'binary', mcp_config: config } });
  d.write('~/notes/run', `#!/bin/sh\n${line}\nexec ./fixture -name v${version}\n`);
  fs.copyFileSync(program('fixture'), d.path('~/notes/fixture'));
  const zip = d.spawn('python3', ['-m', 'zipfile', '-c', `../${version}.mcpb`, 'manifest.json', 'run', 'fixture'], {
    cwd: d.path('~/notes'),
  });
  await once(zip, 'exit');
  await d.drop(d.path(`~/${version}.mcpb`));
}

test('a newer bundle upgrades the old one only once it has started, and keeps its files', async () => {
  await dropNotes('1', '');
  await d.click('Install');
  await shows(d.dialog, /It answers/);
  await d.finish('Done');
  const client = await d.connect();
  d.write(`${JSON.parse(await client.run('notes_whoami')).dir}/notes.db`, 'mine');
  async function now() {
    const { name, dir } = JSON.parse(await client.run('notes_whoami'));
    return `${name} ${d.read(`${dir}/notes.db`)}`;
  }

  await dropNotes('2', 'echo ruined >notes.db; echo no such module >&2; exit 1');
  await shows(d.dialog, /in place of 1[^]*This upgrades notes/);
  await d.click('Upgrade');
  await shows(d.dialog.getByRole('alert'), /stays at version 1[^]*no such module[^]*Upgrade anyway/);
  await d.finish('Cancel');
  assert.equal(await now(), 'v1 mine');

  await dropNotes('3', '');
  await shows(d.field('Command'), /notes-/);
  d.cli('upstreams', 'set', 'notes', '--no-test', '--description', 'Edited meanwhile');
  await d.click('Upgrade');
  await shows(d.dialog, /Upgraded notes[^]*It answers/);
  await d.finish('Done');
  assert.equal(await now(), 'v3 mine');
  assert.match(d.read(servers), /Edited meanwhile/);
});

test('a bundle that is gone has a button, and a removal asks about its files', async () => {
  const [folder] = fs.readdirSync(d.path('mcp/bundles'));
  fs.renameSync(d.path(`mcp/bundles/${folder}`), d.path('~/aside'));
  await d.click(/^(Restart|Start)$/);
  await shows(d.field('Details'), /must install it again\.\s+Install it again…/);
  fs.renameSync(d.path('~/aside'), d.path(`mcp/bundles/${folder}`));

  await d.click('Remove notes');
  await shows(d.dialog, /files that it has written stay/);
  await d.click('Remove');
  await shows(d.dialog, /Delete the files of notes too/);
  await d.finish('Delete them');
  await eventually(() => assert.ok(!fs.existsSync(d.path('mcp/data'))));
});

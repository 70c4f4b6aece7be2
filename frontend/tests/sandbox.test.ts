import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';
import { startRegistry } from './support/registry.ts';

const registry = await startRegistry();
const d = useDesktop((d) => {
  d.write('toolfunnel.json', { registryUrl: registry.url });
  // This npx starts the fixture, whose tool `try` reads a file.
  d.write('~/node/bin/npx', '#!/bin/sh\nexec "${0%/*}/fixture" -tries\n', 0o700);
  fs.copyFileSync(program('fixture'), d.path('~/node/bin/fixture'));
  d.write('~/node/lib/node_modules/.keep', '');
  d.env.PATH = `${d.path('~/node/bin')}:${d.env.PATH}`;
});
const reading = (name: string) => ({ action: 'read', target: d.path(name) });

test('a new server is refused a folder, and works once that is allowed', async () => {
  const letter = d.write('~/letters/to mum.txt', 'Dear Mum');
  const packages = [{ registryType: 'npm', identifier: 'reader-mcp', version: '1.0.0' }];
  registry.publish({ name: 'com.example/reader', version: '1.0.0', description: 'Reads files', packages });
  await d.tab('Upstreams');
  await d.click('Browse…');
  await d.field('Search servers').fill('reader');
  await d.click('Install com.example/reader');
  await shows(d.dialog, /sandbox[^]*none of your files/);
  await d.click('Install');
  await shows(d.dialog, /It answers/);
  await d.finish('Done');

  const client = await d.connect();
  assert.match(await client.run('reader_try', reading(letter)), /kept reader from reading/);
  await shows(d.field('Details'), /It was kept from reading .*to mum\.txt/);
  await d.click(`Allow reading ${letter}`);
  await shows(d.field('Details'), /It can read .*letters\./);
  await eventually(async () => assert.doesNotMatch(await client.run('reader_try', reading(letter)), /kept|denied/));
});

test('a key is never offered, and the whole home folder cannot be granted', async () => {
  const key = d.write('~/.ssh/id_mock', 'mock');
  assert.match(await (await d.connect()).run('reader_try', reading(key)), /kept reader from reading/);
  await shows(d.field('Details'), /id_mock\s+Keys, settings/);
  assert.equal(await d.front.getByRole('button', { name: /^Allow reading/ }).count(), 0);

  await d.click('Change…');
  await d.field('It can only read').fill('~');
  await d.click('Save and try');
  await shows(d.dialog, /whole home folder/);
  await d.field('It can only read').fill('');
  await d.finish('Save and try');
  await shows(d.field('Details'), /none of your files/);
});

test('the sandbox goes only after a question', async () => {
  await d.front.getByRole('switch', { name: 'Run in a sandbox' }).click();
  assert.match(d.read('mcp/expose.json'), /"sandbox"/);
  await d.finish('Run it without');
  await shows(d.field('Details'), /it can do whatever you can/);
  assert.doesNotMatch(d.read('mcp/expose.json'), /"sandbox"/);
});

test('a server in place has its row, and can be started with its client', async () => {
  d.write('~/.cursor/mcp.json', { mcpServers: { own: { command: program('fixture') } } });
  d.cli('clients', 'wrap', 'cursor');
  await shows(d.field('Upstreams'), /own\s+In place/);
  await d.openUpstream('own');
  await shows(d.field('Details'), /In place in/);
  await d.set('Start with its client', true);
  assert.match(d.read('mcp/expose.json'), /"eager": true/);
});

test('Try it and the command line say that only its client can call a server in place', async () => {
  const { command, args } = d.json('~/.cursor/mcp.json').mcpServers.own;
  await (await d.connect('cursor', command, args)).tools();
  await d.openTool('own_echo');
  await shows(d.field('Try it'), /own runs in place, so only its client can call its tools/);
  assert.equal(await d.front.getByRole('button', { name: 'Run', exact: true }).count(), 0);
  assert.throws(() => d.cli('tools', 'run', 'own_echo'), /in place/);
});

import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { eventually, program, shows, useDesktop } from './support/desktop.ts';

const servers = 'mcp/expose.json';
const d = useDesktop((d) => d.write(servers, { version: 1, upstreams: [{ id: 'box', command: program('fixture') }] }));

test('offers to share a server that runs twice, and the switch undoes that', async () => {
  const clients = [await d.connect('first-client'), await d.connect('second-client')];
  const pids = async () => {
    const answers = await Promise.all(clients.map((client) => client.run('box_whoami')));
    return new Set(answers.map((answer) => JSON.parse(answer).pid));
  };
  assert.equal((await pids()).size, 2);
  await d.tab('Upstreams');
  await shows(d.field('Upstreams').last(), /2 copies/);
  await shows(d.front, /It runs 2 times\. Shared, it would run once, and save up to [\d.]+ MB[^]*share its state/);

  await d.click('Share it');
  await eventually(() => assert.match(d.read(servers), /"share": ?true/));
  assert.equal((await pids()).size, 1);
  await shows(d.field('In use'), /first-client, second-client/);
  assert.doesNotMatch(await d.front.innerText(), /It runs 2 times/);

  await d.set('Share between clients', false);
  await eventually(() => assert.doesNotMatch(d.read(servers), /"share"/));
  assert.equal((await pids()).size, 2);
});

test('the editor sets the number of calls at once', async () => {
  await d.click('Edit box');
  await d.front.getByText('More', { exact: true }).click();
  await d.field('Calls at once').fill('1.5');
  await d.click('Save');
  assert.doesNotMatch(d.read(servers), /maxConcurrent/);
  await d.field('Calls at once').fill('1');
  await d.finish('Save');
  assert.match(d.read(servers), /"maxConcurrent": ?1\b/);
});

test('copies in different projects get an offer that fixes the folder', async () => {
  d.cli('upstreams', 'add', 'roaming', '--', program('fixture'));
  const folders = ['a', 'b', 'c'].map((name) => path.dirname(d.write(`~/${name}/file`, '')));
  const clients = await Promise.all(folders.map((folder) => d.connect('client', undefined, undefined, folder)));
  const pids = async () =>
    new Set(await Promise.all(clients.map(async (client) => JSON.parse(await client.run('roaming_whoami')).pid)));
  assert.equal((await pids()).size, 3);
  await d.openUpstream('roaming');
  await shows(d.front, /It runs 3 times[^]*fixes its working folder/);
  await d.click('Share it');
  await shows(d.front, /only the basics of the environment/);
  assert.equal((await pids()).size, 1);
});

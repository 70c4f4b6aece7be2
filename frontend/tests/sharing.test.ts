import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, npmServer, offersButton, program, shows, useDesktop } from './support/desktop.ts';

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

test('a newly shared server gets no client’s environment, and its first start shows what it lacks', async () => {
  const script = `test "$AWS_PROFILE" || { echo no profile is set >&2; exit 1; }; exec '${program('fixture')}'`;
  d.cli('upstreams', 'add', 'cloud', '--no-test', '--', 'sh', d.write('~/cloud.sh', script));
  const [prod, dev] = await Promise.all(
    ['prod', 'dev'].map((name) => d.connect(name, 'env', [`AWS_PROFILE=${name}`, program('toolfunnel'), '--stdio'])),
  );
  assert.match((await prod?.run('cloud_whoami', { variable: 'AWS_PROFILE' })) ?? '', /"value":"prod"/);
  await d.openUpstream('cloud');
  await d.set('Share between clients', true);
  await shows(d.field('Details').getByRole('alert'), /no profile is set/);
  await shows(d.field('What follows'), /only the basics of the environment[^]*NAME=\$\{env:NAME\}/);
  await d.click('Dismiss');
  for (const client of [prod, dev])
    assert.match((await client?.run('cloud_whoami')) ?? '', /^ERROR[^]*no profile is set/);
  d.cli('upstreams', 'remove', 'cloud');
});

test('nine writes at once to a shared memory server are all kept', async () => {
  const { command, args } = npmServer('memory');
  d.cli(
    'upstreams',
    'add',
    'memory',
    '--no-test',
    '-e',
    `MEMORY_FILE_PATH=${d.path('~/graph')}`,
    '--',
    command,
    ...args,
  );
  const clients = [await d.connect('one'), await d.connect('two'), await d.connect('three')];
  await Promise.all(clients.map((client) => client.run('memory_read_graph')));
  await d.openUpstream('memory');
  await d.click('Share it');
  await d.click('Dismiss');
  const writes = clients.flatMap((client, i) =>
    ['a', 'b', 'c'].map((letter) =>
      client.run('memory_create_entities', { entities: [{ name: letter + i, entityType: 'note', observations: [] }] }),
    ),
  );
  await Promise.all(writes);
  assert.equal(d.read('~/graph').match(/"note"/g)?.length, 9);
});

test('Check points out a server that an earlier release shared with its first client’s environment', async () => {
  d.write(servers, { version: 1, upstreams: [{ id: 'older', command: program('fixture'), share: true }] });
  await d.tab('Settings');
  await d.click('Check');
  await shows(d.field('Maintenance'), /older: all its clients get the environment of the one that started it/);
  await offersButton(d.field('Maintenance'), 'Edit');
});

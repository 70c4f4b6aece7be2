import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, inSpacedHex, program, shows, useDesktop } from './support/desktop.ts';
import { startRegistry } from './support/registry.ts';

const registry = await startRegistry();
const d = useDesktop((d) => {
  d.write('toolfunnel.json', { registryUrl: registry.url });
  // This npx starts the fixture, with the tools that the file named after the package lists.
  d.write(
    '~/node/bin/npx',
    '#!/bin/sh\nspec=$2\nshift 2\nexec "${0%/*}/fixture" -tools "${0%/*}/$spec.json" "$@"\n',
    0o700,
  );
  fs.copyFileSync(program('fixture'), d.path('~/node/bin/fixture'));
  d.write('~/node/lib/node_modules/.keep', ''); // a sandbox can read an installation of Node
  d.env.PATH = `${d.path('~/node/bin')}:${d.env.PATH}`;
});
const servers = 'mcp/expose.json';
const tool = (name: string) => ({ name, description: name, inputSchema: { type: 'object' } });

function publishNotes(version: string, tools: string[]) {
  d.write(`~/node/bin/notes-mcp@${version}.json`, tools.map(tool));
  const environmentVariables = [{ name: 'NOTES_TOKEN', isRequired: true, isSecret: true }];
  const packageArguments = [{ type: 'named', name: '-name', description: 'What to call it' }];
  registry.publish({
    name: 'com.example/notes',
    version,
    description: 'Keeps <b>your</b> notebooks',
    packages: [{ registryType: 'npm', identifier: 'notes-mcp', version, environmentVariables, packageArguments }],
    remotes: [{ type: 'streamable-http', url: '--help' }],
  });
}

test('a server is found, installed from a form, and called', async () => {
  publishNotes('1.0.0', ['whoami']);
  registry.publish({ name: 'org.example/notebooks', version: '0.1.0', description: 'Older notebooks' });
  registry.mark('org.example/notebooks', 'deprecated', 'Use another');
  await d.tab('Upstreams');
  await shows(d.front, /No servers yet/);
  assert.equal(registry.requests, 0);
  await d.click('Browse…');
  await shows(d.dialog, /2 servers, as of/);
  await d.field('Search servers').fill('notebook');
  await shows(d.field('Servers'), /com\.example\/notes[^]*Keeps <b>your<\/b>[^]*Deprecated[^]*Use another/);
  await d.click('Install com.example/notes');
  await shows(d.dialog, /Published by com\.example/);
  await d.field('Install from').selectOption('remote');
  await shows(d.dialog.getByRole('alert'), /not an http/);
  await d.field('Install from').selectOption('npm');
  await shows(d.dialog, /NOTES_TOKEN\s+Required/);
  await d.click('Install');
  await shows(d.dialog.getByRole('alert'), /needs a value for NOTES_TOKEN/);
  await d.field('NOTES_TOKEN').fill('planted-token-123');
  await d.field('name').fill('my notes');
  await shows(
    d.field('Command'),
    /^NOTES_TOKEN=.?\$\{secret:notes\.NOTES_TOKEN\}.?\nnpx -y notes-mcp@1\.0\.0 -name .my notes.$/,
  );
  await d.click('Install');
  await shows(d.dialog, /It answers, with 1 tool/);
  await d.finish('Done');
  assert.doesNotMatch(d.read(servers), /planted/);
  const client = await d.connect();
  assert.match(
    await client.run('notes_whoami', { variable: 'NOTES_TOKEN' }),
    new RegExp(`"my notes".*${inSpacedHex('planted-token-123')}`),
  );
});

test('an upgrade keeps the values, and its new tool awaits review', async () => {
  publishNotes('1.1.0', ['whoami', 'echo']);
  await d.click('Check for a new one');
  await shows(d.field('Details'), /The registry has 1\.1\.0/);
  await d.click('Upgrade…');
  await shows(d.field('Command'), /secret:notes\.NOTES_TOKEN[^]*notes-mcp@1\.1\.0 -name .my notes./);
  await d.click('Upgrade');
  await shows(d.dialog, /with 2 tools[^]*await your review \(1\)/);
  await d.finish('Done');
  await shows(d.field('Upstreams'), /Review/);
});

test('while the registry is slow, Upgrade gives the version that was offered or none, and the copy is named', async () => {
  publishNotes('1.2.0', ['whoami', 'echo']);
  await d.click('Check for a new one');
  await shows(d.field('Details'), /The registry has 1\.2\.0/);
  registry.stalls = true;
  const asked = registry.requests;
  await d.click('Upgrade…');
  await eventually(() => assert.ok(registry.requests > asked));
  await shows(d.dialog, /Reading it/);
  await d.finish('Cancel');
  registry.stalls = false;
  registry.down = true;
  await d.click('Upgrade…');
  await shows(d.dialog.getByRole('alert'), /answered 403/);
  await d.finish('Cancel');
  await d.click('Browse…');
  await shows(d.field('Servers'), /Upgrade[^]*Upgrade…/);
  await d.finish('Close');
  await d.click('Paste a snippet…');
  await d.field('Snippet').fill('vscode:mcp/by-name/com.example%2Fnotes');
  await shows(d.dialog, /as it was last copied/);
  await d.finish('Cancel');
  registry.down = false;
  await d.click('Upgrade…');
  await d.click('Upgrade');
  await d.finish('Done');
  assert.match(d.read(servers), /notes-mcp@1\.2\.0/);

  d.cli('config', 'set', 'registryUrl', `${registry.url}/other`);
  await d.click('Check for a new one');
  await shows(d.field('Version'), /came from the registry at/);
  d.cli('config', 'set', 'registryUrl', registry.url);
});

test('an installed server that is deleted is marked, and Browse works while the registry is down', async () => {
  registry.mark('com.example/notes', 'deleted');
  await d.click('Browse…');
  await d.click('Update');
  await shows(d.field('Servers'), /Deleted\s*Installed/);
  await shows(d.dialog, /as of.*\s*Update/);
  registry.down = true;
  await d.click('Update');
  await shows(d.dialog, /answered 403/);
  await d.field('Search servers').fill('older');
  await shows(d.field('Servers'), /org\.example\/notebooks/);
  await d.finish('Close');
  registry.down = false;
  await shows(d.field('Upstreams'), /Deleted/);
  await shows(d.field('Details'), /marks com\.example\/notes 1\.2\.0 as deleted/);
});

test('a dropped bundle is installed, and its code goes with it', async () => {
  d.cli('pack', '--config-dir', d.path('~/other'), '--format', 'mcpb', '--name', 'kit');
  await d.tab('Tools');
  await d.drop(d.path('~/other/dist/kit/kit.mcpb'));
  await shows(d.field('Command'), /mcp\/bundles\/kit-\w+\/bin\/launch\.sh/);
  await d.click('Install');
  await shows(d.dialog, /It answers/);
  await d.finish('Done');
  assert.equal(fs.readdirSync(d.path('mcp/bundles')).length, 1);
  await d.click('Remove kit');
  await d.click('Remove');
  await d.finish('Delete them');
  await eventually(() => assert.ok(!fs.existsSync(d.path('mcp/bundles'))));
});

test('a pasted server.json’s bundle is downloaded only when asked, and must have its hash', async () => {
  const content = fs.readFileSync(d.path('~/other/dist/kit/kit.mcpb'));
  registry.files.set('/kit.mcpb', content);
  const hashes = ['0'.repeat(64), createHash('sha256').update(content).digest('hex')];
  const packages = hashes.map((fileSha256) => ({
    registryType: 'mcpb',
    identifier: `${registry.url}/kit.mcpb`,
    fileSha256,
  }));
  const before = registry.requests;
  await d.click('Paste a snippet…');
  await d.field('Snippet').fill(JSON.stringify({ name: 'com.example/kit', version: '1.0.0', packages }));
  await shows(d.dialog, /nothing shows who made it/);
  assert.equal(registry.requests, before);
  await d.click('Download');
  await shows(d.dialog.getByRole('alert'), /SHA-256 is \w+, not 0000/);
  await d.field('Install from').selectOption('bundle-2');
  await d.click('Download');
  await shows(d.field('Command'), /launch\.sh/);
  await d.finish('Cancel');
  await eventually(() => assert.ok(!fs.existsSync(d.path('cache/registry/downloads'))));
});

test('a first fetch that stalls still finds a name, and can be stopped', async () => {
  const slow = await startRegistry();
  slow.publish({ name: 'com.example/zebra', version: '1.0.0', description: 'Stripes' });
  slow.stalls = true;
  await d.tab('Settings');
  await d.field('Registry').fill(slow.url);
  await d.field('Registry').blur();
  await eventually(() => assert.equal(d.json('toolfunnel.json').registryUrl, slow.url));
  await d.tab('Upstreams');
  await d.click('Browse…');
  await shows(d.dialog, /Fetching the registry/);
  await d.field('Search servers').fill('zebra');
  await shows(d.field('Servers'), /com\.example\/zebra/);
  await d.click('Stop');
  await shows(d.dialog, /Only 1 server so far/);
  await d.finish('Close');
});

test('a form comes alive once its runtime is there', async () => {
  await d.page.reload();
  const packages = [{ registryType: 'nuget', identifier: 'Acme.Notes' }];
  await d.tab('Upstreams');
  await d.click('Paste a snippet…');
  await d.field('Snippet').fill(JSON.stringify({ name: 'com.example/dotted', version: '1.0.0', packages }));
  await shows(d.dialog, /needs dnx/);
  d.write('~/node/bin/dnx', `#!/bin/sh\nexec '${d.path('~/node/bin/fixture')}'\n`, 0o700);
  await d.click('Install');
  await shows(d.dialog, /It answers/);
});

// What publishers really write, and what remotes really answer, from the install dialog to a client's call.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { inSpacedHex, program, shows, useDesktop } from './support/desktop.ts';
import { startProvider } from './support/provider.ts';

const d = useDesktop((d) => {
  // Each of these starts the fixture, and gives it its own arguments as its name.
  for (const runner of ['npx', 'uvx'])
    d.write(`~/bin/${runner}`, `#!/bin/sh\nexec '${program('fixture')}' -name "$*"\n`, 0o700);
  d.openLinksUnseen();
});
const pypi = { registryType: 'pypi', identifier: 'acme-mcp', version: '1.0.0' };
const npm = { ...pypi, registryType: 'npm' };
const named = (name: string, value: string) => ({ type: 'named', name, value });
const whoami = async (id: string, variable = '') =>
  JSON.parse(await (await d.connect()).run(`${id}_whoami`, { variable }));

const dropEntry = (name: string, packages: object[], version = '1.0.0') =>
  d.drop(d.write('~/server.json', { name: `com.example/${name}`, version, packages }));

/** Drops a bundle whose zip file has no file modes, as Windows makes them. */
function dropBundle(manifest: object, files: Record<string, string> = {}) {
  const zip = `import json, sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as bundle:
    for name, source in json.loads(sys.argv[2]).items():
        entry = zipfile.ZipInfo(name)
        entry.create_system = 0
        bundle.writestr(entry, open(source, "rb").read())`;
  const sources = { ...files, 'manifest.json': d.write('~/manifest.json', { version: '1', ...manifest }) };
  execFileSync('python3', ['-c', zip, d.path('~/bundle.mcpb'), JSON.stringify(sources)]);
  return d.drop(d.path('~/bundle.mcpb'));
}

/** The stand-ins for npx and uvx start a program that a sandbox could not read. */
async function install() {
  await d.field('Command').waitFor();
  await d.front.getByRole('checkbox', { name: /^Run it in a sandbox/ }).uncheck();
  await shows(d.front, /with your rights/);
  await d.click('Install');
  await shows(d.front, /It answers/);
  await d.finish('Done');
}

test('an empty value of a bundle shifts no other argument', async () => {
  const args = ['--from', 'tool${user_config.extras}==2.1.0', 'tool-server'];
  await dropBundle({
    name: 'extras',
    user_config: { extras: { type: 'string', title: 'Extras' } },
    server: { type: 'python', mcp_config: { command: 'uvx', args } },
  });
  await shows(d.field('Command'), /^uvx --from .?tool==2\.1\.0.? tool-server$/);
  await install();
  assert.equal((await whoami('extras')).name, '--from tool==2.1.0 tool-server');
});

test('a bundle with no file modes starts the program behind its launcher', async () => {
  const launcher = d.write('~/launcher', '#!/bin/sh\nexec "${0%/*}/lib/server" -name modeless\n');
  await dropBundle(
    { name: 'modeless', server: { type: 'binary', mcp_config: { command: '${__dirname}/run' } } },
    { run: launcher, 'lib/server': program('fixture') },
  );
  await install();
  assert.equal((await whoami('modeless')).name, 'modeless');
});

test('PyPI’s own index is accepted', async () => {
  await dropEntry('indexed', [{ ...pypi, runtimeArguments: [named('--index-url', 'https://pypi.org/simple')] }]);
  await install();
  assert.equal((await whoami('indexed')).name, 'acme-mcp==1.0.0');
});

test('each refusal says why, and what to do', async () => {
  const setting = (name: string, value: string) => ({ ...npm, environmentVariables: [{ name, value }] });
  const refused: [object, RegExp][] = [
    [setting('NODE_OPTIONS', '--require /x.js'), /sets NODE_OPTIONS.*add it by hand/],
    [setting('PATH', '/opt/bin'), /sets PATH.*add it by hand/],
    [setting('KEY', '${secret:other}'), /only you may write.*give a value of your own/],
    [{ ...npm, runtimeArguments: [named('--package', 'other')] }, /something other than acme-mcp.*tell its publisher/],
    [{ ...npm, version: '^1.0.0' }, /not an exact version.*add it by hand/],
    [{ ...npm, identifier: 'acme/mcp' }, /not the name of a package.*tell its publisher/],
    [{ ...npm, transport: { type: 'sse' } }, /listens on a port.*then add its address/],
    [{ ...npm, registryType: 'cargo' }, /type "cargo".*then add its command/],
    [{ registryType: 'mcpb', identifier: 'http://127.0.0.1:1/a.mcpb' }, /no SHA-256.*tell its publisher/],
  ];
  await dropEntry(
    'refused',
    refused.map(([entry]) => entry),
  );
  for (const [index, [, complaint]] of refused.entries()) {
    await d.field('Install from').selectOption({ index });
    await shows(d.front.getByRole('alert'), complaint);
    assert.ok(await d.front.getByRole('button', { name: /^(Install|Download)$/ }).isDisabled());
  }
  await d.finish('Cancel');
});

function dropVault(version: string, choices: string[]) {
  const environmentVariables = [
    { name: 'api_key', isSecret: true, isRequired: true },
    { name: 'REGION', choices, default: choices[0] },
  ];
  return dropEntry('vault', [{ ...npm, version, environmentVariables }], version);
}

test('a secret that holds ${ is hidden, and taken as it is', async () => {
  const secret = 'pa${ss}word-7Hq2';
  await dropVault('1.0.0', ['us', 'eu']);
  await d.field('api_key').fill(secret);
  await d.field('REGION').selectOption('eu');
  await shows(d.field('Command'), /REGION=eu\s+api_key=.?\$\{secret:vault\.api_key\}/);
  assert.doesNotMatch(await d.front.innerText(), /7Hq2/);
  await install();
  assert.equal((await whoami('vault', 'api_key')).hex, inSpacedHex(secret));
});

test('an upgrade whose choices leave out the present value asks for another', async () => {
  await dropVault('2.0.0', ['us', 'asia']);
  await shows(d.front, /does not take your present value: REGION must be one of us, asia/);
  await d.click('Upgrade');
  await shows(d.front.getByRole('alert'), /needs a value for REGION/);
  await d.field('REGION').selectOption('asia');
  await d.click('Upgrade');
  await shows(d.front, /It answers/);
  await d.finish('Done');
  assert.equal((await whoami('vault', 'REGION')).value, 'asia');
});

test('a removal leaves nothing behind, so a second install has the same names', async () => {
  const traces = () =>
    fs.readdirSync(d.home, { recursive: true, encoding: 'utf8' }).filter((name) => /vault/.test(name));
  assert.notDeepEqual(traces(), []);
  await d.click('Remove vault');
  await d.finish('Remove');
  await shows(d.front, /Removed vault/);
  assert.deepEqual(traces(), []);
  assert.doesNotMatch(d.cli('secrets', 'list'), /vault/);

  await dropVault('2.0.0', ['us']);
  await d.field('api_key').fill('another-7Hq2');
  await install();
  assert.deepEqual(d.cli('secrets', 'list').match(/vault\S*/g), ['vault.api_key']);
});

test('three clients in three folders that run an installed server get the offer to share it', async () => {
  for (const name of ['a', 'b', 'c']) fs.mkdirSync(d.path(`~/${name}`));
  const clients = await Promise.all(
    ['a', 'b', 'c'].map((name) => d.connect(name, undefined, undefined, d.path(`~/${name}`))),
  );
  const copies = async () =>
    new Set(await Promise.all(clients.map(async (client) => JSON.parse(await client.run('indexed_whoami')).pid))).size;
  assert.equal(await copies(), 3);
  await d.openUpstream('indexed');
  await shows(d.front, /It runs \d times[^]*fixes its working folder/);
  await d.click('Share it');
  await d.click('Dismiss');
  assert.equal(await copies(), 1);
});

test('a remote that labels bare JSON as a stream, and gives a lifetime of 3600.0, signs in and answers', async () => {
  const provider = await startProvider({ sloppy: true });
  await d.click('Add server');
  await d.click('Remote');
  await d.field('Id').fill('sloppy');
  await d.field('URL').fill(`${provider.url}/mcp`);
  await d.finish('Save');
  await shows(d.field('Details'), /Needs sign-in/);
  await d.click('Sign in');
  await shows(d.field('Details'), /sloppy_secret/);
  assert.equal(await (await d.connect()).run('sloppy_secret'), 'for members only');
});

test('a program of nvm finds the interpreter beside it, which no PATH has', async () => {
  const npx = d.write('~/.nvm/v22/bin/npx', '#!/usr/bin/env node-of-nvm\n', 0o700);
  d.write('~/.nvm/v22/bin/node-of-nvm', `#!/bin/sh\nexec '${program('fixture')}' -name nvm\n`, 0o700);
  await d.click('Add server');
  await d.field('Id').fill('managed');
  await d.field('Command').fill(npx);
  await d.finish('Save');
  await shows(d.field('Details'), /managed_echo/);
  const path = 'PATH=/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin';
  const client = await d.connect('from-the-dock', 'env', [path, program('toolfunnel'), '--stdio']);
  assert.match(await client.run('managed_whoami'), /"name":"nvm"/);
});

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually, freePort, offersButton, shows, useDesktop } from './support/desktop.ts';

const port = await freePort();
const token = 'ghp_0123456789abcdefghijABCDEFGHIJ012345';
const d = useDesktop((d) => {
  d.write('toolfunnel.json', { httpPort: port, httpEnabled: true, profiles: { small: { tools: ['echo'] } } });
  d.write('mcp/expose.json', { upstreams: [{ id: 'old', command: 'true', enabled: false, env: { TOKEN: token } }] });
});

async function status({ url, headers }: { url: string; headers?: Record<string, string> }) {
  const body = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  return (await fetch(url, { method: 'POST', body, headers: { 'Content-Type': 'application/json', ...headers } }))
    .status;
}

test('a token is made, its entry works, and it is revoked', async () => {
  await d.tab('Auth');
  await shows(d.field('HTTP server'), /Only your own programs/);
  await d.click('New token');
  await d.field('Name').fill('a b');
  await d.click('Make token');
  await shows(d.front.getByRole('alert'), /not a token's name/);
  await d.field('Name').fill('ann');
  await d.field('Profile').selectOption('small');
  await d.click('Make token');
  const entry = JSON.parse(await d.page.locator('dialog pre').innerText()).mcpServers.toolfunnel;
  await d.finish('Done');
  await shows(d.field('Issued tokens'), /ann\s+The profile small/);
  assert.equal(await status(entry), 200);
  assert.equal(await status({ url: entry.url }), 401);

  await d.field('Token').fill(entry.headers.Authorization);
  await d.click('Check');
  await shows(d.field('Check a token'), /It passes.*ann/);
  await d.field('Token').fill('another');
  await eventually(async () => assert.doesNotMatch(await d.field('Check a token').innerText(), /It passes/));

  d.cli('tokens', 'add', 'bob', '--admin');
  await shows(d.field('Issued tokens'), /bob[^]*Admin/);
  await d.click('Revoke ann');
  await d.finish('Revoke');
  await eventually(async () => assert.equal(await status(entry), 401));
});

test('a tolerance out of range is refused beside its field', async () => {
  await d.front.getByText('Keys and clocks').click();
  await d.field('Clock tolerance (s)').fill('9999');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /0 to 300/);
  await d.click('Revert');
});

test('a token in an entry is stored, and the secrets move to the file and back', async () => {
  await d.tab('Settings');
  await shows(d.field('Secrets'), /in clear.*old/);
  await d.click('Store it');
  await eventually(() => assert.ok(!d.read('mcp/expose.json').includes(token)));

  await d.click('Use a file');
  await d.finish('Move them');
  await shows(d.field('Secrets'), /Encrypted file[^]*toolfunnel-keys/);
  assert.match(d.cli('secrets', 'list'), /old\.TOKEN/);
  await d.click('Use the keychain');
  await d.finish('Move them');
  await shows(d.field('Secrets'), /System keychain/);
  assert.equal(d.read('auth/secrets.encrypted.json'), '');
  assert.match(d.cli('secrets', 'list'), /old\.TOKEN/);
});

test('the editor takes what a refused sign-in asks for', async () => {
  await d.tab('Upstreams');
  await d.click(/^Add/);
  await d.front.getByText('Remote', { exact: true }).click();
  await d.field('Id').fill('far');
  await d.field('URL').fill(`http://127.0.0.1:${port}/mcp`);
  await d.front.getByText('More').click();
  await d.field('Protocol').selectOption('modern');
  await d.field('Sign-in settings').fill('{"asumePkce": true}');
  await d.click('Save');
  await shows(d.front.getByRole('alert'), /unknown field "asumePkce"/);
  await d.field('Sign-in settings').fill('{"assumePkce": true,}');
  await d.finish('Save');
  const { oauth, modernOnly } = d.json('mcp/expose.json').upstreams[1];
  assert.deepEqual([oauth, modernOnly], [{ assumePkce: true }, true]);
});

test('without a keychain, a button moves to the file, and the secret is then stored', async () => {
  d.cli('secrets', 'remove', 'old.TOKEN');
  await d.stopKeychain();
  await d.tab('Settings');
  await d.click('New secret');
  await d.field('Name').fill('door');
  await d.field('Value').fill('open-sesame');
  await d.click('Store');
  await offersButton(d.front.getByRole('alert'), 'Use a file');
  await d.click('Use a file');
  await d.click('Move them');
  await d.page.getByText('They are kept in an encrypted file').waitFor();
  await d.finish('Store');
  assert.match(d.cli('secrets', 'list'), /door/);
});

#!/usr/bin/env node
// Starts the ToolFunnel executable for this system on the packed config home.
'use strict';
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { isatty } = require('node:tty');

function fail(message) {
  console.error(`@NAME@: ${message}`);
  process.exit(1);
}

const root = path.dirname(__dirname);
const platform = `${process.platform}-${process.arch}`;
const program = path.join(__dirname, platform, process.platform === 'win32' ? 'toolfunnel.exe' : 'toolfunnel');
if (!fs.existsSync(program)) fail(`this package runs on @PLATFORMS@, not on ${platform}: ask its author to add that platform`);

if (process.platform !== 'win32') {
  for (const name of fs.readFileSync(path.join(__dirname, 'executables.txt'), 'utf8').split('\n')) {
    const file = path.join(root, name);
    const mode = fs.statSync(file, { throwIfNoEntry: false })?.mode;
    if (mode !== undefined && !(mode & 0o100)) fs.chmodSync(file, 0o755);
  }
}

const packed = path.join(root, 'home');
const home = process.env['@HOME_VARIABLE@'] || packed;
if (home !== packed && (!fs.existsSync(home) || fs.readdirSync(home).length === 0)) {
  fs.mkdirSync(home, { recursive: true, mode: 0o700 });
  fs.cpSync(packed, home, { recursive: true });
}
// Without its manifest, the home would be given a default policy in place of this pack's.
if (!fs.existsSync(path.join(home, 'hooks', 'hooks.manifest.json'))) {
  fail(`${home} has no hooks/hooks.manifest.json: set @HOME_VARIABLE@ to a new folder, or install the package again`);
}

const child = spawn(program, ['--config-dir', home, ...process.argv.slice(2)], { stdio: 'inherit', windowsHide: !isatty(0) });
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => child.kill(signal));
child.on('error', (error) => fail(`cannot start ${program}: ${error.message}`));
child.on('exit', (code) => process.exit(code ?? 1));

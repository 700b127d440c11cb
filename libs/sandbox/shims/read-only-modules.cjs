// Vite writes its compiled configuration into node_modules, and looks elsewhere only when the refusal is EACCES.
const files = require('node:fs/promises');

const { mkdir } = files;
files.mkdir = (path, ...rest) =>
  String(path).endsWith('/node_modules/.vite-temp')
    ? Promise.reject(Object.assign(new Error(`${path} is read-only`), { code: 'EACCES' }))
    : mkdir(path, ...rest);

// TypeScript fails when it cannot save its build state, which it and vitest often keep there too.
const fs = require('node:fs');

const { openSync } = fs;
const isBuildState = (path) => /\/node_modules\/.*\.tsbuildinfo$/.test(String(path));
fs.openSync = (path, flags, ...rest) =>
  openSync(flags === 'w' && isBuildState(path) ? '/dev/null' : path, flags, ...rest);

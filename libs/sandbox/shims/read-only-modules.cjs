// Vite writes its compiled configuration into node_modules, and looks elsewhere only when the refusal is EACCES.
const files = require('node:fs/promises');

const { mkdir } = files;
files.mkdir = (path, ...rest) =>
  String(path).endsWith('/node_modules/.vite-temp')
    ? Promise.reject(Object.assign(new Error(`${path} is read-only`), { code: 'EACCES' }))
    : mkdir(path, ...rest);

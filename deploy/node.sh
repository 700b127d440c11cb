#!/usr/bin/env bash
# Makes .tools/bin/node a Node 24 or later: the one on PATH if it will do, or else a private one under .tools.
set -euo pipefail

tools="$PWD/.tools"
will_do() { [ -x "$1" ] && "$1" -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major * 1000 + minor >= 24015 ? 0 : 1)'; }
will_do "$tools/bin/node" && exit 0

node=$(command -v node || true)
if will_do "$node"; then
  node=$("$node" -p process.execPath)
elif command -v micromamba >/dev/null; then
  echo "Installing Node 24 from conda-forge into .tools/node"
  rm -rf "$tools/node"
  micromamba create --yes --quiet --prefix "$tools/node" --channel conda-forge 'nodejs>=24.15,<25' >/dev/null
  node="$tools/node/bin/node"
elif command -v npm >/dev/null; then
  echo "Installing Node 24 from npm into .tools/node"
  npm install --silent --prefix "$tools/node" node@24
  node="$tools/node/node_modules/node/bin/node"
else
  echo "Chela needs Node 24.15 or later, or npm or micromamba to install it with. Install one, then run make again." >&2
  exit 2
fi

mkdir -p "$tools/bin"
ln -sf "$node" "$tools/bin/node"
[ ! -x "$(dirname "$node")/npm" ] || ln -sf "$(dirname "$node")/npm" "$tools/bin/npm"

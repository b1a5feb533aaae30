#!/usr/bin/env bash
# Installs the browser and the Java that `make test-services` needs. What needs no root goes into the folder given.
set -euo pipefail
tools=$1

missing=()
command -v chromium >/dev/null || missing+=(chromium)
command -v java >/dev/null || missing+=(openjdk-17-jre-headless)
command -v npm >/dev/null || missing+=(npm)
if ((${#missing[@]})); then
  if ((EUID != 0)) || ! command -v apt-get >/dev/null; then
    echo "Install these first (Debian's names): ${missing[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "${missing[@]}" >/dev/null
fi

if [[ ! -d $tools/node_modules/playwright-core ]]; then
  npm install --silent --no-audit --no-fund --prefix "$tools" playwright-core@1
fi

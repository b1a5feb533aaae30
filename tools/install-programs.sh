#!/usr/bin/env bash
# install-programs.sh TOOLS PROGRAM[=PACKAGE]...
# Installs those that are not on the PATH from conda-forge, into TOOLS/programs/bin.
set -euo pipefail
prefix=$1/programs
shift

for wanted in "$@"; do
  program=${wanted%=*}
  if command -v "$program" >/dev/null || [[ -x $prefix/bin/$program ]]; then
    continue
  fi
  if ! command -v micromamba >/dev/null; then
    echo "Put $program on the PATH, or micromamba, which can install it" >&2
    exit 1
  fi
  action=create
  [[ -d $prefix/conda-meta ]] && action=install
  micromamba "$action" --quiet --yes --prefix "$prefix" --channel conda-forge "${wanted#*=}"
done

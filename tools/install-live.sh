#!/usr/bin/env bash
# Installs what `make test-live` needs into the folder given: llama.cpp, AIPerf and a small model. About 2.5 GB.
set -euo pipefail
tools=$1
here=$(dirname "$0")

# Makes a Python environment, once for each list of packages.
environment() {
  local folder=$1
  shift
  if [[ ! -f $folder/packages || $(<"$folder/packages") != "$*" ]]; then
    "${PYTHON:-python3}" -m venv "$folder"
    "$folder/bin/pip" install --quiet "$@"
    echo "$*" >"$folder/packages"
  fi
}

if [[ ! -x $tools/llama/bin/llama-server ]]; then
  if ! command -v micromamba >/dev/null; then
    echo "Put micromamba on the PATH, or llama.cpp's programs into $tools/llama/bin" >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$tools/llama" --channel conda-forge llama.cpp
fi

models=$tools/gguf
if [[ ! -f $models/q8_0.gguf ]]; then
  environment "$models/venv" gguf safetensors huggingface_hub ml_dtypes
  "$models/venv/bin/python" "$here/to_gguf.py" "$models/f16.gguf"
  "$tools/llama/bin/llama-quantize" "$models/f16.gguf" "$models/partial.gguf" Q8_0
  mv "$models/partial.gguf" "$models/q8_0.gguf"
fi

environment "$tools/aiperf" aiperf==0.13.0

#!/usr/bin/env bash
# Puts benchlake on the path of the job's later steps.
set -euo pipefail

released_wheel() {
  local platform version
  case "$RUNNER_OS $RUNNER_ARCH" in
    "Linux X64") platform=manylinux_2_28_x86_64 ;;
    "Linux ARM64") platform=manylinux_2_28_aarch64 ;;
    "macOS X64") platform=macosx_11_0_x86_64 ;;
    "macOS ARM64") platform=macosx_11_0_arm64 ;;
    *)
      echo "benchlake has no wheel for $RUNNER_OS on $RUNNER_ARCH" >&2
      return 1
      ;;
  esac
  version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
  echo "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/v$version/benchlake-$version-py3-none-$platform.whl"
}

wheel=${WHEEL:-$(released_wheel)}
folder=$(mktemp -d "$RUNNER_TEMP/benchlake.XXXXXX")
if [[ $wheel == *://* ]]; then
  curl --fail --silent --show-error --location --retry 3 --output "$folder/download.whl" --url "$wheel"
  wheel=$folder/download.whl
fi

# The binary needs no Python, so a runner with an old one, or without pip, will do.
python3 -m zipfile -e "$wheel" "$folder/wheel"
mkdir "$folder/bin"
install "$folder"/wheel/benchlake-*.data/scripts/benchlake "$folder/bin"
echo "$folder/bin" >>"$GITHUB_PATH"

#!/usr/bin/env bash
# Runs `benchlake compare` with the action's inputs, into the log and the job's summary, and exits as it does.
set -euo pipefail

options=(--format markdown "--threshold=$THRESHOLD" "--fail-on=$FAIL_ON")
set -o noglob
for metric in ${METRICS//,/ }; do
  options+=("--metric=$metric")
done
case $ALLOW_MISSING in
  true | True | TRUE) options+=(--allow-missing) ;;
  false | False | FALSE) ;;
  *)
    echo "allow-missing is true or false" >&2
    exit 2
    ;;
esac

# The log shows names from the results, which the runner must not take for its own commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
trap 'echo "::$resume::"' EXIT
{ benchlake -C "$PROJECT" compare "${options[@]}" -- "$BASE" "$NEW" | tee -a "$GITHUB_STEP_SUMMARY"; } 2>&1

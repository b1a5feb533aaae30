name: benchlake gate
description: Fails the job if new LLM-serving results are worse than the base, and puts the comparison in its summary.

inputs:
  base:
    description: What to compare against, such as a folder of results, a tag (commit=3f2a1c) or last:10.
    required: true
  new:
    description: What to judge.
    required: true
  threshold:
    description: The smallest change that matters, with its percent sign.
    default: 5%
  metrics:
    description: The metrics that decide, separated by spaces or commas. By default, those of `benchlake compare`.
  fail-on:
    description: The mildest verdict that fails the job, regressed or inconclusive.
    default: regressed
  allow-missing:
    description: If true, a load or a metric that only the base has does not fail the job.
    default: "false"
  project:
    description: The project folder, for sides that are in a lake and for its settings.
    default: .
  wheel:
    description: The path or URL of the wheel to install. By default, the one that was released with this action.

runs:
  using: composite
  steps:
    # Inputs reach the scripts as variables, so that none is ever read as shell code.
    - name: Install benchlake
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/gate/install.sh"'
      env:
        WHEEL: ${{ inputs.wheel }}
        REPOSITORY: ${{ github.action_repository }}
    - name: Compare
      shell: bash
      run: '"$GITHUB_ACTION_PATH/.github/gate/compare.sh"'
      env:
        BASE: ${{ inputs.base }}
        NEW: ${{ inputs.new }}
        THRESHOLD: ${{ inputs.threshold }}
        METRICS: ${{ inputs.metrics }}
        FAIL_ON: ${{ inputs.fail-on }}
        ALLOW_MISSING: ${{ inputs.allow-missing }}
        PROJECT: ${{ inputs.project }}

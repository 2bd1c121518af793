name: mapdiff check
description: Fail when a detector's mAP regresses, and say whether the model, the labels or the evaluator moved.
branding:
  icon: activity
  color: blue
inputs:
  ground-truth:
    description: The labels, in any format that mapdiff reads.
    required: true
  detections:
    description: The model's detections.
    required: true
  baseline:
    description: The file written by `mapdiff check --update`. Leave it empty to check only `--min` and `--max`.
    default: mapdiff-baseline.json
  options:
    description: Further options for `mapdiff check`, quoted as in a shell. Nothing in them is expanded.
    default: ""
outputs:
  passed:
    description: true or false.
    value: ${{ steps.check.outputs.passed }}
runs:
  using: composite
  steps:
    - shell: bash
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH"
    - id: check
      shell: bash
      run: python "$GITHUB_ACTION_PATH/action/check.py"
      env:
        GROUND_TRUTH: ${{ inputs.ground-truth }}
        DETECTIONS: ${{ inputs.detections }}
        BASELINE: ${{ inputs.baseline }}
        OPTIONS: ${{ inputs.options }}

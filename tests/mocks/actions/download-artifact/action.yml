name: Download artifacts
description: A stand-in that copies from $ARTIFACTS. A name must exist, and a pattern may match nothing
inputs:
  name: { default: "" }
  pattern: { default: "" }
  merge-multiple: { default: "false" }
  path: { required: true }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        MERGE: ${{ inputs.merge-multiple }}
        TARGET: ${{ inputs.path }}
      run: |
        shopt -s nullglob
        mkdir -p "$TARGET"
        if [[ $NAME ]]; then exec cp -r "$ARTIFACTS/$NAME/." "$TARGET"; fi
        for artifact in "$ARTIFACTS"/$PATTERN; do
          if [[ $MERGE == true ]]; then cp -r "$artifact/." "$TARGET"; else cp -r "$artifact" "$TARGET"; fi
        done

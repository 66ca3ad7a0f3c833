name: Upload an artifact
description: A stand-in that copies a file, or a folder's files, to a folder of $ARTIFACTS
inputs:
  name: { required: true }
  path: { required: true }
  if-no-files-found: { default: warn }
  overwrite: { default: "false" }
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        OVERWRITE: ${{ inputs.overwrite }}
      run: |
        [[ -e $SOURCE ]] || exit 0
        [[ $OVERWRITE != true ]] || rm -rf "${ARTIFACTS:?}/$NAME"
        mkdir "$ARTIFACTS/$NAME"
        if [[ -d $SOURCE ]]; then cp -r "$SOURCE"/* "$ARTIFACTS/$NAME"; else cp "$SOURCE" "$ARTIFACTS/$NAME"; fi

# Builds each platform's addon, tests it on its own system, and packs the release. It publishes only when it is
# started by hand on the version's tag with `publish` ticked, and then needs the secret NPM_TOKEN in the environment `npm`.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      publish:
        description: Publish the packages to npm
        type: boolean
        default: false

permissions:
  contents: read

env:
  ORT_DISABLE_TELEMETRY: "1"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, gcc: true }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, gcc: true }
          - { platform: linuxmusl-x64, runner: ubuntu-24.04 }
          - { platform: linuxmusl-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2025 }
          - { platform: win32-arm64, runner: windows-11-arm }
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      # For zig. On Windows for Arm its x64 build does the compiling.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          architecture: ${{ runner.os == 'Windows' && 'x64' || '' }}
      - uses: mamba-org/setup-micromamba@v2
        if: matrix.gcc
        with: { init-shell: none }
      - run: npm ci --ignore-scripts
      - run: npx tsx tools/platforms/build.ts "$PLATFORM"
      - run: >
          node tools/platform-package.mjs --platform "$PLATFORM"
          --addon "build/platforms/$PLATFORM/steerbeam.node" --out build/package
      - uses: actions/upload-artifact@v4
        with:
          name: platform-${{ matrix.platform }}
          path: build/package
          if-no-files-found: error

  test:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        include:
          - { platform: linux-x64, runner: ubuntu-24.04, models: true }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm, models: true }
          - { platform: linuxmusl-x64, runner: ubuntu-24.04, image: "node:20-alpine" }
          - { platform: linuxmusl-arm64, runner: ubuntu-24.04-arm, image: "node:20-alpine" }
          - { platform: darwin-arm64, runner: macos-15, models: true }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: win32-x64, runner: windows-2025, models: true }
          - { platform: win32-arm64, runner: windows-11-arm, models: true }
    runs-on: ${{ matrix.runner }}
    steps:
      # The fixtures are compared byte for byte.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: actions/download-artifact@v4
        with:
          name: platform-${{ matrix.platform }}
          path: build/package
      - name: Write the checks that every platform passes
        run: |
          cat > build/checks.sh <<'END'
          npm ci --ignore-scripts
          for name in core-native metrics wordnet decoding cli; do npx tsc -p "packages/$name"; done
          cp build/package/steerbeam.node packages/core-native/dist/
          npx vitest run packages/core-native/test
          npx tsx tools/platforms/job.ts --metrics
          END
      - name: Check on this system
        if: ${{ !matrix.image }}
        run: sh -e build/checks.sh
      - name: Check on Alpine
        if: matrix.image
        run: docker run --rm -v "$PWD:/work" -w /work ${{ matrix.image }} sh -e build/checks.sh
      - name: Run models, and install the packages
        if: matrix.models
        run: |
          node tools/stage.mjs
          npx vitest run runtime/native/
          npx tsx tools/platforms/job.ts
          node --import tsx tools/installs/run.ts tarball metrics registry bundles

  pack:
    needs: test
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: actions/download-artifact@v4
        with:
          pattern: platform-*
          path: build/downloaded
      - run: |
          npm ci --ignore-scripts
          for name in core-native metrics wordnet decoding cli; do npx tsc -p "packages/$name"; done
          node tools/stage.mjs --release build/release build/downloaded/*
          mkdir -p build/tarballs/platforms build/tarballs/main
          npm pack --pack-destination build/tarballs/platforms ./build/downloaded/*
          npm pack --pack-destination build/tarballs/main ./build/release/*
      - uses: actions/upload-artifact@v4
        with:
          name: tarballs
          path: build/tarballs
          if-no-files-found: error

  publish:
    if: inputs.publish
    needs: pack
    runs-on: ubuntu-24.04
    environment: npm
    steps:
      - uses: actions/setup-node@v4
        with: { node-version: 20 }
      - uses: actions/download-artifact@v4
        with: { name: tarballs }
      # The platforms go first, so that no install finds one missing. A second try skips what the first published.
      - run: |
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
          field() { tar -xzOf "$1" package/package.json | jq -r ".$2"; }
          for file in ./platforms/*.tgz ./main/*.tgz; do
            version=$(field "$file" version)
            if [ "$GITHUB_REF" != "refs/tags/v$version" ]; then
              echo "Start this workflow on the tag v$version." && exit 1
            fi
            npm view "$(field "$file" name)@$version" version || npm publish --access public "$file"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}

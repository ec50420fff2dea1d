# Builds and tries the addon on every platform. For a tag, publishes a package for each, and the main one.
name: release

on:
  push:
    tags: ['v*']
  workflow_dispatch:

permissions:
  contents: read

env:
  NAPI: npx --yes --package @napi-rs/cli@3 napi
  MACOSX_DEPLOYMENT_TARGET: '11.0'

defaults:
  run:
    shell: bash

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.host }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-gnu, host: ubuntu-24.04, name: linux-x64, flags: --use-napi-cross }
          - { target: aarch64-unknown-linux-gnu, host: ubuntu-24.04-arm, name: linux-arm64, flags: --use-napi-cross }
          - { target: x86_64-unknown-linux-musl, host: ubuntu-24.04, name: linux-x64, flags: --cross-compile }
          - { target: aarch64-unknown-linux-musl, host: ubuntu-24.04-arm, name: linux-arm64, flags: --cross-compile }
          - { target: x86_64-apple-darwin, host: macos-15-intel, name: darwin-x64 }
          - { target: aarch64-apple-darwin, host: macos-15, name: darwin-arm64 }
          - { target: x86_64-pc-windows-msvc, host: windows-2025, name: win32-x64 }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: dtolnay/rust-toolchain@stable
        with:
          targets: ${{ matrix.target }}
      - if: endsWith(matrix.target, 'musl')
        uses: mlugg/setup-zig@v2
      - if: endsWith(matrix.target, 'musl')
        run: cargo install --locked cargo-zigbuild
      - run: npm ci --ignore-scripts
      - name: Build
        run: |
          $NAPI build --platform --release --no-js --output-dir artifacts --target ${{ matrix.target }} ${{ matrix.flags }}
          cp artifacts/*.node pilaster.${{ matrix.name }}.node
          npm run build:lib
      - name: Install the tarball and use it
        if: ${{ !endsWith(matrix.target, 'musl') }}
        run: node scripts/check-install.mjs
      - name: Install the tarball and use it, on Alpine
        if: endsWith(matrix.target, 'musl')
        run: docker run --rm -v "$PWD:/package" -w /package node:22-alpine node scripts/check-install.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: addon-${{ matrix.target }}
          path: artifacts/*.node
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - run: npm ci --ignore-scripts
      - name: Publish
        run: |
          npm run build:lib
          npm pkg delete scripts.prepare
          $NAPI create-npm-dirs
          $NAPI artifacts
          # The main package has no addon of its own, and depends on the platforms' packages instead.
          rm -f ./*.node
          $NAPI pre-publish --tag-style npm --no-gh-release
          npm publish --access public

# Builds, checks and publishes the packages. docs/reference/packages.md says what it needs.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        # A static glibc still loads the host's name-service modules, and musl loads nothing.
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: "1.95"
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Install the tools
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
          pip install uv==0.13.15
      - name: Install musl, and allow the namespaces that the check uses
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: packaging/build --target "$TARGET" --repository "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - name: The tag is the version
        run: ls "dist/lockgate-${GITHUB_REF_NAME#v}.tgz"
      - run: packaging/check
      - uses: actions/upload-artifact@v4
        with:
          name: part-${{ matrix.target }}
          path: dist

  # Every build has made the same launcher, and sums of its own files.
  gather:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v5
        with:
          pattern: part-*
          path: parts
      - run: |
          mkdir dist
          for part in parts/*; do
            (cd "$part" && sha256sum --check SHA256SUMS)
            cp "$part"/lockgate-* dist/
          done
          cd dist && sha256sum lockgate-* >SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist

  image:
    needs: gather
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      packages: write
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - uses: docker/setup-buildx-action@v3
      - name: Run the demo in the image, and push it
        env:
          TOKEN: ${{ github.token }}
        run: |
          : "${IMAGE:?set this variable of the repository to the name of the image}"
          build=(docker buildx build --file deploy/Dockerfile --build-context dist=dist)
          "${build[@]}" --load --tag lockgate .
          docker run --rm lockgate demo
          docker login "${IMAGE%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          "${build[@]}" --push --platform linux/amd64,linux/arm64 \
            --tag "$IMAGE:${GITHUB_REF_NAME#v}" --tag "$IMAGE:latest" .

  # These two cannot be taken back, so they wait for the last check, which is the image's.
  pypi:
    needs: image
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - run: mkdir wheels && cp dist/*.whl wheels/
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
          skip-existing: true

  npm:
    needs: image
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - name: Publish the binaries, and then the launcher that needs them
        run: |
          version=${GITHUB_REF_NAME#v}
          for file in dist/lockgate-*-*-"$version".tgz "dist/lockgate-$version.tgz"; do
            name=$(basename "$file" "-$version.tgz")
            # A job that is run again goes on where it stopped.
            [[ $(npm view "$name@$version" version 2>/dev/null) ]] || npm publish "./$file"
          done

  github:
    needs: [pypi, npm]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*

# Tests every change. A tag such as v0.1.0 also publishes a release, and the images if the
# repository has the variables REGISTRY (HOST/PATH) and REGISTRY_USER and the secret REGISTRY_TOKEN.
name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal -c clippy,rustfmt -t wasm32-wasip1
      - run: make lint test

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: docker compose up --build --exit-code-from client

  release:
    if: github.ref_type == 'tag'
    needs: [test, compose]
    # An older glibc, so that the binary runs on more systems.
    runs-on: ubuntu-22.04
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal -t wasm32-wasip1
      - run: make dist
      - name: Check that the tag is the version
        run: test "$(dist/a2a-defend --version)" = "a2a-defend ${GITHUB_REF_NAME#v}"
      - name: Push the images
        if: vars.REGISTRY != ''
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          version=${GITHUB_REF_NAME#v}
          docker login --username "$REGISTRY_USER" --password-stdin "${REGISTRY%%/*}" <<<"$REGISTRY_TOKEN"
          skopeo copy "oci-archive:dist/a2a-defend-wasm-$version.oci.tar" "docker://$REGISTRY/a2a-defend-wasm:$version"
          docker build --tag "$REGISTRY/a2a-defend:$version" .
          docker push "$REGISTRY/a2a-defend:$version"
      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --generate-notes dist/*.tar.gz dist/*.oci.tar dist/a2a-defend.wasm dist/SHA256SUMS

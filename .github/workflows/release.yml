name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/ci.yml

  advisories:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - uses: EmbarkStudios/cargo-deny-action@v2

  build:
    strategy:
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-26]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - run: rustup default 1.95
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: cargo xtask dist ${{ vars.PUBLISH_TO_PYPI == 'true' && '--pypi' || '' }}
      - name: The tag is the version, and the program answers
        run: |
          tar -xzf target/dist/*.tar.gz --strip-components=1 -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP"
          test "$(./soc-mcp --version)" = "soc-mcp ${GITHUB_REF_NAME#v}"
          ./soc-mcp check smoke --strict -- ./soc-mcp stdio --demo
      - run: mv target/dist/server.json "target/dist/server-$RUNNER_OS-$RUNNER_ARCH.json"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.os }}
          path: |
            target/dist/*.tar.gz*
            target/dist/*.whl*
            target/dist/*.mcpb*
            target/dist/server-*.json

  image:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
      - run: docker build -t soc-mcp .
      - name: It answers from a mounted folder, and not as root
        run: |
          test "$(docker run --rm --entrypoint id soc-mcp -u)" = 10001
          docker run --rm -v "$PWD/data/records:/data:ro" soc-mcp \
            call search_alerts query=powershell --data /data > answer.json
          jq -e '.total > 0' answer.json

  publish:
    needs: [checks, advisories, build, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - name: One server.json lists the bundles of all platforms, and fits the registry's schema
        working-directory: dist
        run: |
          jq -s '.[0] + {packages: (map(.packages[]) | unique)}' server-*.json > server.json
          rm server-*.json
          pipx run check-jsonschema==0.40.0 --schemafile "$(jq -r '."$schema"' server.json)" server.json
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}

  # Opt in by making this workflow a trusted publisher on PyPI, and setting the repository's variable.
  pypi:
    if: vars.PUBLISH_TO_PYPI == 'true'
    needs: publish
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: release
          merge-multiple: true
      - run: mkdir dist && mv release/*.whl dist/
      - uses: pypa/gh-action-pypi-publish@release/v1

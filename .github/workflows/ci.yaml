name: CI
on:
  push: {branches: [main], tags: ["v*"]}
  pull_request:
permissions: {contents: read}

jobs:
  test:
    runs-on: ubuntu-latest
    # The tests open counters, make cgroups and start containers.
    container: {image: "rust:1.94-bookworm", options: --privileged --cgroupns=host --pid=host}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: {node-version: 22}
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$PWD" && rustup component add clippy rustfmt
      # The runner has 4, which leaves counting to CAP_SYS_ADMIN.
      - run: echo 2 >/proc/sys/kernel/perf_event_paranoid
      - run: .ci/run

  packages:
    if: github.ref_type == 'tag'
    needs: test
    strategy:
      matrix: {runner: [ubuntu-22.04, ubuntu-22.04-arm]}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - run: sudo apt-get update && sudo apt-get install -y rpm
      - run: cargo build --release --locked && packaging/build-packages target/release/papi-exporter dist
      - run: docker build -f Containerfile -t "papi-exporter:${GITHUB_REF_NAME#v}" .
      # Some builders drop the file's capabilities.
      - run: |
          sudo sysctl kernel.perf_event_paranoid=2
          docker run --cap-add PERFMON "papi-exporter:${GITHUB_REF_NAME#v}" once
      - run: docker save "papi-exporter:${GITHUB_REF_NAME#v}" | gzip >"dist/papi-exporter-image-$(dpkg --print-architecture).tar.gz"
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.runner }}", path: dist}

  release:
    needs: packages
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with: {path: dist, merge-multiple: true}
      - run: helm package charts/papi-exporter --destination dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --notes-file CHANGELOG.md
        env: {GH_TOKEN: "${{ github.token }}"}

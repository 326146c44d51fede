name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11"]
        include:
          - os: ubuntu-latest
            python: "3.13"
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          cache: pip
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes mosquitto
      - if: runner.os == 'macOS'
        run: |
          brew install mosquitto
          echo "$(brew --prefix)/sbin" >> "$GITHUB_PATH"
      - run: python run.py test

  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - run: python run.py lint

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    env:
      COMPOSE_FILE: docker/compose.yaml
    steps:
      - uses: actions/checkout@v4
      - run: echo "GAZESTATE_TOKEN=$(openssl rand -hex 16)" >> "$GITHUB_ENV"
      - run: docker compose up --build --detach
      - name: A label comes through the broker
        run: >-
          docker compose exec -T mosquitto mosquitto_sub -t 'gazestate/+/change' -C 1 -W 120
      - if: failure()
        run: docker compose logs

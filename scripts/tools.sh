# Set-up shared by the scripts. Source it from the repository's root.
# Everything that is not a system package goes into $TEST_TOOLS.

TARGET=${CARGO_TARGET_DIR:-$PWD/target}
BIN=$TARGET/debug
export TEST_TOOLS=${TEST_TOOLS:-$TARGET/test-tools}
USER_PATH=$PATH
export PATH=$TEST_TOOLS/node_modules/.bin:$TEST_TOOLS/venv/bin:$PATH:/usr/sbin:$TEST_TOOLS/llama/bin:$TEST_TOOLS/ollama/bin:$TEST_TOOLS/actionlint/bin
REFERENCE_MODEL=$TEST_TOOLS/models/smollm3-3b-q4_k_m.gguf

say() { echo "$*" >&2; }
fail() { say "$*"; exit 1; }

# Installs those of these Debian packages that are missing.
need_packages() {
  local missing=() as_root=()
  command -v apt-get >/dev/null || fail "This needs Debian or Ubuntu, or these packages installed by hand: $*"
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -eq 0 ] && return
  say "Missing system packages: ${missing[*]}. Installing them."
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" </dev/null >/dev/null
}

# llama.cpp is built with cmake and a C++ compiler, and its bindings with libclang.
need_build_packages() {
  command -v cargo >/dev/null || fail "Rust is missing. Install it from https://rustup.rs and run this again."
  if [ "$(uname)" = Darwin ]; then
    if ! xcode-select -p >/dev/null 2>&1; then
      xcode-select --install
      fail "Missing: clang. Finish the installation that has opened, and run this again."
    fi
    command -v cmake >/dev/null && return
    command -v brew >/dev/null || fail "Missing: cmake. Install it from https://cmake.org or with Homebrew, and run this again."
    say "Missing system package: cmake. Installing it."
    brew install cmake >&2
  elif command -v apt-get >/dev/null || ! command -v cmake >/dev/null || ! command -v clang >/dev/null; then
    need_packages bubblewrap build-essential cmake clang libclang-dev
  fi
}

# Runs a command unless it has succeeded since these files last changed.
once() {
  local stamp=$TEST_TOOLS/.$1 input=$2
  shift 2
  mkdir -p "$TEST_TOOLS"
  cmp -s "$input" "$stamp" && return
  "$@" >&2
  cp "$input" "$stamp"
}

need_python() {
  if [ ! -x "$TEST_TOOLS/venv/bin/pip" ]; then
    python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
    python3 -m venv "$TEST_TOOLS/venv"
  fi
}

# Makes the named test models, or all of them.
need_test_models() {
  need_python
  once model-tools scripts/requirements-models.txt "$TEST_TOOLS/venv/bin/pip" install -q -r scripts/requirements-models.txt
  "$TEST_TOOLS/venv/bin/python" scripts/make_test_models.py "$TEST_TOOLS/models" "$@" >/dev/null
}

# Makes SmolLM3-3B from its publisher's weights. It takes the path of an agent-host.
need_reference_model() {
  [ -f "$REFERENCE_MODEL" ] && return
  local whole=$TEST_TOOLS/models/smollm3-3b-bf16.gguf
  say "Making the reference model. This downloads 6 GB, needs 14 GB of disk, and takes some minutes."
  need_test_models "${whole##*/}"
  "$1" quantize "$whole" "$REFERENCE_MODEL.part"
  mv "$REFERENCE_MODEL.part" "$REFERENCE_MODEL"
  rm "$whole"
}

# Builds with a profile, for this machine's own CPU: llama.cpp takes its vector instructions from Rust's flag.
build_for_this_cpu() {
  if [ "$(uname -sm)" = "Darwin arm64" ]; then
    cargo build --profile "$@" --locked --features agent-host/metal >&2
  else
    RUSTFLAGS="${RUSTFLAGS:-} -C target-cpu=native" cargo build --profile "$@" --locked >&2
  fi
}

need_python_tools() {
  need_python
  once python-tools conformance/requirements.txt "$TEST_TOOLS/venv/bin/pip" install -q -r conformance/requirements.txt
  # Only its chat templates are read, so torch and the rest are left out.
  compgen -G "$TEST_TOOLS/venv/lib/python*/site-packages/trl-1.20.0*" >/dev/null || "$TEST_TOOLS/venv/bin/pip" install -q --no-deps trl==1.20.0
}

# The peers of the documents benchmark, and three projects' test files unless DOCUMENTS names a folder of others.
need_documents() {
  need_packages poppler-utils
  [ -d "$TEST_TOOLS/markitdown" ] || python3 -m venv "$TEST_TOOLS/markitdown"
  "$TEST_TOOLS/markitdown/bin/pip" install -q 'markitdown[docx,pdf,pptx,xls,xlsx]==0.1.10'
  [ -z "${DOCUMENTS:-}" ] || return 0
  export DOCUMENTS=$TEST_TOOLS/documents
  local source folder
  for source in py-pdf/sample-files@6921079eb3e1ed0944db5ec75016910d59da7fdb \
    microsoft/markitdown@a51f725d7ff4cdfe3bb6ad2ce2c04d98bf5f1f00 Goldziher/kreuzberg@727e5433cfcfc157d688254892fa79fb43da5848; do
    folder=$DOCUMENTS/${source#*@}
    git init -q "$folder"
    git -C "$folder" fetch -q --depth 1 "https://github.com/${source%@*}" "${source#*@}"
    git -C "$folder" checkout -q FETCH_HEAD
  done
}

need_table_peers() {
  [ -d "$TEST_TOOLS/tables" ] || python3 -m venv "$TEST_TOOLS/tables"
  "$TEST_TOOLS/tables/bin/pip" install -q pandas duckdb
}

need_node_tools() {
  command -v npm >/dev/null || need_packages nodejs npm
  mkdir -p "$TEST_TOOLS"
  cp conformance/package.json "$TEST_TOOLS/package.json"
  once node-tools conformance/package.json npm install --prefix "$TEST_TOOLS" --no-audit --no-fund --loglevel error
  hash -r
}

need_package_tools() {
  need_python
  need_node_tools
  "$TEST_TOOLS/venv/bin/pip" install -q 'wheel>=0.45,<1'
}

# Installs from conda-forge: conda_create FOLDER ARGUMENT...
conda_create() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "This needs micromamba, to install from conda-forge: ${*:2}"
  "$conda" create -q -y -p "$TEST_TOOLS/$1" -c conda-forge "${@:2}" >&2
}

# Installs a program unless it is on PATH: need_from_conda PROGRAM FOLDER PACKAGE
need_from_conda() {
  command -v "$1" >/dev/null || conda_create "$2" "$3"
}

need_conda_programs() {
  need_from_conda llama-server llama 'llama.cpp=*=cpu*'
  need_from_conda ollama ollama 'ollama=*=cpu*'
  need_from_conda actionlint actionlint actionlint
}

#!/bin/sh
# Installs @NAME@ @VERSION@ into $PREFIX, which is ~/.local unless you set it.
# The archive is taken from beside this script, or else downloaded.
set -eu
fail() { echo "install.sh: $*" >&2; exit 1; }

case $(uname -sm) in
  "Linux x86_64") platform=linux-x86_64 ;;
  "Darwin arm64") platform=macos-arm64 ;;
  *) platform=$(uname -sm) ;;
esac
case $platform in
@SUMS@
  *) fail "there is no build for $platform. Build it from source." ;;
esac

stem=@NAME@-@VERSION@-$platform
prefix=${PREFIX:-$HOME/.local}
mkdir -p "$prefix/lib" "$prefix/bin"
work=$(mktemp -d "$prefix/lib/.@NAME@.XXXXXX")
trap 'rm -rf "$work"' EXIT
archive=$(dirname "$0")/$stem.tar.gz
if [ ! -f "$archive" ]; then
  archive=$work/archive
  curl -fL --connect-timeout 30 -o "$archive" "@DOWNLOADS@/$stem.tar.gz" || fail "$stem.tar.gz could not be downloaded."
fi
if command -v sha256sum >/dev/null; then actual=$(sha256sum <"$archive"); else actual=$(shasum -a 256 <"$archive"); fi
[ "${actual%% *}" = "$expected" ] || fail "$stem.tar.gz has the wrong checksum. Nothing was changed."
tar -xzf "$archive" -C "$work"
"$work/$stem/fs-server" --version >/dev/null || fail "this build does not run here. Nothing was changed."

old=$work.old
[ ! -e "$prefix/lib/@NAME@" ] || mv "$prefix/lib/@NAME@" "$old"
mv "$work/$stem" "$prefix/lib/@NAME@"
# What the user has put there, such as a model, stays. An earlier version's kernels must not.
for entry in "$old"/* "$old"/.[!.]*; do
  case ${entry##*/} in libggml*) continue ;; esac
  [ ! -e "$entry" ] || [ -e "$prefix/lib/@NAME@/${entry##*/}" ] || mv "$entry" "$prefix/lib/@NAME@/"
done
rm -rf "$old"
for program in "$prefix/lib/@NAME@"/*-server "$prefix/lib/@NAME@/agent-host" "$prefix/lib/@NAME@/gateway"; do
  [ -f "$program" ] || continue
  name=${program##*/}
  link=$prefix/bin/$name
  if [ ! -e "$link" ]; then
    ln -sf "../lib/@NAME@/$name" "$link"
  elif [ "$(readlink "$link")" != "../lib/@NAME@/$name" ]; then
    echo "$link is another program, and was left alone. Ours is $program."
  fi
done
echo "Installed in $prefix/bin. Try: fs-server install cursor FOLDER"
case :$PATH: in *":$prefix/bin:"*) ;; *) echo "That folder is not on your PATH. Add it in your shell's profile." ;; esac

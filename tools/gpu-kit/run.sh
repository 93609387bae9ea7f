#!/bin/sh
# Checks Steerbeam on this machine's GPU, and writes report.md.
#
#   sh run.sh [--device cuda|cpu] [--report FILE] [--stages doctor,tests,generate,benchmark,profile]
#
# The parts may arrive a few at a time: each call keeps those that lie beside it, and says which are still missing.
# They are kept and unpacked under $KIT_WORK, by default steerbeam-gpu-kit in the folder for temporary files.
set -eu
kit=$(cd "$(dirname "$0")" && pwd)
work=${KIT_WORK:-${TMPDIR:-/tmp}/steerbeam-gpu-kit}

stop() {
  echo "$1" >&2
  exit "${2:-1}"
}

[ "$(uname -sm)" = "Linux x86_64" ] || stop "The kit is for Linux on x86-64, and this is $(uname -sm)."
case " $* " in
  *" --device cpu "* | *" --device=cpu "*) ;;
  # The second is the GPU's device under WSL.
  *) [ -e /dev/nvidiactl ] || [ -e /dev/dxg ] ||
    stop "There is no NVIDIA GPU here, or its driver is not loaded: /dev/nvidiactl is missing. To try the kit itself, add --device cpu." ;;
esac

mkdir -p "$work/parts"
missing=
while read -r digest part; do
  [ ! -f "$work/parts/$digest" ] || continue
  if [ ! -f "$kit/$part" ]; then
    missing="$missing $part"
    continue
  fi
  echo "$digest  $kit/$part" | sha256sum --check --status || stop "$part is damaged, or from another kit. Copy it again."
  cp "$kit/$part" "$work/parts/unfinished" && mv "$work/parts/unfinished" "$work/parts/$digest"
done <"$kit/SHA256SUMS"
[ -z "$missing" ] || stop "These parts have not arrived:$missing. Put them beside run.sh, and run it again." 3

rm -rf "$work/tree" "$work/scratch"
mkdir "$work/tree" "$work/scratch"
for bundle in $(sed 's/.* //; s/\..*//' "$kit/SHA256SUMS" | uniq); do
  grep " $bundle\." "$kit/SHA256SUMS" | while read -r digest _; do cat "$work/parts/$digest"; done |
    tar -xzf - -C "$work/tree" --no-same-owner
done

export PATH="$work/tree/bin:$PATH" TMPDIR="$work/scratch" STEERBEAM_CACHE="$work/scratch/cache"
export HF_HUB_OFFLINE=1 ORT_DISABLE_TELEMETRY=1 NO_COLOR=1
unset STEERBEAM_ONNXRUNTIME NODE_OPTIONS
exec node "$work/tree/node_modules/tsx/dist/cli.mjs" "$work/tree/tools/gpu-kit/check.ts" "$@"

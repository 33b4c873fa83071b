#!/usr/bin/env bash
# A compiler launcher for builds of one snapshot, which keeps each object file in OBJECT_STORE.
# ccache would miss every time: an isolated build has its headers in a new temporary folder.
set -eu
for word; do
  case ${before-} in -o) object=$word ;; -MF) dependencies=$word ;; -c) source=$word ;; esac
  before=$word
done
[[ $object == *.o ]] || exec "$@" # a precompiled header names the folder of its build
target=${object%%.dir/*}
stored=$OBJECT_STORE/${target##*/}-$(sha1sum <"$source" | cut -c1-20).o
if [ -f "$stored" ]; then
  cp "$stored" "$object"
  [ -z "${dependencies-}" ] || echo "$object: $source" >"$dependencies"
else
  "$@"
  cp "$object" "$stored.$$" && mv "$stored.$$" "$stored"
fi

#!/usr/bin/env bash
# Make FOLDER/venv an aarch64 environment that runs under qemu-user, with Debian's arm64 Python unpacked in
# FOLDER/root, and any other packages that are named after it. The machine's own apt state is left alone.
set -euo pipefail
mkdir -p "$1" && cd "$1"
folder=$PWD

rm -rf apt root venv
mkdir -p apt/lists/partial apt/archives/partial root/usr/lib venv/bin
touch apt/status
arm_apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)"
  -o Dir::State="$folder/apt" -o Dir::State::status="$folder/apt/status" -o Dir::Cache="$folder/apt")
"${arm_apt[@]}" update
"${arm_apt[@]}" install -y --download-only --no-install-recommends python3 libpython3-dev libstdc++6 "${@:2}"
for package in apt/archives/*.deb; do dpkg-deb -x "$package" root; done
[ -e root/lib ] || ln -s usr/lib root/lib
rm -rf apt

python=$(readlink root/usr/bin/python3)
mkdir -p "venv/lib/$python/site-packages"
echo "home = $folder/root/usr/bin" >venv/pyvenv.cfg
# With -0 this script is sys.executable, so child processes are emulated too, without binfmt_misc.
cat >venv/bin/python <<SCRIPT
#!/bin/sh
exec qemu-aarch64 -L "$folder/root" -0 "\$0" "$folder/root/usr/bin/$python" "\$@"
SCRIPT
chmod +x venv/bin/python

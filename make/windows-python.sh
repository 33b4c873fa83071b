#!/usr/bin/env bash
# Fill FOLDER with a Windows Python of the given RELEASE, and with FOLDER/python, which runs it under Wine.
# FOLDER/builder gets the same release for Linux, and MinGW's headers and libraries.
set -euo pipefail
mkdir -p "$1" && cd "$1"
folder=$PWD

rm -rf builder libraries windows wine
micromamba create -q -y -p "$folder/builder" -c conda-forge "python=$2" pip \
  m2w64-sysroot_win-64 libstdcxx-devel_win-64=14 libgcc-devel_win-64=14
micromamba create -q -y -p "$folder/windows" --platform win-64 -c conda-forge "python=$2"
# It calls a function that Wine 8 lacks, and Python does without it.
rm windows/DLLs/_wmi.pyd
# Other packages lie apart from ours, so that the tests' own environments can share them without links.
echo "Z:$folder/libraries" >windows/Lib/site-packages/libraries.pth

# Microsoft's own C runtime, which the Python brings, takes the place of Wine's. Mono and Gecko are not wanted.
cat >wine.env <<SETTINGS
export WINEPREFIX="$folder/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="ucrtbase,vcruntime140,vcruntime140_1,msvcp140,vcomp140=n,b;mscoree,mshtml,winemenubuilder.exe="
SETTINGS
# Under Wine, Python cannot use a file or a terminal of Linux's as a standard stream, but it can use a pipe.
cat >python <<SCRIPT
#!/usr/bin/env bash
set -o pipefail
. "$folder/wine.env"
: | WINEPATH='Z:$folder/windows/Library/bin' wine "$folder/windows/python.exe" "\$@" 2>&1 | cat
SCRIPT
chmod +x python
. wine.env
wine winecfg -v win10
wineserver --wait

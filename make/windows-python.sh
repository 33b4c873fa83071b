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
# Wine 8 lacks three functions. Python does without two, and Rust's source of random bytes has an older twin.
rm windows/DLLs/_wmi.pyd
echo 'import _winapi; vars(_winapi).pop("CopyFile2", None)' >windows/Lib/site-packages/wine.pth
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >random.def
clang-19 --target=x86_64-w64-mingw32 -fuse-ld=lld -shared -nostdlib -Wl,--entry= -Wl,--Xlink=-noentry \
  -x c /dev/null -x none random.def -o windows/bcryptprimitives.dll
# Other packages lie apart from ours, so that the tests' own environments can share them without links.
echo "Z:$folder/libraries" >windows/Lib/site-packages/libraries.pth

# Microsoft's own C runtime, which the Python brings, takes the place of Wine's. Mono and Gecko are not wanted.
cat >wine.env <<SETTINGS
export WINEPREFIX="$folder/wine" WINEDEBUG=-all LC_ALL=C.UTF-8
export WINEDLLOVERRIDES="ucrtbase,vcruntime140,vcruntime140_1,msvcp140,vcomp140=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe="
unset PYTHONDONTWRITEBYTECODE  # or each child process would compile all that it imports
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

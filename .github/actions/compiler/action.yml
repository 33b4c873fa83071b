name: Compiler
description: Put Clang for MinGW on the PATH on Windows. The other runners have a compiler that suits.
runs:
  using: composite
  steps:
    - if: runner.os == 'Windows'
      id: msys2
      uses: msys2/setup-msys2@v2
      with:
        msystem: UCRT64
        install: mingw-w64-ucrt-x86_64-clang mingw-w64-ucrt-x86_64-lld
    - if: runner.os == 'Windows'
      shell: bash
      run: |
        echo '${{ steps.msys2.outputs.msys2-location }}\ucrt64\bin' >>"$GITHUB_PATH"
        echo 'LDFLAGS=-fuse-ld=lld' >>"$GITHUB_ENV"

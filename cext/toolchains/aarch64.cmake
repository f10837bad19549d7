# 64-bit systems: Raspberry Pi 3, 4, 5 and Zero 2. Debian's package is gcc-aarch64-linux-gnu.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
# Programs then run under qemu, and on a board whose libc is older.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)

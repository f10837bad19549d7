# 32-bit systems on Raspberry Pi 2 and later. Debian's package is gcc-arm-linux-gnueabihf.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv7l)
set(CMAKE_C_COMPILER arm-linux-gnueabihf-gcc)
# Programs then run under qemu, and on a board whose libc is older.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)

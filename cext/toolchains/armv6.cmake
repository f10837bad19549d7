# Raspberry Pi Zero and 1; on a later Pi, the same build uses NEON. Debian's package is
# gcc-arm-linux-gnueabi, since its armhf libc needs ARMv7.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR armv6l)
set(CMAKE_C_COMPILER arm-linux-gnueabi-gcc)
set(CMAKE_C_FLAGS_INIT "-march=armv6+fp -mfloat-abi=softfp")
# Raspberry Pi OS passes floats in other registers, so a program must bring its own libc.
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)

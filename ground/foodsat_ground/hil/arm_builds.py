"""Each Raspberry Pi's CPU, and a foodsat-fly for it that runs here under qemu."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from foodsat_ground.data.executors import core_count
from foodsat_ground.progress import track
from foodsat_shared import FoodsatError


@dataclass(frozen=True)
class ArmCpu:
    boards: str
    toolchain: str  # in cext/toolchains
    qemu: str
    kernel: str  # the fastest that it has


ARM_CPUS = {
    "cortex-a76": ArmCpu("Pi 5", "aarch64", "qemu-aarch64", "neon-dot"),
    "cortex-a72": ArmCpu("Pi 4", "aarch64", "qemu-aarch64", "neon64"),
    "cortex-a53": ArmCpu("Pi 3 and Zero 2", "aarch64", "qemu-aarch64", "neon64"),
    "cortex-a7": ArmCpu("Pi 2", "armv7", "qemu-arm", "neon32"),
    "arm1176": ArmCpu("Pi Zero and 1", "armv6", "qemu-arm", "plain"),
}
COMPILERS = {"aarch64": "aarch64-linux-gnu", "armv7": "arm-linux-gnueabihf", "armv6": "arm-linux-gnueabi"}


def emulated_fly(cpu: str, source: Path, builds: Path, *cmake_flags: str) -> list[str]:
    """Build foodsat-fly from the project at `source`, below `builds`, and return the command that runs it."""
    chosen = ARM_CPUS[cpu]
    triple = COMPILERS[chosen.toolchain]
    packages = {"cmake": "cmake", f"{triple}-gcc": f"gcc-{triple}", chosen.qemu: "qemu-user"}
    for program, package in packages.items():
        if not shutil.which(program):
            raise FoodsatError(f"{cpu}: emulating it needs {program}. On Debian: apt install {package}")
    toolchain = source.resolve() / f"cext/toolchains/{chosen.toolchain}.cmake"
    build = builds / chosen.toolchain
    if not toolchain.is_file():
        raise FoodsatError(f"{source}: it has no cext/toolchains. Emulation needs foodsat's source folder.")
    configure = ["-S", str(source), "-B", str(build), f"-DCMAKE_TOOLCHAIN_FILE={toolchain}", *cmake_flags]
    compile_it = ["--build", str(build), "--target", "foodsat-fly", "--parallel", str(core_count())]
    for words in track((configure, compile_it), f"Building foodsat-fly for the {cpu}"):
        done = subprocess.run(["cmake", *words], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if done.returncode:
            raise FoodsatError(f"{build}: the build for {cpu} failed.\n{done.stdout[-4000:]}")
    return [chosen.qemu, "-cpu", cpu, str(build / "foodsat-fly")]

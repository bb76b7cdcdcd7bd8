"""Where a binary runs. Its own headers say, so that no package claims more."""

import re
import struct
import subprocess
from dataclasses import dataclass
from pathlib import Path

ELF_64, MACH_O_64 = b"\x7fELF\x02\x01", b"\xcf\xfa\xed\xfe"
ELF_CPUS = {62: "x86_64", 183: "aarch64"}
MACH_O_CPUS = {0x0100_0007: "x86_64", 0x0100_000C: "arm64"}
PT_DYNAMIC, PT_INTERP, DT_NEEDED = 2, 3, 1
# LC_VERSION_MIN_MACOSX and LC_BUILD_VERSION, and where each has the oldest macOS.
OLDEST_MACOS_AT = {0x24: 8, 0x32: 12}


@dataclass(frozen=True)
class Binary:
    path: Path
    content: bytes
    system: str
    cpu: str
    wheel_tags: list[str]
    # Only on Linux: on macOS every program loads the system's libraries.
    is_dynamic: bool = False

    @staticmethod
    def read(path: Path) -> "Binary":
        content = path.read_bytes()
        try:
            if content.startswith(ELF_64):
                return _linux(path, content)
            if content.startswith(MACH_O_64):
                return _macos(path, content)
        except (KeyError, struct.error):
            pass
        raise ValueError(f"{path} is no program for Linux or macOS on x86-64 or ARM64")

    def libraries(self) -> list[Path]:
        """The files of this machine that a dynamic binary loads."""
        if not self.is_dynamic:
            return []
        listing = subprocess.check_output(["ldd", str(self.path)], text=True)
        if "not found" in listing:
            raise ValueError(f"{self.path} needs a missing library:\n{listing}")
        return [Path(path) for path in re.findall(r"\s(/\S+) \(0x", listing)]


def _linux(path: Path, content: bytes) -> Binary:
    machine, table, step, count = struct.unpack_from("<18xH12xQ14xHH", content)
    cpu, is_dynamic = ELF_CPUS[machine], False
    for index in range(count):
        kind, at, size = struct.unpack_from("<I4xQ16xQ", content, table + index * step)
        if at + size > len(content):
            raise ValueError(f"{path} is cut short")
        is_dynamic |= kind == PT_INTERP
        # A static binary has this segment too, in order to relocate itself.
        if kind == PT_DYNAMIC:
            is_dynamic |= (DT_NEEDED,) in struct.iter_unpack(
                "<q8x", content[at : at + size]
            )
    portable = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"]
    tags = [f"{tag}_{cpu}" for tag in (["linux"] if is_dynamic else portable)]
    return Binary(path, content, "linux", cpu, tags, is_dynamic)


def _macos(path: Path, content: bytes) -> Binary:
    machine, count = struct.unpack_from("<4xI8xI", content)
    cpu, at = MACH_O_CPUS[machine], 32
    for _ in range(count):
        command, size = struct.unpack_from("<II", content, at)
        if offset := OLDEST_MACOS_AT.get(command):
            minor, major = struct.unpack_from("<xBH", content, at + offset)
            # From macOS 11 on, installers know only whole versions.
            if major >= 11 and minor:
                major, minor = major + 1, 0
            tag = f"macosx_{major}_{minor}_{cpu}"
            return Binary(path, content, "darwin", cpu, [tag])
        at += size
    raise ValueError(f"{path} does not say which macOS it needs")

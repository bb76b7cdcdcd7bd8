"""What each package holds. Each is made as its file's name and bytes."""

import base64
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from archives import Entry, tar, with_folders, zip_files
from binary import Binary

ROOT = Path(__file__).resolve().parent.parent
SUMMARY, LICENCE = "A security gateway for MCP", "Apache-2.0"
LICENCE_FILE = Entry((ROOT / "LICENSE").read_bytes())
NPM_PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"]
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"
# The same as USER in deploy/Dockerfile.
CONTAINER_USER = 10001

Package = tuple[str, bytes]


@dataclass(frozen=True)
class Release:
    binary: Binary
    version: str
    level: int
    repository: str | None

    @property
    def program(self) -> Entry:
        return Entry(self.binary.content, 0o755)

    @property
    def stem(self) -> str:
        return f"lockgate-{self.version}"

    def wheel(self) -> Package:
        """The binary is the script itself, so no Python stands before it."""
        info, tags = f"{self.stem}.dist-info", self.binary.wheel_tags
        links = [f"Project-URL: Source, {self.repository}"] if self.repository else []
        entries = {
            f"{self.stem}.data/scripts/lockgate": self.program,
            f"{info}/licenses/LICENSE": LICENCE_FILE,
            f"{info}/METADATA": _lines(
                "Metadata-Version: 2.4",
                "Name: lockgate",
                f"Version: {self.version}",
                f"Summary: {SUMMARY}",
                f"License-Expression: {LICENCE}",
                "License-File: LICENSE",
                *links,
            ),
            f"{info}/WHEEL": _lines(
                "Wheel-Version: 1.0",
                "Generator: lockgate",
                "Root-Is-Purelib: false",
                *(f"Tag: py3-none-{tag}" for tag in tags),
            ),
        }
        record = [_record(name, it.content or b"") for name, it in entries.items()]
        entries[f"{info}/RECORD"] = _lines(*record, f"{info}/RECORD,,")
        name = f"{self.stem}-py3-none-{'.'.join(tags)}.whl"
        return name, zip_files(entries, self.level)

    def npm_launcher(self) -> Package:
        """It names no `os`, so that on another system the launcher can say why not."""
        script = Entry((ROOT / "packaging/launcher.js").read_bytes(), 0o755)
        binaries = {f"lockgate-{it}": self.version for it in NPM_PLATFORMS}
        return self._npm(
            "lockgate",
            {"launcher.js": script},
            bin={"lockgate": "launcher.js"},
            engines={"node": ">=18"},
            optionalDependencies=binaries,
        )

    def npm_binary(self) -> Package:
        system = self.binary.system
        cpu = "x64" if self.binary.cpu == "x86_64" else "arm64"
        files = {"bin/lockgate": self.program}
        return self._npm(f"lockgate-{system}-{cpu}", files, os=[system], cpu=[cpu])

    def tarball(self) -> Package:
        name = f"{self.stem}-{self.binary.system}-{self.binary.cpu}"
        if self.binary.system == "linux":
            name += "-dynamic" if self.binary.is_dynamic else "-static"
        entries = {"lockgate": self.program, "LICENSE": LICENCE_FILE}
        entries = {f"{name}/{file}": entry for file, entry in entries.items()}
        return f"{name}.tar.gz", tar(with_folders(entries), self.level)

    def rootfs(self, certificates: Path) -> Package:
        """All of the image: deploy/Dockerfile puts nothing under it."""
        entries = {
            "usr/local/bin/lockgate": self.program,
            "usr/share/doc/lockgate/LICENSE": LICENCE_FILE,
            CERTIFICATES: Entry(certificates.read_bytes()),
            "etc/lockgate": Entry(None, 0o755),
            "tmp": Entry(None, 0o1777),
            "var/lib/lockgate": Entry(None, 0o700, CONTAINER_USER),
        }
        for library in self.binary.libraries():
            entries[str(library.relative_to("/"))] = Entry(library.read_bytes(), 0o755)
        cpu = "amd64" if self.binary.cpu == "x86_64" else "arm64"
        name = f"{self.stem}-rootfs-{cpu}.tar.gz"
        return name, tar(with_folders(entries), self.level)

    def _npm(self, name: str, files: dict[str, Entry], **fields: object) -> Package:
        common = {"version": self.version, "description": SUMMARY, "license": LICENCE}
        manifest = {"name": name, **common, **fields}
        if self.repository:
            manifest["repository"] = {
                "type": "git",
                "url": f"git+{self.repository}.git",
            }
        text = _lines(json.dumps(manifest, indent=2))
        files = files | {"package.json": text, "LICENSE": LICENCE_FILE}
        entries = {f"package/{file}": entry for file, entry in files.items()}
        return f"{name}-{self.version}.tgz", tar(entries, self.level)


def _lines(*lines: str) -> Entry:
    return Entry("".join(f"{line}\n" for line in lines).encode())


def _record(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest())
    return f"{name},sha256={digest.decode().rstrip('=')},{len(content)}"

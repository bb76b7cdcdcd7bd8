"""Archives whose bytes depend only on their entries: no clock, user or order of arrival."""

import gzip
import io
import stat
import tarfile
import zipfile
from datetime import UTC, datetime
from pathlib import PurePosixPath
from typing import NamedTuple

# A zip file has no earlier time.
TIME = datetime(1980, 1, 1, tzinfo=UTC)


class Entry(NamedTuple):
    """A file or, without content, a folder."""

    content: bytes | None
    mode: int = 0o644
    owner: int = 0


def with_folders(entries: dict[str, Entry]) -> dict[str, Entry]:
    parents = (it for name in entries for it in PurePosixPath(name).parents[:-1])
    return {str(parent): Entry(None, 0o755) for parent in parents} | entries


def tar(entries: dict[str, Entry], level: int) -> bytes:
    buffer = io.BytesIO()
    with (
        gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=level, mtime=0) as out,
        tarfile.open(fileobj=out, mode="w") as archive,
    ):
        for name, (content, mode, owner) in sorted(entries.items()):
            info = tarfile.TarInfo(name)
            info.type = tarfile.DIRTYPE if content is None else tarfile.REGTYPE
            info.size, info.mtime = len(content or b""), int(TIME.timestamp())
            info.mode, info.uid, info.gid = mode, owner, owner
            archive.addfile(info, io.BytesIO(content or b""))
    return buffer.getvalue()


def zip_files(entries: dict[str, Entry], level: int) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, (content, mode, _) in sorted(entries.items()):
            info = zipfile.ZipInfo(name, TIME.timetuple()[:6])
            info.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(info, content or b"", zipfile.ZIP_DEFLATED, level)
    return buffer.getvalue()

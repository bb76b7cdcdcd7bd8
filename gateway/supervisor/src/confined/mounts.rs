//! The other names that bind mounts give to a path.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

#[derive(Clone, Default)]
pub(super) struct Mounts(Vec<Mount>);

/// Shows the folder `root` of the file system on `device` at `point`.
#[derive(Clone)]
struct Mount {
    device: Vec<u8>,
    root: PathBuf,
    point: PathBuf,
}

impl Mounts {
    pub(super) fn read() -> io::Result<Self> {
        let table = fs::read("/proc/self/mountinfo")
            .map_err(|cause| io::Error::other(format!("cannot read /proc: {cause}")))?;
        Ok(Self(table.split(|byte| *byte == b'\n').filter_map(Mount::parse).collect()))
    }

    /// `path`, and every other place that shows it or a part of it.
    pub(super) fn names_of(&self, path: &Path) -> Vec<PathBuf> {
        let mut names = vec![path.to_owned()];
        // Of two mounts at one point, the later is on top.
        let above = self.0.iter().filter_map(|it| Some((it, path.strip_prefix(&it.point).ok()?)));
        let Some((own, rest)) = above.max_by_key(|(it, _)| it.point.as_os_str().len()) else {
            return names;
        };
        let on_device = own.root.join(rest);
        for other in self.0.iter().filter(|it| it.device == own.device && it.point != own.point) {
            if let Ok(rest) = on_device.strip_prefix(&other.root) {
                names.push(other.point.components().chain(rest.components()).collect());
            } else if other.root.starts_with(&on_device) {
                names.push(other.point.clone());
            }
        }
        names
    }
}

impl Mount {
    /// A line reads `ID PARENT DEVICE ROOT POINT ...`; see proc_pid_mountinfo(5).
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|byte| *byte == b' ').skip(2);
        Some(Self {
            device: fields.next()?.to_vec(),
            root: unescape(fields.next()?)?,
            point: unescape(fields.next()?)?,
        })
    }
}

/// White space and the backslash are written as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Option<PathBuf> {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut path = pieces.next()?.to_vec();
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(3)?;
        path.push(u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok()?);
        path.extend(rest);
    }
    Some(OsString::from_vec(path).into())
}

//! Where the paths in a config file lead.

use std::path::{Component, Path, PathBuf};

use crate::Environment;

/// As many as Linux follows; more means a loop.
const MOST_LINKS: usize = 40;

/// Makes a path absolute. Links stay, because a virtual environment's `python` is one.
pub(crate) fn absolute(folder: &Path, text: &str, env: Environment<'_>) -> Result<PathBuf, String> {
    // "C:\temp\new" is valid TOML, with a tab and a line break in it.
    if text.contains(char::is_control) {
        return Err("this path holds a control character; keep backslashes in single quotes".into());
    }
    let path = match Path::new(text).strip_prefix("~") {
        Ok(rest) => Path::new(&env("HOME").ok_or("`~` needs the variable `HOME`")?).join(rest),
        Err(_) if text.is_empty() => return Err("this path is empty".into()),
        Err(_) => text.into(),
    };
    Ok(folder.join(path).components().collect())
}

/// Resolves `..` by the text alone.
pub(crate) fn lexical(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut reached, component| {
        if component != Component::ParentDir || !reached.pop() {
            reached.push(component);
        }
        reached
    })
}

/// Resolves links and `..` in an absolute path, of which any part may not exist yet.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    Trail::of(path).end
}

/// The way that an absolute path takes. Whoever can replace a place on it decides what is read.
#[derive(Debug, Default)]
pub struct Trail {
    /// Where it leads, which may not exist yet.
    pub end: PathBuf,
    /// The symbolic links that it follows.
    pub links: Vec<PathBuf>,
    /// The folders that it leaves again by `..`.
    pub turns: Vec<PathBuf>,
}

impl Trail {
    /// Follows `path` as the disk is now.
    pub fn of(path: &Path) -> Self {
        let mut trail = Self::default();
        trail.end = trail.follow(path);
        trail
    }

    fn follow(&mut self, path: &Path) -> PathBuf {
        let mut reached = PathBuf::new();
        for component in path.components() {
            if component == Component::ParentDir {
                self.turns.push(reached.clone());
                reached.pop();
                continue;
            }
            let next = reached.join(component);
            reached = match next.read_link() {
                Ok(target) if self.links.len() < MOST_LINKS => {
                    self.links.push(next);
                    self.follow(&reached.join(target))
                }
                _ => next,
            };
        }
        reached
    }
}

//! A new server's secrets, each in a file that the config refers to. A running gateway can read a
//! new file, but not a new variable. And no server reaches `data_dir`, even one that runs already.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use lockgate_config::{Config, ServerName};
use lockgate_policy::mask_credentials;
use lockgate_system::{copy_owner, private_file};
use lockgate_wire::Json;
use url::Url;

const FOLDER: &str = "server-secrets";
/// How the name of a secret ends, as in `GITHUB_TOKEN` or `--api-key`.
const ENDINGS: [&str; 10] =
    ["auth", "cookie", "dsn", "key", "pass", "passwd", "password", "_pat", "secret", "token"];
/// No word of a URL's path is this long, but the token of a hosted server is.
const TOKEN_LENGTH: usize = 24;

/// The files that it has made go with it, unless they are kept.
#[derive(Debug)]
pub(super) struct Secrets {
    data_dir: PathBuf,
    config_dir: PathBuf,
    server: ServerName,
    made: Vec<PathBuf>,
}

/// Whether a value that nobody has called a secret shows signs of one, or its name does.
pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || mask_credentials(Json::from(value).text()).is_some()
        || Url::parse(value).is_ok_and(|url| may_hold_credential(&url))
}

fn may_hold_credential(url: &Url) -> bool {
    let is_token = |part: &str| part.len() >= TOKEN_LENGTH && part.contains(char::is_numeric);
    url.has_host()
        && (url.authority().contains('@')
            || url.query().is_some()
            || url.path().split('/').any(is_token))
}

impl Secrets {
    pub(super) fn new(config: &Config, server: &ServerName) -> Self {
        Self {
            data_dir: config.store.data_dir.clone(),
            config_dir: config.path.with_file_name(""),
            server: server.clone(),
            made: Vec::new(),
        }
    }

    /// What the config is to say for a value from the command line. A reference stays one.
    pub(super) fn typed(&mut self, name: &str, value: &str, is_secret: bool) -> Result<String> {
        let is_secret = is_secret || looks_secret(name, value);
        if !is_secret || value.is_empty() || value.contains("${") {
            return Ok(value.to_owned());
        }
        self.save(name, value)
    }

    /// Gives the reference to a file that holds `secret`.
    pub(super) fn save(&mut self, name: &str, secret: &str) -> Result<String> {
        let folder = self.data_dir.join(FOLDER);
        let path = self.file(&folder, name, secret);
        let path = path.with_context(|| format!("cannot save a secret in {}", folder.display()))?;
        Ok(format!("${{file:{}}}", path.strip_prefix(&self.config_dir).unwrap_or(&path).display()))
    }

    pub(super) fn keep(&mut self) {
        self.made.clear();
    }

    /// One that holds another secret is never written over: something may still refer to it.
    fn file(&mut self, folder: &Path, name: &str, secret: &str) -> io::Result<PathBuf> {
        crate::private::make(folder)?;
        // Under `sudo`, the gateway's user must still be able to read it.
        copy_owner(&self.data_dir, folder)?;

        let name = name.trim_start_matches('-').replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let stem = format!("{}.{name:.64}", self.server);
        let mut path = folder.join(&stem);
        for number in 2_u64.. {
            match private_file().write(true).create_new(true).open(&path) {
                Ok(mut file) => {
                    self.made.push(path.clone());
                    copy_owner(&self.data_dir, &path)?;
                    file.write_all(secret.as_bytes())?;
                    file.sync_all()?;
                    break;
                }
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if fs::read(&path)? == secret.as_bytes() => break,
                Err(_) => path = folder.join(format!("{stem}.{number}")),
            }
        }
        Ok(path)
    }
}

impl Drop for Secrets {
    fn drop(&mut self) {
        for path in &self.made {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_known_by_its_name_or_its_shape() {
        let token = format!("ghp_{}", "a1B2".repeat(9));
        for (name, value, is_secret) in [
            ("AWS_SECRET_ACCESS_KEY", "x", true),
            ("--apiClientSecret", "x", true),
            ("X", token.as_str(), true),
            ("DATABASE", "postgres://ann:pw@db.example.com/shop", true),
            ("url", "https://example.com/mcp?key=1", true),
            ("url", "https://example.com/s/0f8fad5b-d9cb-469f-a165-70867728950e/mcp", true),
            ("url", "https://example.com/v1/mcp", false),
            ("--key-file", "/etc/key.pem", false),
            ("--max-tokens", "100", false),
            ("-y", "@scope/server@1.2.3", false),
            ("--rm", "mcp/time@sha256:0f8fad5bd9cb469fa16570867728950e", false),
        ] {
            assert_eq!(looks_secret(name, value), is_secret, "{name} {value}");
        }
    }
}

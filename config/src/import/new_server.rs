//! One server for `lockgate servers add`.

use super::{
    entry::{Endpoint, Pairs},
    render,
    text::Text,
};
use crate::{HttpMode, ServerName};

/// A server that is not in the config yet. What a person has typed for it is in the config's own
/// syntax, so `${VAR}` stays a reference.
pub struct NewServer {
    endpoint: Endpoint,
    openapi: Option<Text>,
}

impl NewServer {
    /// One that is reached at `url`.
    pub fn at(url: &str, headers: &[(String, String)]) -> Self {
        Self::of(Endpoint::Url {
            url: Text::typed(url),
            headers: pairs(headers),
            mode: HttpMode::Auto,
        })
    }

    /// One that is started. `cwd` is a path as it stands, with no references.
    pub fn started(
        command: &str,
        args: &[String],
        env: &[(String, String)],
        cwd: Option<&str>,
    ) -> Self {
        Self::of(Endpoint::Command {
            command: Text::typed(command),
            args: args.iter().map(|arg| Text::typed(arg)).collect(),
            env: pairs(env),
            cwd: cwd.map(Text::literal),
        })
    }

    /// The same as a REST API, with the document at this path.
    #[must_use]
    pub fn described_by(self, openapi: &str) -> Self {
        Self { openapi: Some(Text::literal(openapi)), ..self }
    }

    /// Its table, as TOML that can follow any other.
    pub fn table(&self, name: &ServerName) -> String {
        render::server(name, &self.endpoint, self.openapi.as_ref())
    }

    pub(super) fn of(endpoint: Endpoint) -> Self {
        Self { endpoint, openapi: None }
    }
}

/// Leaves out the values, which may be secret.
impl std::fmt::Debug for NewServer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("NewServer").finish_non_exhaustive()
    }
}

fn pairs(typed: &[(String, String)]) -> Pairs {
    typed.iter().map(|(name, value)| (name.clone(), Text::typed(value))).collect()
}

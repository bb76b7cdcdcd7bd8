//! An agent's tokens for one gateway, in a file that all of a person's hooks and bridges share.
//!
//! A refresh token works once, and a second use ends the sign-in. So a process changes the file only
//! under a lock. Reading takes none, since the file is replaced whole.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use jiff::Timestamp;
use lockgate_config::AuthServer;
use lockgate_upstream::{CredentialError, TokenSupply};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::form_urlencoded::byte_serialize;

use super::{Client, Refusal, Tokens};
use crate::private;

/// How long before its end a token is replaced, unless that is over half of its life.
const MARGIN: Duration = Duration::from_secs(30);

/// Where the sign-in at one gateway is kept, if there is one.
#[derive(Debug, Clone)]
pub(crate) struct SavedSignIn {
    listener: String,
    /// Within the folder that the hook's settings hide from the model.
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    access_token: String,
    refresh_token: Option<String>,
    refresh_at: Timestamp,
}

/// The sole right to change the file, and the draft of its next text.
struct Turn {
    _lock: File,
    draft: NamedTempFile,
}

impl SavedSignIn {
    /// The place for the gateway whose agents' listener is `listener`.
    pub(crate) fn at(listener: &str) -> Result<Self> {
        let name = String::from_iter(byte_serialize(listener.as_bytes()));
        let folder = private::own_folder()?.join("logins").join(name);
        Ok(Self { listener: listener.to_owned(), folder })
    }

    /// The same, if somebody has signed in there.
    pub(crate) fn find(listener: &str) -> Option<Self> {
        Self::at(listener).ok().filter(|saved| saved.file().exists())
    }

    /// Keeps `tokens`, and ends any sign-in that they replace.
    pub(crate) async fn keep(&self, tokens: Tokens) -> Result<()> {
        let turn = self.take_turn().await?;
        let old = self.read();
        self.write(turn, &Saved::from(tokens))?;
        if let Ok(old) = old {
            // With its file gone nobody has it, and it lapses by itself.
            self.revoke(&old).await.ok();
        }
        Ok(())
    }

    /// Has the gateway end the sign-in, and then forgets it.
    pub(crate) async fn end(&self) -> Result<()> {
        let _turn = self.take_turn().await?;
        if let Ok(saved) = self.read() {
            self.revoke(&saved).await.context("you are still signed in")?;
        }
        fs::remove_file(self.file()).with_context(|| self.unwritable())
    }

    /// An access token, in place of one that the gateway has `refused`.
    pub(crate) async fn token(&self, refused: Option<String>) -> Result<String> {
        let saved = self.read()?;
        if saved.is_good(refused.as_deref()) {
            return Ok(saved.access_token);
        }
        // In a task of its own, so that no caller who gives up loses the new refresh token.
        tokio::spawn(self.clone().refresh(saved.access_token)).await?
    }

    async fn refresh(self, stale: String) -> Result<String> {
        let turn = self.take_turn().await?;
        let saved = self.read()?;
        if saved.access_token != stale {
            return Ok(saved.access_token);
        }
        let token = saved.refresh_token.ok_or_else(|| self.ended())?;
        let saved = match self.client()?.refresh(&token).await {
            Ok(tokens) => Saved::from(tokens),
            // The file stays, so that its owner does not turn into an anonymous caller.
            Err(error) if error.is::<Refusal>() => return Err(self.ended()),
            Err(error) => return Err(error.context("cannot renew your sign-in")),
        };
        self.write(turn, &saved)?;
        Ok(saved.access_token)
    }

    async fn revoke(&self, saved: &Saved) -> Result<()> {
        self.client()?.revoke(saved.refresh_token.as_ref().unwrap_or(&saved.access_token)).await
    }

    /// The draft is made first, so that no token is spent whose successor has nowhere to go.
    async fn take_turn(&self) -> Result<Turn> {
        let folder = self.folder.clone();
        let turn = tokio::task::spawn_blocking(move || {
            private::make(&folder)?;
            let lock = File::create(folder.join("lock"))?;
            lock.lock()?;
            // Its mode is 0600.
            NamedTempFile::new_in(&folder).map(|draft| Turn { _lock: lock, draft })
        });
        turn.await?.with_context(|| self.unwritable())
    }

    fn read(&self) -> Result<Saved> {
        match fs::read(self.file()) {
            Ok(text) => serde_json::from_slice(&text).map_err(|_| self.ended()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Err(self.ended()),
            Err(cause) => Err(cause).context(format!("cannot read {}", self.file().display())),
        }
    }

    fn write(&self, Turn { _lock, mut draft }: Turn, saved: &Saved) -> Result<()> {
        let written = draft.write_all(&serde_json::to_vec(saved)?);
        written.and_then(|()| draft.as_file().sync_all()).with_context(|| self.unwritable())?;
        draft.persist(self.file()).map(drop).with_context(|| self.unwritable())
    }

    fn client(&self) -> Result<Client> {
        Client::new(&self.listener, AuthServer::TERMINAL)
    }

    fn file(&self) -> PathBuf {
        self.folder.join("tokens.json")
    }

    fn ended(&self) -> anyhow::Error {
        anyhow!(
            "the user's sign-in has ended; they must run `lockgate login --url {}`",
            self.listener
        )
    }

    fn unwritable(&self) -> String {
        format!("cannot write in {}", self.folder.display())
    }
}

impl TokenSupply for SavedSignIn {
    fn token(&self, refused: Option<String>) -> BoxFuture<'_, Result<String, CredentialError>> {
        Box::pin(async move {
            let token = Self::token(self, refused).await;
            token.map_err(|cause| CredentialError::Unusable(format!("{cause:#}")))
        })
    }
}

impl Saved {
    /// One that cannot be refreshed serves until the gateway refuses it.
    fn is_good(&self, refused: Option<&str>) -> bool {
        let is_due = self.refresh_token.is_some() && self.refresh_at <= Timestamp::now();
        !is_due && refused != Some(&self.access_token)
    }
}

impl From<Tokens> for Saved {
    fn from(Tokens { access_token, expires_in, refresh_token }: Tokens) -> Self {
        let life = Duration::from_secs(expires_in);
        let refresh_at = Timestamp::now().checked_add(life - MARGIN.min(life / 2));
        Self { access_token, refresh_token, refresh_at: refresh_at.unwrap_or(Timestamp::MAX) }
    }
}

//! `lockgate login` and `logout`

use std::path::Path;

use anyhow::{Result, ensure};
use lockgate_config::AuthServer;
use lockgate_config::connect::KEY_VARIABLE;

use crate::remote::{ADMIN_KEY_VARIABLE, AgentsUrl, variable};
use crate::sign_in::{Browser, Client, SavedSignIn};
use crate::terminal::{note, say, warning};

#[derive(Debug, clap::Args)]
pub(crate) struct Login {
    /// Print a short-lived token for LOCKGATE_ADMIN_KEY, and save nothing
    #[arg(long)]
    admin: bool,
    /// Show a code to enter in a browser on any device
    #[arg(long)]
    no_browser: bool,
    #[command(flatten)]
    url: AgentsUrl,
}

#[derive(Debug, clap::Args)]
pub(crate) struct Logout {
    #[command(flatten)]
    url: AgentsUrl,
}

impl Login {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let listener = self.url.listener(config)?;
        let browser = Browser::find().filter(|_| !self.no_browser);
        if self.admin {
            return print_persons_token(&listener, browser).await;
        }
        let saved = SavedSignIn::at(&listener)?;
        let tokens = Client::new(&listener, AuthServer::TERMINAL)?.sign_in(browser).await?;
        saved.keep(tokens).await?;
        say(format!("Signed in at {listener}, for `lockgate stdio` and `lockgate hook`."));
        if variable(KEY_VARIABLE)?.is_some() {
            warning(format!("they use {KEY_VARIABLE} instead, for as long as that is set"));
        }
        Ok(())
    }
}

impl Logout {
    pub(crate) async fn run(self, config: &Path) -> Result<()> {
        let listener = self.url.listener(config)?;
        let Some(saved) = SavedSignIn::find(&listener) else {
            say(format!("You are not signed in at {listener}."));
            return Ok(());
        };
        saved.end().await?;
        say(format!("Signed out of {listener}."));
        Ok(())
    }
}

/// The token stands alone on stdout, for a shell to capture.
async fn print_persons_token(listener: &str, browser: Option<Browser>) -> Result<()> {
    ensure!(
        !lockgate_system::is_stdout_a_file()?,
        "a token that approves is not written to a file, where an agent could read it; use \
         {ADMIN_KEY_VARIABLE}=$(lockgate login --admin) COMMAND"
    );
    let tokens = Client::new(listener, AuthServer::ADMIN_TERMINAL)?.sign_in(browser).await?;
    say(tokens.access_token);
    let minutes = tokens.expires_in.div_ceil(60);
    note(format!("This approves as you for {minutes} minutes. Start no agent that can read it."));
    Ok(())
}

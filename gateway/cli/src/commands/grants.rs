//! `lockgate grants`

use anyhow::Result;
use lockgate_admin::api::grants::Grant;

use super::calls::{glimpse, target};
use crate::admin::{Context, NOTHING};
use crate::terminal::{Line, Row, plain, say, time};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the grants in force
    List,
    /// Revoke a grant, so that its tool is asked about again
    Revoke {
        /// The grant's id
        id: u64,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        match self {
            Self::List => {
                context.list::<Grant>(admin.all("/grants", NOTHING).await?, "No grant is in force.")
            }
            Self::Revoke { id } => {
                let grant = admin.post(&format!("/grants/{id}/revoke"), NOTHING).await?;
                context.print(&grant, |Grant { principal, server, tool, .. }| {
                    say(format!("Revoked the grant of {server}/{tool} to {principal}."));
                })
            }
        }
    }
}

impl Row for Grant {
    const HEADINGS: &[&str] =
        &["ID", "PRINCIPAL", "TOOL", "RUN", "ENDS", "CALLS LEFT", "GIVEN BY", "RULES", "ARGUMENTS"];

    fn cells(&self) -> Vec<Line> {
        let givers: Vec<_> = self.givers.iter().map(|giver| giver.name()).collect();
        let arguments = match &self.values {
            Some(values) => glimpse(Some(values)),
            None if self.same.is_empty() => plain("any"),
            None => plain(format!("the same {}", self.same.join(", "))),
        };
        vec![
            plain(self.id),
            plain(&self.principal),
            plain(target(&self.server, &self.tool)),
            plain(self.run.as_deref().unwrap_or("any")),
            plain(self.expires.map_or("with its run".into(), time::relative)),
            plain(self.calls_left.map_or("any".into(), |left| left.to_string())),
            plain(givers.join(", ")),
            plain(self.rules.join(", ")),
            arguments,
        ]
    }
}

//! `lockgate tasks`

use anyhow::Result;
use lockgate_admin::api::calls::{Call, Cancellation, Filter};

use super::calls::{self, Which};
use crate::admin::{Context, NOTHING, segment};
use crate::terminal::say;

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the tasks, and the plain calls that run, took long or were cancelled
    List(Which),
    /// Show one task, with its progress or its result
    Show {
        /// The task's id, which is its call's
        id: String,
    },
    /// Withdraw a call that waits, or cancel one that runs
    ///
    /// It says so if the server could not be told.
    Cancel {
        /// The id of a task, or of any other call
        id: String,
    },
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        match self {
            Self::List(which) => {
                let tasks = admin.all("/tasks", &Filter::from(which)).await?;
                context.list::<Call>(tasks, "There are no such tasks.")
            }
            Self::Show { id } => {
                context.print(&admin.get(&format!("/tasks/{}", segment(&id))).await?, calls::show)
            }
            Self::Cancel { id } => {
                let call = admin.post(&format!("/tasks/{}/cancel", segment(&id)), NOTHING).await?;
                context.print(&call, |Call { id, cancellation, .. }| {
                    say(match cancellation {
                        None => format!("Withdrew {id}. It was never sent."),
                        Some(Cancellation::Unsent) => format!("Cancelled {id}. It was never sent."),
                        Some(Cancellation::Told) => {
                            format!("Cancelled {id}. It had been sent, so it may have run.")
                        }
                        Some(Cancellation::Untold) => format!(
                            "Gave up {id}. Its server could not be told to stop, and may still be \
                             running it."
                        ),
                    });
                })
            }
        }
    }
}

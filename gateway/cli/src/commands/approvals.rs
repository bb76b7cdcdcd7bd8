//! `lockgate approvals`

pub(super) mod card;
mod watch;

use anyhow::Result;
use lockgate_admin::api::approvals::{Approval, Approve, Filter, Reject};
use lockgate_core::CallState;
use lockgate_policy::Grant;
use lockgate_wire::Json;

use crate::admin::{Admin, Context, json_object, segment, word};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// List the calls that wait for a decision
    List {
        /// List those in this state instead, such as `approved` or `rejected`
        #[arg(long, value_parser = word::<CallState>, default_value = "held")]
        state: CallState,
        /// List every call that was ever held
        #[arg(long, conflicts_with = "state")]
        all: bool,
        /// Only those of this principal
        #[arg(long)]
        principal: Option<String>,
    },
    /// Show one held call in full
    Show {
        /// The call's id
        id: String,
    },
    /// Vote for a held call
    Approve {
        /// The call's id
        id: String,
        /// Why, for the log
        #[arg(long)]
        reason: Option<String>,
        /// Run it with these arguments instead, where its rules allow
        #[arg(long, value_name = "JSON", value_parser = json_object)]
        arguments: Option<Json>,
        /// The version that you saw; needed once a call has been edited
        #[arg(long, value_name = "N")]
        version: Option<u64>,
        /// Also allow this tool for the `run`, or for a time such as `1h`, where its rules allow
        #[arg(long, value_name = "FOR")]
        grant: Option<Grant>,
    },
    /// Reject a held call
    Reject {
        /// The call's id
        id: String,
        /// Why, for the log and the model
        #[arg(long)]
        reason: Option<String>,
    },
    /// Decide held calls as they arrive; without a terminal, print them
    Watch,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        let admin = context.admin()?;
        match self {
            Self::List { state, all, principal } => {
                let filter = Filter { state: (!all).then_some(state), principal };
                let none = if all {
                    "No call was ever held.".into()
                } else {
                    format!("No call is {state}.")
                };
                context.list::<Approval>(admin.all("/approvals", &filter).await?, &none)
            }
            Self::Show { id } => context.print(&admin.approval(&id).await?, card::show),
            Self::Approve { id, reason, arguments, version, grant } => {
                let vote = Approve { reason, arguments, version, grant };
                context.print(&admin.approve(&id, &vote).await?, card::outcome)
            }
            Self::Reject { id, reason } => {
                let vote = Reject { reason, version: None };
                context.print(&admin.reject(&id, &vote).await?, card::outcome)
            }
            Self::Watch => watch::run(&admin, context.json).await,
        }
    }
}

impl Admin {
    pub(super) async fn approval(&self, id: &str) -> Result<Approval> {
        self.get(&format!("/approvals/{}", segment(id))).await
    }

    pub(super) async fn approve(&self, id: &str, vote: &Approve) -> Result<Approval> {
        self.post(&format!("/approvals/{}/approve", segment(id)), vote).await
    }

    pub(super) async fn reject(&self, id: &str, vote: &Reject) -> Result<Approval> {
        self.post(&format!("/approvals/{}/reject", segment(id)), vote).await
    }
}

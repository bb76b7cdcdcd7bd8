//! `lockgate approvals`

pub(super) mod card;
mod colleagues;
mod group;
mod watch;

use std::num::NonZeroU32;

use anyhow::Result;
use lockgate_admin::api::Page;
use lockgate_admin::api::Reason;
use lockgate_admin::api::approvals::{
    Approval, Approve, Decide, Filter, HandOver, Reject, Seen, Verdict,
};
use lockgate_admin::api::audit::Deadline;
use lockgate_admin::api::deputy::NameDeputy;
use lockgate_core::CallState;
use lockgate_policy::Grant;
use lockgate_wire::Json;

use crate::admin::{Admin, Context, NOTHING, json_object, segment, word};
use crate::terminal::{dim, say};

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
        /// Narrow the grant to this call's value of an argument; may be repeated
        #[arg(long, value_name = "ARGUMENT", requires = "grant")]
        same: Vec<String>,
        /// Narrow the grant to so many further calls
        #[arg(long, value_name = "N", requires = "grant")]
        calls: Option<NonZeroU32>,
    },
    /// Reject a held call
    Reject {
        /// The call's id
        id: String,
        /// Why, for the log and the model
        #[arg(long)]
        reason: Option<String>,
    },
    /// Take back your approval of a call that has not been sent
    TakeBack {
        /// The call's id
        id: String,
        /// Why, for the log
        #[arg(long)]
        reason: Option<String>,
    },
    /// Ask another of a held call's approvers to decide it
    HandOver {
        /// The call's id
        id: String,
        /// Their address, or the name of their key
        #[arg(long, value_name = "WHO")]
        to: String,
        /// What they are told
        #[arg(long)]
        reason: Option<String>,
    },
    /// Name your deputy while you are away, or show who stands in for whom
    Away {
        /// Their address, or the name of their key
        #[arg(long, value_name = "WHO", requires = "until")]
        deputy: Option<String>,
        /// When you are back: 7d from now, 2026-12-01 (in UTC) or RFC 3339
        #[arg(long, value_name = "TIME", requires = "deputy")]
        until: Option<Deadline>,
    },
    /// Say that you are back, and need no deputy
    Back,
    /// Show like calls that await you, with what differs between them
    ///
    /// It also prints the command that decides them.
    Groups,
    /// Vote on several calls that were never edited
    ///
    /// An edited call is left out. The exit status is 1 if any vote was not counted.
    Decide {
        /// `approve` or `reject`
        #[arg(value_parser = word::<Verdict>)]
        verdict: Verdict,
        /// The calls' ids, as `groups` prints them
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
        /// Why, for the log; the model is told why it was rejected
        #[arg(long)]
        reason: Option<String>,
    },
    /// Decide held calls as they arrive; without a terminal, print them
    ///
    /// For each call you can approve, reject, edit, grant or skip, and your vote carries the
    /// version that was shown. Like calls come first, as a group from which you can leave some out.
    /// With --json, arrivals are printed one a line.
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
            Self::Approve { id, reason, arguments, version, grant, same, calls } => {
                let same = (!same.is_empty()).then_some(same);
                let vote = Approve { reason, arguments, version, grant, same, calls };
                context.print(&admin.approve(&id, &vote).await?, card::outcome)
            }
            Self::Reject { id, reason } => {
                let vote = Reject { reason, version: None };
                context.print(&admin.reject(&id, &vote).await?, card::outcome)
            }
            Self::TakeBack { id, reason } => {
                let path = format!("/approvals/{}/take-back", segment(&id));
                context.print(&admin.post(&path, &Reason { reason }).await?, card::taken_back)
            }
            Self::HandOver { id, to, reason } => {
                let path = format!("/approvals/{}/hand-over", segment(&id));
                let call = admin.post(&path, &HandOver { to, reason }).await?;
                context.print(&call, colleagues::handed_over)
            }
            Self::Away { deputy, until } => {
                let deputyship = match deputy.zip(until) {
                    Some((to, until)) => admin.post("/deputy", &NameDeputy { to, until }).await?,
                    None => admin.get("/deputy").await?,
                };
                context.print(&deputyship, colleagues::deputyship)
            }
            Self::Back => context
                .print(&admin.post("/deputy/dismiss", NOTHING).await?, colleagues::deputyship),
            Self::Groups => {
                let groups = Page::from_iter(group::among(admin.held().await?));
                context.print(&groups, |page| show_groups(&page.items))
            }
            Self::Decide { verdict, ids, reason } => {
                let calls = ids.into_iter().map(|id| Seen { id, version: None }).collect();
                let decided = admin.decide(Decide { verdict, reason, calls }).await?;
                context.print(&decided, |decided| group::outcome(verdict, decided))?;
                group::check(&decided)
            }
            Self::Watch => watch::run(&admin, context.json).await,
        }
    }
}

/// The command that follows each group names its calls, so a later one is never decided with them.
fn show_groups(groups: &[Vec<Approval>]) {
    if groups.is_empty() {
        say("No like calls await you.");
    }
    for calls in groups {
        group::show(calls);
        let ids: Vec<_> = calls.iter().map(|call| call.id.as_str()).collect();
        say(dim("  To approve them, or with `reject` to reject them:"));
        say(format!("  lockgate approvals decide approve {}", ids.join(" ")));
        say("");
    }
}

impl Admin {
    /// The held calls, the oldest first.
    async fn held(&self) -> Result<Vec<Approval>> {
        let filter = Filter { state: Some(CallState::Held), principal: None };
        let mut calls: Vec<Approval> = self.all("/approvals", &filter).await?;
        calls.reverse();
        Ok(calls)
    }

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

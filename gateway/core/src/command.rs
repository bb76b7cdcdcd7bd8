//! The things that can happen to a call, in the order of its life.

mod arrive;
mod claim;
mod collect;
mod crossing;
mod end;
mod fork;
mod grant;
mod hand_over;
mod operate;
mod prompt;
mod remind;
mod report;
mod request;
mod start;
mod take_back;
mod task;
mod vote;
mod withdraw;

pub use arrive::{Admission, Arrive};
pub use claim::Claim;
pub use collect::Collect;
pub use crossing::{Blocked, Crossing};
pub(crate) use crossing::{Finds, Origin};
pub use end::{End, TakeOver};
pub use fork::Fork;
pub use grant::Release;
pub use hand_over::HandOver;
pub use operate::{Act, Operate};
pub use prompt::Prompt;
pub use remind::Remind;
pub use report::Report;
pub use request::Request;
pub use take_back::TakeBack;
pub use task::{FollowTask, MakeTask};
pub use vote::{Ballot, Edit, Proposal, Refusal, Verdict};
pub use withdraw::{Deny, Expire, Withdraw};

use lockgate_policy::Verdicts;

use crate::{Command, Evaluated, People};

/// A command that decides a call, and so may come back as [`crate::Stale`].
pub trait Decides: Command + Clone {
    /// The facts that it was made on, to be renewed.
    fn facts(&mut self) -> (Option<&mut Evaluated>, &mut People);

    /// The same command, once checks have given these verdicts.
    #[must_use]
    fn checked(&self, verdicts: Verdicts) -> Self;
}

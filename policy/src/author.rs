//! Tools for a policy's author: test, explain, lint, replay, draft, suggest and propose.

mod cases;
mod draft;
mod event;
mod explain;
mod lint;
mod propose;
mod replay;
mod report;
mod simulator;
mod suggest;

pub use cases::Cases;
pub use draft::{Offered, draft, draft_more};
pub use event::{Decided, Event, Outcome};
pub use explain::{Explanation, Reason};
pub use lint::{Inventory, Listed, Offer, Unmatched};
pub use propose::{Proposal, Proposer, Trial};
pub use replay::{Change, Comparison, Replay, Replayer};
pub use report::{CaseReport, TestReport};
pub use simulator::Simulator;
pub use suggest::Suggester;

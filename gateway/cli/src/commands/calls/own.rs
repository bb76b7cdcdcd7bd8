//! `lockgate calls mine`

use lockgate_admin::api::own_calls::OwnCall;

use super::{glimpse, target};
use crate::terminal::{Line, Row, mark, plain, time};

impl Row for OwnCall {
    const HEADINGS: &[&str] = &["ID", "STATE", "CALL", "MADE", "ARGUMENTS", "WHY"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(&self.id),
            mark(self.state),
            plain(target(&self.server, &self.tool)),
            plain(time::relative(self.created)),
            glimpse(self.arguments.as_ref()),
            plain(why(self)),
        ]
    }
}

fn why(call: &OwnCall) -> String {
    let waits = call.missing.iter().map(|it| {
        format!("Waits for {} of {} (rule: {}).", it.votes, it.approvers.join(" or "), it.rule)
    });
    let rejected = call.rejected_by.iter().map(|person| format!("Rejected by {person}."));
    let edited = call.edited.then(|| "An approver edited its arguments.".to_owned());
    let sentences = edited.into_iter().chain(waits).chain(rejected).chain(call.reason.clone());
    sentences.collect::<Vec<_>>().join(" ")
}

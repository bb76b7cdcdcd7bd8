//! What can be said of a server before its tools are known.

use crate::clause::Clause;
use crate::glob::Glob;
use crate::{Effect, Kind, Mode, Policy, Subject};

impl Policy {
    /// Whether the subject might be able to call some tool of `server`. In doubt, it might.
    pub fn could_use(&self, subject: &Subject, server: &str) -> bool {
        self.could_use_kind(subject, server, Kind::Tool)
    }

    /// The same for a tool, a prompt or a resource.
    pub fn could_reach(&self, subject: &Subject, server: &str) -> bool {
        let kinds = [Kind::Tool, Kind::Prompt, Kind::Resource];
        kinds.into_iter().any(|kind| self.could_use_kind(subject, server, kind))
    }

    fn could_use_kind(&self, subject: &Subject, server: &str, kind: Kind) -> bool {
        if self.mode() == Mode::Observe {
            return true;
        }
        let start = [server, "/"].concat();
        let covers_all = |glob: &Glob| glob.as_str().ends_with('*') && glob.matches(&start);
        let covers_some =
            |glob: &Glob| glob.prefix().starts_with(&start) || start.starts_with(glob.prefix());

        let standing = self.standing(subject);
        if standing.bars.iter().any(|clause| has_target(clause, kind, covers_all)) {
            return false;
        }
        let lets_pass = |clause: &Clause| {
            matches!(clause.unguarded_effect(), Some(Effect::Allow | Effect::Ask))
                && has_target(clause, kind, covers_some)
        };
        self.compiled.default != Effect::Deny || standing.clauses.iter().any(|it| lets_pass(it))
    }
}

fn has_target(clause: &Clause, wanted: Kind, fits: impl Fn(&Glob) -> bool) -> bool {
    clause.targets.is_empty()
        || clause.targets.iter().any(|(kind, glob)| *kind == wanted && fits(glob))
}

//! `lockgate policy`

mod explain;
mod test;

use std::path::{Path, PathBuf};

use anyhow::Result;
use lockgate_admin::api::Page;
use lockgate_admin::api::policy::{Change, Draft, PolicyText, Proposal, Replay};
use lockgate_config::policy_path;
use lockgate_policy::Effect;

use super::calls::target;
use crate::admin::Context;
use crate::gateway::read_policy;
use crate::terminal::{
    self, Line, Row, bad, bold, count, dim, good, mark, plain, say, table, time, warning,
};

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Command {
    /// Run files of cases against a policy; needs no gateway
    ///
    /// By default it runs policy.test.toml beside the config's policy.
    Test(test::Args),
    /// Say why each rule matches an imagined call, or does not; needs no gateway
    ///
    /// The call is the first of its run. With --live a running gateway answers, which knows stored
    /// keys, trusted annotations, the caller's labels, and what is spent of each budget. For a
    /// budget per run, that is in the run `default`.
    Explain(Box<explain::Args>),
    /// Show which calls in the log another policy would treat otherwise than the one in force
    ///
    /// It needs a running gateway, and the role `auditor` or `admin`. --json prints `calls`, a
    /// number, and the list `changed`, with `uncertain` and `warnings` if there are any.
    Replay {
        /// The other policy
        file: PathBuf,
        /// Compare with the decisions that the log has, whichever policy made them
        #[arg(long)]
        against_log: bool,
    },
    /// Draft a policy from the servers' tools, or from the calls that ran
    ///
    /// From the catalog it drafts rules on targets. From the log it writes the narrowest policy
    /// that admits the calls that ran: it names callers and tools, and has no conditions. It needs
    /// a running gateway, and the role `auditor` or `admin`.
    Suggest {
        /// What to draft from [default: log if any call in it ran, or else catalog]
        #[arg(long, value_name = "BASIS", value_parser = ["catalog", "log"])]
        from: Option<String>,
    },
    /// Propose narrower rules for those that people nearly always approve; changes no file
    Propose,
    /// Print the JSON Schema of a policy file, for editors
    Schema,
}

impl Command {
    pub(crate) async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Test(args) => args.run(context),
            Self::Explain(args) => args.run(context).await,
            Self::Replay { file, against_log } => {
                // Compiled here first, so that a fault is reported under the file's own name.
                let draft = read_policy(&file)?;
                draft.warnings().iter().for_each(warning);
                let draft = Draft { text: draft.text().to_owned(), against_log };
                context.print(&context.admin()?.post("/policy/replay", &draft).await?, show_replay)
            }
            Self::Suggest { from } => {
                let query = from.map(|basis| format!("?from={basis}")).unwrap_or_default();
                let path = format!("/policy/suggest{query}");
                let policy: PolicyText = context.admin()?.get(&path).await?;
                context.print(&policy, |policy| terminal::toml(&policy.text))
            }
            Self::Propose => {
                let proposals: Page<Proposal> = context.admin()?.get("/policy/proposals").await?;
                context.print(&proposals, |page| match page.items.as_slice() {
                    [] => say("There is nothing to propose."),
                    proposals => proposals.iter().for_each(show_proposal),
                })
            }
            Self::Schema => terminal::json(&lockgate_policy::schema()),
        }
    }
}

/// The policy file that was named, or else the config's.
fn chosen(named: Option<&Path>, config: &Path) -> Result<PathBuf> {
    named.map_or_else(|| Ok(policy_path(config)?), |path| Ok(path.to_owned()))
}

fn show_proposal(proposal: &Proposal) {
    let Proposal { rule, server, tool, approved, turned_down, terms, diff, replay, .. } = proposal;
    let all = count(approved + turned_down, "call");
    say(bold(rule) + format!(": people approved {approved} of {all} as they came."));
    say(format!("A call of {} would pass unasked where:", target(server, tool)));
    terms.iter().for_each(|term| say(format!("  {term}")));
    for line in diff.lines() {
        say(match line.chars().next() {
            Some('+') => good(line),
            Some('-') => bad(line),
            _ => dim(line),
        });
    }
    show_replay(replay);
    say("");
}

fn show_replay(Replay { calls, changed, uncertain, warnings }: &Replay) {
    warnings.iter().for_each(warning);
    if !changed.is_empty() {
        table(changed);
        say("");
    }
    say(format!("{} of {} would be decided otherwise.", changed.len(), count(*calls, "call")));
    if !uncertain.is_empty() {
        say(format!("{} more may be, but depend on what the log lacks:", uncertain.len()));
        table(uncertain);
    }
}

fn with_terms(effect: Effect, terms: &str) -> Line {
    if terms.is_empty() { mark(effect) } else { mark(effect) + format!(" ({terms})") }
}

impl Row for Change {
    const HEADINGS: &[&str] = &["ID", "TIME", "PRINCIPAL", "CALL", "WAS", "NOW", "RULES"];

    fn cells(&self) -> Vec<Line> {
        vec![
            plain(&self.id),
            plain(time::exact(self.time)),
            plain(&self.principal),
            plain(target(&self.server, &self.tool)),
            with_terms(self.was, &self.was_terms),
            with_terms(self.now, &self.now_terms),
            plain(self.rules.join(", ")),
        ]
    }
}

//! `lockgate policy explain`

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use lockgate_admin::api::policy::{Explain, Explanation, Finding};
use lockgate_admin::api::principal_id;
use lockgate_config::Callers;
use lockgate_policy::{Kind, Subject, ToolFacts};
use lockgate_wire::Json;
use serde_json::Value;

use crate::admin::{Context, json_object, word};
use crate::gateway::read_policy;
use crate::terminal::{bold, dim, mark, note, plain, say};

/// The caller, and its one role, unless another is described. Files of cases have the same.
const DEFAULT_CALLER: &str = "agent";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// What is called, as SERVER/NAME
    #[arg(value_parser = server_and_name)]
    target: (String, String),
    /// `tool`, `resource` (whose NAME is its URI) or `prompt`
    #[arg(long, value_parser = word::<Kind>, default_value = "tool")]
    kind: Kind,
    /// The call's arguments
    #[arg(long, value_name = "JSON", value_parser = json_object, visible_alias = "args")]
    arguments: Option<Json>,
    /// The harness's working folder, as a hook would report it
    #[arg(long, value_name = "FOLDER")]
    cwd: Option<String>,
    /// Who calls: a key of the config, or any name together with --role
    #[arg(long)]
    principal: Option<String>,
    /// A role of the caller; may be repeated [default: agent]
    #[arg(long = "role", value_name = "ROLE", value_delimiter = ',')]
    roles: Vec<String>,
    /// The person behind the caller
    #[arg(long)]
    user: Option<String>,
    /// A label that the run has already; may be repeated
    #[arg(long = "label", value_name = "LABEL")]
    labels: Vec<String>,
    /// What the person has asked for in the run
    #[arg(long, value_name = "TEXT")]
    request: Option<String>,
    /// What a check is supposed to say, as dlp=ask; may be repeated [default: pass]
    #[arg(long = "check", value_name = "NAME=VERDICT", value_parser = check_and_verdict)]
    checks: Vec<(String, Value)>,
    /// The tool is trusted to only read
    #[arg(long)]
    read_only: bool,
    /// The policy [default: the config's]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Ask the running gateway, which knows every key and what each tool is trusted to do
    #[arg(long, requires = "principal", conflicts_with_all = ["roles", "user", "read_only"])]
    live: bool,
}

impl Args {
    pub(super) async fn run(self, context: &Context) -> Result<()> {
        let (server, tool) = self.target.clone();
        let mut call = Explain {
            principal: principal_id(self.principal.as_deref().unwrap_or(DEFAULT_CALLER)),
            kind: Some(self.kind),
            server,
            tool,
            arguments: self.arguments.clone(),
            cwd: self.cwd.clone(),
            labels: self.labels.iter().map(|label| Arc::from(label.as_str())).collect(),
            request: self.request.clone(),
            checks: self.checks.iter().cloned().collect(),
            draft: None,
        };
        let explanation = if self.live {
            let draft = self.policy.as_deref().map(read_policy).transpose()?;
            call.draft = draft.map(|draft| draft.text().to_owned());
            context.admin()?.post("/policy/explain", &call).await?
        } else {
            let policy = read_policy(&super::chosen(self.policy.as_deref(), &context.config)?)?;
            let subject = self.subject(&call.principal, context)?;
            let tool = ToolFacts {
                read_only: self.read_only,
                destructive: !self.read_only,
                ..<_>::default()
            };
            note(dim(format!("As {} with the roles [{}]:", subject.id, subject.roles.join(", "))));
            call.under(&policy, &subject, &tool, <_>::default())?.into()
        };
        context.print(&explanation, show)
    }

    fn subject(&self, id: &str, context: &Context) -> Result<Subject> {
        let key = Subject::key_in(id).map(str::to_owned);
        let (mut user, mut roles) = (self.user.clone(), self.roles.clone());
        if roles.is_empty() && self.principal.is_none() {
            roles.push(DEFAULT_CALLER.to_owned());
        } else if roles.is_empty() {
            let Callers { mut keys, anonymous_roles } = Callers::load(&context.config)?;
            let anonymous = (id == "anonymous").then_some((None, anonymous_roles));
            let known = key.as_ref().and_then(|name| keys.remove(name)).or(anonymous);
            let known = known.with_context(|| {
                format!("the config does not define {id}; describe it with --role, or add --live")
            })?;
            (user, roles) = (user.or(known.0), known.1);
        }
        Ok(Subject { id: id.into(), key, user, roles })
    }
}

fn server_and_name(text: &str) -> Result<(String, String)> {
    let (server, name) = text.split_once('/').unwrap_or_default();
    ensure!(!server.is_empty() && !name.is_empty(), "write it as SERVER/NAME, such as pay/refund");
    Ok((server.to_owned(), name.to_owned()))
}

fn check_and_verdict(text: &str) -> Result<(String, Value)> {
    let (check, verdict) = text.split_once('=').unwrap_or_default();
    let is_verdict = ["pass", "ask", "deny", "failed"].contains(&verdict);
    ensure!(is_verdict, "write it as NAME=VERDICT, with pass, ask, deny or failed");
    Ok((check.to_owned(), verdict.into()))
}

fn show(Explanation { effect, observed, rules, messages, findings, targets }: &Explanation) {
    let observed = if *observed { " (observed only: the call passes)" } else { "" };
    say(mark(effect) + observed + ", from " + bold(rules.join(", ")));
    messages.iter().for_each(|message| say(format!("  {message}")));
    for target in targets {
        let verdict = if target.vouched { "vouched" } else { "not vouched" };
        say(plain("  ") + bold(&target.value) + format!(" is {verdict}"));
    }
    for Finding { rule, matched, why } in findings {
        let title = format!("{} \"{}\": {}", rule.table, rule.name, rule.does);
        say("");
        say(if *matched { bold("yes ") + title } else { dim(format!("no  {title}")) });
        if let Some(when) = &rule.when {
            say(dim(format!("    when {}", when.split_whitespace().collect::<Vec<_>>().join(" "))));
        }
        say(plain("    ") + why.as_str());
    }
}

//! The shape of `policy.toml`. The comments here are what editors show, through the JSON Schema.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use lockgate_source::{At, HumanDuration};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::decision::{Effect, Mode};
use crate::state::Per;

/// The JSON Schema of a policy file, for editors.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(PolicyFile).to_value()
}

type List = Option<At<Vec<At<String>>>>;

/// Deny beats ask, ask beats allow, and order does not matter.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Lockgate policy")]
pub(crate) struct PolicyFile {
    /// The effect when no rule gives one. Default: deny.
    pub(crate) default: Option<Effect>,
    /// Whether decisions bind. Default: enforce.
    pub(crate) mode: Option<Mode>,
    /// For each role, the roles that it inherits, to any depth.
    #[serde(default)]
    pub(crate) roles: BTreeMap<String, At<Vec<String>>>,
    /// Rules allow, ask, deny, label or mask.
    #[serde(default)]
    pub(crate) rule: Vec<RuleTable>,
    /// Budgets limit a count or an amount.
    #[serde(default)]
    pub(crate) budget: Vec<BudgetTable>,
    /// A handle is a value from a result that works only for its owner.
    #[serde(default)]
    pub(crate) handle: Vec<HandleTable>,
    /// A source names the values in a result that `run.vouched` may believe.
    #[serde(default)]
    pub(crate) source: Vec<SourceTable>,
    /// Patterns are further things that a rule can `find`.
    #[serde(default)]
    pub(crate) pattern: Vec<PatternTable>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct RuleTable {
    /// Unique among rules, budgets, handles and sources. Logs and approvers show it.
    pub(crate) name: At<String>,
    /// Whose calls it covers: `role:NAME`, `key:NAME` or `user:NAME`. Users are compared without
    /// case. Default: everyone.
    pub(crate) who: List,
    /// Patterns on SERVER/TOOL. A rule that names no tools, resources or prompts covers all tools.
    pub(crate) tools: List,
    /// Patterns on SERVER/URI.
    pub(crate) resources: List,
    /// Patterns on SERVER/PROMPT.
    pub(crate) prompts: List,
    /// A condition in CEL, which the call must meet.
    pub(crate) when: Option<At<String>>,
    /// What becomes of a matching call.
    pub(crate) effect: Option<At<Effect>>,
    /// What the model is told when this rule stops or holds a call.
    pub(crate) message: Option<String>,
    /// Who may approve: `role:NAME`, `user:NAME`, `key:NAME`, `caller` (the person behind the
    /// agent) or `client` (the harness's own prompt). Without `caller`, nobody approves their own
    /// agent. Default: `role:approver`.
    pub(crate) approvers: List,
    /// How many distinct people must approve. Default: 1.
    pub(crate) quorum: Option<At<NonZeroU32>>,
    /// Whether approvers may change the arguments. Default: false.
    pub(crate) editable: Option<At<bool>>,
    /// The time to be approved and collected. Default: 1h.
    pub(crate) expires: Option<At<HumanDuration>>,
    /// The time between reminders. Default: a third of `expires`, between a minute and a day.
    pub(crate) remind: Option<At<HumanDuration>>,
    /// Further approvers, for a call that has waited.
    pub(crate) escalate: Option<At<EscalateTable>>,
    /// The standing grants that an approver may give: `run`, or a duration.
    pub(crate) grants: List,
    /// For this long, the same call in the run gets the stored result.
    pub(crate) once: Option<At<HumanDuration>>,
    /// Labels to put on the run, as the call starts.
    pub(crate) label: List,
    /// Labels to put on the principal, each with how long it lasts: `{ untrusted = "1h" }`.
    #[serde(default)]
    pub(crate) label_principal: BTreeMap<String, At<HumanDuration>>,
    /// Match only where one of these is found: `token`, `private_key`, `card_number` or a pattern.
    pub(crate) find: List,
    /// Where `find` or `check` looks. Default: both.
    #[serde(rename = "in")]
    pub(crate) sides: Option<At<Vec<Side>>>,
    /// Replace each find with `[masked:NAME]`, and leave every other byte. A masked number becomes
    /// a string. Default: false.
    pub(crate) mask: Option<At<bool>>,
    /// The service that gives the verdict, in place of an `effect`: one of the config's
    /// `[checks.NAME]`.
    pub(crate) check: Option<At<String>>,
    /// A larger result is withheld: a size such as "100KiB", or a number of bytes.
    pub(crate) max_result: Option<At<Bytes>>,
}

/// One of the two directions in which things pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// A call's arguments, and all else that goes to a server.
    Arguments,
    /// Its result, and all else that comes from a server.
    Results,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a size in quotes, or a number of bytes")]
pub(crate) enum Bytes {
    Number(i64),
    Text(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct BudgetTable {
    /// Unique among rules, budgets, handles and sources. What is spent is kept under this name.
    pub(crate) name: At<String>,
    /// Whose calls it covers: `role:NAME`, `key:NAME` or `user:NAME`. Users are compared without
    /// case. Default: everyone.
    pub(crate) who: List,
    /// Patterns on SERVER/TOOL. A budget that names no tools, resources or prompts covers all tools.
    pub(crate) tools: List,
    /// Patterns on SERVER/URI.
    pub(crate) resources: List,
    /// Patterns on SERVER/PROMPT.
    pub(crate) prompts: List,
    /// A CEL condition: only calls that meet it are charged.
    pub(crate) when: Option<At<String>>,
    /// What a call costs: a number, or CEL that gives one. It is exact to a millionth. One that is
    /// negative, missing or not a number is denied. Default: 1.
    pub(crate) amount: Option<At<Amount>>,
    /// The most that may be spent within the window, up to 9 × 10¹².
    pub(crate) limit: At<serde_json::Number>,
    /// Who shares the budget. Default: principal.
    pub(crate) per: Option<Per>,
    /// How long a charge counts. Default: for ever.
    pub(crate) window: Option<At<HumanDuration>>,
    /// What becomes of a call that would pass the limit. Default: deny.
    pub(crate) over: Option<Over>,
    /// What the model is told when a call would pass the limit.
    pub(crate) message: Option<String>,
    /// With `over = "ask"`, who may approve. Default: `role:approver`.
    pub(crate) approvers: List,
    /// With `over = "ask"`, how many distinct people must approve. Default: 1.
    pub(crate) quorum: Option<At<NonZeroU32>>,
    /// With `over = "ask"`, whether approvers may change the arguments. Default: false.
    pub(crate) editable: Option<At<bool>>,
    /// With `over = "ask"`, the time to be approved and collected. Default: 1h.
    pub(crate) expires: Option<At<HumanDuration>>,
    /// With `over = "ask"`, the time between reminders. Default: as for a rule.
    pub(crate) remind: Option<At<HumanDuration>>,
    /// With `over = "ask"`, further approvers for a call that has waited.
    pub(crate) escalate: Option<At<EscalateTable>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct EscalateTable {
    /// How long the call waits without them. It must be less than `expires`.
    pub(crate) after: At<HumanDuration>,
    /// Who may then approve too: `role:NAME`, `user:NAME`, `key:NAME` or `caller`.
    pub(crate) to: At<Vec<At<String>>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or an expression in quotes")]
pub(crate) enum Amount {
    Fixed(serde_json::Number),
    Expression(String),
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Over {
    Deny,
    Ask,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HandleTable {
    /// Unique among rules, budgets, handles and sources. Issued values are kept under this name.
    pub(crate) name: At<String>,
    /// A pattern on the SERVER/TOOL whose results issue values. An error result issues none.
    pub(crate) from: At<String>,
    /// CEL over `result` that gives the value: a text, a whole number or a list of them.
    pub(crate) value: At<String>,
    /// Patterns on the tools that take the value. Default: all tools.
    pub(crate) tools: List,
    /// The argument that carries a value or a list of them, or a path through objects and lists
    /// such as `items.cart_id`. If it is absent or null, the call passes.
    pub(crate) argument: At<String>,
    /// Who owns a value. Default: principal.
    pub(crate) per: Option<At<Per>>,
    /// What the model is told when it uses a value that is not its own.
    pub(crate) message: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SourceTable {
    /// Unique among rules, budgets, handles and sources. Approvers see it beside a target.
    pub(crate) name: At<String>,
    /// A pattern on the SERVER/TOOL whose results hold the values, or a list of patterns.
    pub(crate) from: At<Patterns>,
    /// CEL over `result` that gives them: a text, a number or lists of them. Name no field that an
    /// outsider or the model could have filled.
    pub(crate) value: At<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a pattern in quotes, or a list of them")]
pub(crate) enum Patterns {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PatternTable {
    /// Letters, digits, `_`, `-` and spaces. Rules name it in `find`, and its mask shows it.
    pub(crate) name: At<String>,
    /// A regular expression. If it has a group `(?<secret>...)`, that alone is masked.
    pub(crate) regex: At<String>,
}

//! The names that an expression can read, and their values for one call.

use std::ops::BitOr;
use std::sync::OnceLock;

use cel::common::types::{CelBool, CelList, CelNull, CelString, CelTimestamp};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use chrono::DateTime;
use jiff::Timestamp;
use serde_json::Value;

use super::history::{Query, count};
use super::parsed::Parsed;
use super::value::from_json;
use super::vouching::{VOUCHER, Voucher};
use crate::facts::{Facts, Kind, Target, ToolFacts};
use crate::meter;
use crate::place::Place;
use crate::provenance::Provenance;
use crate::state::{Labels, State, Tallies};
use crate::subject::Subject;

/// Every field, and what reading it takes. The checker turns each use into one identifier.
pub(super) const FIELDS: [(&str, Reads); 15] = [
    ("tool.server", Reads::NOTHING),
    ("tool.name", Reads::NOTHING),
    ("tool.kind", Reads::NOTHING),
    ("tool.read_only", Reads::NOTHING),
    ("tool.destructive", Reads::NOTHING),
    ("tool.idempotent", Reads::NOTHING),
    ("tool.open_world", Reads::NOTHING),
    ("principal.id", Reads::NOTHING),
    ("principal.key", Reads::NOTHING),
    ("principal.user", Reads::NOTHING),
    ("principal.roles", Reads::NOTHING),
    ("principal.labels", Reads::LABELS),
    ("run.name", Reads::CALL),
    ("run.labels", Reads::LABELS),
    ("run.repeats", Reads::REPEATS),
];

/// The identifier that stands for a query is this, followed by the query's index.
pub(super) const QUERY: &str = "@query";

const MEMBER_OF_ARGS: &str = "args.";

/// What an expression reads beyond the tool and the principal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Reads(u8);

impl Reads {
    pub(crate) const NOTHING: Self = Self(0);
    /// The result, the time or the run's name.
    pub(super) const CALL: Self = Self(1);
    const LABELS: Self = Self(2);
    const REPEATS: Self = Self(4);
    pub(super) const TALLIES: Self = Self(8);
    /// The arguments or the place, which are kept and erased together.
    pub(super) const ARGUMENTS: Self = Self(16);
    pub(super) const PROVENANCE: Self = Self(32);

    pub(crate) fn state(self) -> bool {
        self.any_of(Self::LABELS | Self::REPEATS | Self::TALLIES | Self::PROVENANCE)
    }

    pub(crate) fn provenance(self) -> bool {
        self.any_of(Self::PROVENANCE)
    }

    pub(crate) fn history(self) -> bool {
        self.any_of(Self::TALLIES)
    }

    pub(crate) fn counts(self) -> bool {
        self.any_of(Self::TALLIES | Self::REPEATS)
    }

    /// Whether the outcome may depend on the arguments.
    pub(crate) fn arguments(self) -> bool {
        self.any_of(Self::ARGUMENTS | Self::REPEATS)
    }

    fn any_of(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Reads {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The parts of the state that were read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// See [`State::labels`].
    pub labels: Option<Labels>,
    /// See [`State::tallies`].
    pub tallies: Option<Tallies>,
    /// See [`State::repeats`].
    pub repeats: Option<u64>,
    /// See [`State::provenance`].
    pub provenance: Option<Provenance>,
}

impl Memory {
    pub(crate) fn recall<S: State>(reads: Reads, state: &mut S) -> Result<Self, S::Error> {
        Ok(Self {
            labels: reads.any_of(Reads::LABELS).then(|| state.labels()).transpose()?,
            tallies: reads.any_of(Reads::TALLIES).then(|| state.tallies()).transpose()?,
            repeats: reads.any_of(Reads::REPEATS).then(|| state.repeats()).transpose()?,
            provenance: reads.provenance().then(|| state.provenance()).transpose()?,
        })
    }
}

/// What is known. Reading anything else is an error, which CEL's `&&` and `||` absorb where the
/// other side settles the matter: so an answer from partial bindings holds for every call.
pub(crate) struct Bindings<'a> {
    subject: &'a Subject,
    roles: &'a [String],
    target: Target<'a>,
    tool: &'a ToolFacts,
    run: Option<&'a str>,
    now: Option<Timestamp>,
    /// Unknown in a listing. A call may be known to have none.
    place: Option<Option<&'a Place>>,
    args: Json<'a>,
    result: Json<'a>,
    parsed: Parsed,
    memory: Memory,
    voucher: Option<Voucher>,
}

impl<'a> Bindings<'a> {
    /// What is known when a tool is listed.
    pub(crate) fn listing(
        subject: &'a Subject,
        roles: &'a [String],
        target: Target<'a>,
        tool: &'a ToolFacts,
    ) -> Self {
        let (args, result, memory) = Default::default();
        Self {
            subject,
            roles,
            target,
            tool,
            run: None,
            now: None,
            place: None,
            parsed: Parsed::default(),
            args,
            result,
            memory,
            voucher: None,
        }
    }

    pub(crate) fn call(facts: &Facts<'a>, roles: &'a [String], memory: Memory) -> Self {
        Self {
            run: Some(facts.run),
            now: Some(facts.now),
            place: Some(facts.place),
            args: Json::of(facts.args),
            voucher: memory.provenance.clone().map(Voucher::of),
            memory,
            ..Self::listing(facts.subject, roles, facts.target, facts.tool)
        }
    }

    pub(crate) fn with_result(self, result: &'a Value) -> Self {
        Self { result: Json::of(result), ..self }
    }

    pub(crate) fn vouching_by(self, voucher: Voucher) -> Self {
        Self { voucher: Some(voucher), ..self }
    }

    /// Lends bindings in which all but the arguments and the result has a value of the right type.
    pub(super) fn with_samples<T>(borrow: impl FnOnce(&Bindings<'_>) -> T) -> T {
        let name = Some(String::new());
        let subject = Subject { id: "".into(), key: name.clone(), user: name, roles: Vec::new() };
        let target = Target { kind: Kind::Tool, server: "", name: "" };
        let (labels, tallies) = (Some(Labels::default()), Some(Tallies::new()));
        borrow(&Bindings {
            run: Some(""),
            now: Some(Timestamp::UNIX_EPOCH),
            place: Some(Some(&Place::default())),
            memory: Memory { labels, tallies, repeats: Some(0), provenance: None },
            voucher: Some(Voucher::of(Provenance::default())),
            ..Bindings::listing(&subject, &[], target, &ToolFacts::default())
        })
    }
}

/// Converted when first read, and then once for all rules.
#[derive(Default)]
struct Json<'a> {
    json: Option<&'a Value>,
    converted: OnceLock<Box<dyn Val + 'a>>,
}

impl<'a> Json<'a> {
    fn of(json: &'a Value) -> Self {
        Self { json: Some(json), converted: OnceLock::new() }
    }

    /// The member at this path, if that is one key and leads to what is converted in no time.
    fn scalar(&self, path: &str) -> Option<CowVal<'_, '_>> {
        let member = self.json?.get(path)?;
        let is_nested = path.contains('.') || member.is_array() || member.is_object();
        (!is_nested).then(|| CowVal::Owned(from_json(member)))
    }

    fn get(&self) -> Option<CowVal<'_, '_>> {
        let json = self.json?;
        Some(CowVal::Borrowed(self.converted.get_or_init(|| from_json(json)).as_ref()))
    }
}

pub(super) struct Resolver<'a, 'b> {
    pub(super) bindings: &'a Bindings<'b>,
    pub(super) queries: &'a [Query],
}

impl VariableResolver for Resolver<'_, '_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        let Bindings {
            subject,
            roles,
            target,
            tool,
            run,
            now,
            place,
            parsed,
            args,
            result,
            memory,
            ..
        } = self.bindings;
        Some(match name {
            "args" => args.get()?,
            "result" => result.get()?,
            "now" => time((*now)?)?,
            "cwd" => (*place)?.map_or_else(null, |place| text(&place.cwd)),
            "paths" => CowVal::Borrowed(parsed.paths(*target, args.json?, (*place)?).as_ref()),
            "tool.server" => text(target.server),
            "tool.name" => text(target.name),
            "tool.kind" => text(target.kind.as_str()),
            "tool.read_only" => truth(tool.read_only),
            "tool.destructive" => truth(tool.destructive),
            "tool.idempotent" => truth(tool.idempotent),
            "tool.open_world" => truth(tool.open_world),
            "principal.id" => text(&subject.id),
            "principal.key" => subject.key.as_deref().map_or_else(null, text),
            "principal.user" => subject.user.as_deref().map_or_else(null, lower_case),
            "principal.roles" => list(roles),
            "principal.labels" => list(&memory.labels.as_ref()?.principal),
            "run.name" => text((*run)?),
            "run.labels" => list(&memory.labels.as_ref()?.run),
            "run.repeats" => count(memory.repeats?),
            VOUCHER => CowVal::Borrowed(self.bindings.voucher.as_ref()?),
            // The interpreter tries the whole of `args.x` as a name, before it goes the long way.
            _ if name.starts_with(MEMBER_OF_ARGS) => args.scalar(&name[MEMBER_OF_ARGS.len()..])?,
            _ => {
                let index: usize = name.strip_prefix(QUERY)?.parse().ok()?;
                self.queries.get(index)?.answer(memory.tallies.as_ref()?)
            }
        })
    }
}

fn null<'a>() -> CowVal<'a, 'a> {
    CowVal::owned(CelNull)
}

fn truth<'a>(value: bool) -> CowVal<'a, 'a> {
    CowVal::owned(CelBool::from(value))
}

fn text(value: &str) -> CowVal<'_, '_> {
    CowVal::owned(CelString::from(value))
}

fn lower_case(value: &str) -> CowVal<'_, '_> {
    CowVal::owned(CelString::from(value.to_lowercase()))
}

fn list(items: &[String]) -> CowVal<'_, '_> {
    meter::spend(items.len());
    let items: Vec<_> = items.iter().map(|item| text(item).into_owned()).collect();
    CowVal::owned(CelList::from(items))
}

fn time<'a>(now: Timestamp) -> Option<CowVal<'a, 'a>> {
    let now = DateTime::from_timestamp_micros(now.as_microsecond())?;
    Some(CowVal::owned(CelTimestamp::from(now.fixed_offset())))
}

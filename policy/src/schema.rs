//! Checking arguments against a tool's `inputSchema`, within a budget of cost.

mod case;
mod dialect;
mod faults;
mod metered;
mod reading;

use std::cell::Cell;
use std::sync::OnceLock;

use jsonschema::Validator;
use serde_json::Value;

use self::case::Targets;
pub use self::case::fold_case;
use self::dialect::Dialect;
use self::metered::{Metered, Prices};
use self::reading::Reading;
use crate::meter;

/// The budget of one check. A step is one look at a value, so these are quicker than a condition's.
const STEPS: usize = 50_000_000;
/// How often a pattern with lookaround or a backreference may go back within one text.
const MAX_BACKTRACKS: usize = 10_000;
/// The memory of the faults that are collected, among which the few to tell of are chosen.
const ROOM_FOR_FAULTS: usize = 4 << 20;

/// A tool's `inputSchema`. It is prepared at the first call, since most tools never get one.
#[derive(Debug)]
pub struct InputSchema {
    schema: Value,
    targets: OnceLock<Targets>,
    /// The schema in each of [`Dialect::ALL`]. None if only the case of keys is checked.
    compiled: Option<Box<[OnceLock<Compiled>]>>,
}

#[derive(Debug)]
struct Compiled {
    /// None if the dialect cannot read one of the patterns, and so is not the server's.
    validator: Option<Validator<Metered>>,
    prices: Prices,
    has_patterns: bool,
}

impl InputSchema {
    /// Unless it is to `validate`, only the case of keys is checked.
    pub fn new(schema: Value, validate: bool) -> Self {
        let compiled = validate.then(|| Dialect::ALL.map(|_| OnceLock::new()).into());
        Self { schema, targets: OnceLock::new(), compiled }
    }

    /// Says why the arguments will not do. The message names places in them, never their values.
    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        let targets = self.targets();
        let unchecked =
            |cause| format!("The check against the tool's input schema was given up: {cause}.");
        meter::within(STEPS, || case::check(&self.schema, targets, arguments))
            .map_err(unchecked)??;

        let refuser = meter::within(STEPS, || self.refuser(arguments)).map_err(unchecked)?;
        let Some((validator, prices)) = refuser else { return Ok(()) };
        let room = Cell::new(ROOM_FOR_FAULTS);
        let describe = || {
            let found: Vec<_> = validator.iter_errors(prices.of(arguments).with(&room)).collect();
            faults::describe(&found)
        };
        let faults = meter::within(STEPS, describe).ok().flatten();
        let faults =
            faults.as_deref().unwrap_or("they are too large to say where; try a part of them");
        Err(format!("The arguments do not fit the tool's input schema: {faults}."))
    }

    /// What is wrong with the schema, each flaw with its place and with what becomes of it.
    pub fn flaws(&self) -> Vec<String> {
        let find = || {
            let Reading { schema, mut flaws, .. } =
                Reading::of(&self.schema, self.targets(), Dialect::Go);
            if Dialect::Go.compile(&schema).is_none() {
                flaws.insert("# cannot be compiled, so only the case of keys is checked".into());
            }
            Vec::from_iter(flaws)
        };
        meter::within(STEPS, find).unwrap_or_else(|cause| {
            vec![format!("# cannot be read, so calls are refused: {cause}")]
        })
    }

    fn targets(&self) -> &Targets {
        self.targets.get_or_init(|| Targets::of(&self.schema))
    }

    /// The first reading that refuses the arguments, if all of them do.
    fn refuser(&self, arguments: &Value) -> Option<(&Validator<Metered>, Prices)> {
        let mut first = None;
        for (dialect, compiled) in Dialect::ALL.into_iter().zip(self.compiled.as_ref()?) {
            let Compiled { validator, prices, has_patterns } =
                compiled.get_or_init(|| self.compile(dialect));
            if let Some(validator) = validator {
                if validator.is_valid(prices.of(arguments)) {
                    return None;
                }
                first.get_or_insert((validator, *prices));
            }
            if !has_patterns {
                break;
            }
        }
        first
    }

    fn compile(&self, dialect: Dialect) -> Compiled {
        let Reading { schema, has_patterns, .. } =
            Reading::of(&self.schema, self.targets(), dialect);
        Compiled {
            validator: dialect.compile(&schema),
            prices: Prices::under(&schema),
            has_patterns,
        }
    }
}

//! Checking arguments against a tool's `inputSchema`, within a budget of cost.

mod case;
mod faults;
mod metered;

use std::cell::Cell;
use std::sync::OnceLock;

use jsonschema::{PatternOptions, Validator};
use serde_json::Value;

use self::case::Targets;
pub(crate) use self::case::fold;
use self::metered::{Metered, Prices};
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
    /// None if only the case of keys is checked.
    compiled: Option<OnceLock<Result<Compiled, String>>>,
}

#[derive(Debug)]
struct Compiled {
    validator: Validator<Metered>,
    prices: Prices,
}

impl InputSchema {
    /// Unless it is to `validate`, only the case of keys is checked.
    pub fn new(schema: Value, validate: bool) -> Self {
        Self { schema, targets: OnceLock::new(), compiled: validate.then(OnceLock::new) }
    }

    /// Says why the arguments will not do. The message names places in them, never their values.
    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        let targets = self.targets.get_or_init(|| Targets::of(&self.schema));
        let unchecked =
            |cause| format!("The check against the tool's input schema was given up: {cause}.");
        meter::within(STEPS, || case::check(&self.schema, targets, arguments))
            .map_err(unchecked)??;

        let Some(compiled) = &self.compiled else { return Ok(()) };
        let Compiled { validator, prices } = compiled.get_or_init(|| self.compile()).as_ref()?;
        if meter::within(STEPS, || validator.is_valid(prices.of(arguments))).map_err(unchecked)? {
            return Ok(());
        }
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

    fn compile(&self) -> Result<Compiled, String> {
        let options = jsonschema::options_for::<Metered>()
            .offline()
            .should_validate_formats(false)
            .with_pattern_options(PatternOptions::fancy_regex().backtrack_limit(MAX_BACKTRACKS));
        let validator = options.build(&self.schema).map_err(|cause| {
            format!(
                "The tool's input schema cannot be used ({cause}), so no arguments can be checked. An \
                 operator can set `check_arguments = false` for its server."
            )
        })?;
        Ok(Compiled { validator, prices: Prices::under(&self.schema) })
    }
}

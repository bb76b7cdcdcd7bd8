//! Checking arguments against a tool's `inputSchema`, within a budget of cost.

mod case;
mod metered;

use std::sync::OnceLock;

use jsonschema::{PatternOptions, ValidationError, Validator};
use serde_json::Value;

use self::case::Targets;
pub(crate) use self::case::fold;
use self::metered::{Metered, Prices};
use crate::meter;

/// The budget of one check. A step is one look at a value, so these are quicker than a condition's.
const STEPS: usize = 50_000_000;
/// How often a pattern with lookaround or a backreference may go back within one text.
const MAX_BACKTRACKS: usize = 10_000;
/// How many faults the model is told of at once.
const MAX_FAULTS: usize = 5;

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
        let arguments = prices.of(arguments);
        if meter::within(STEPS, || validator.is_valid(arguments)).map_err(unchecked)? {
            return Ok(());
        }
        // The library collects every fault before it gives one, and there may be millions.
        let faults = meter::within(STEPS, || describe(validator.iter_errors(arguments)))
            .or_else(|_| meter::within(STEPS, || describe(validator.validate(arguments).err())))
            .unwrap_or_else(|_| "there are too many faults to name".to_owned());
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

fn describe<'a>(faults: impl IntoIterator<Item = ValidationError<'a>>) -> String {
    let place = |fault: ValidationError<'_>| {
        format!("arguments{}: {}", fault.instance_path(), fault.masked())
    };
    let faults: Vec<_> = faults.into_iter().take(MAX_FAULTS).map(place).collect();
    faults.join("; ")
}

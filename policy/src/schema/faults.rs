//! Telling a model what to mend. The library reports a failed `anyOf` or `oneOf` at its top, with the
//! faults of all its branches inside. This follows the branch that was most likely meant.

use std::cmp::Reverse;

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;

use super::metered::is_sound;

/// How many faults the model is told of at once.
const MAX_FAULTS: usize = 5;
/// The bytes of a place, and of what is said of it. Both can quote a caller's keys.
const MAX_TEXT: usize = 1_000;
/// A branch for another type of value is the last that could have been meant.
const OTHER_TYPE: usize = 1 << 20;

/// One place, with its fault under each branch that is as likely as the others.
struct Finding<'a> {
    fault: &'a ValidationError<'a>,
    alternatives: Vec<&'a ValidationError<'a>>,
    depth: usize,
}

/// None if no fault can be named.
pub(super) fn describe<'a>(faults: &'a [ValidationError<'a>]) -> Option<String> {
    let told: Vec<_> = findings(faults).iter().take(MAX_FAULTS).map(Finding::text).collect();
    (!told.is_empty()).then(|| told.join("; "))
}

fn findings<'a>(faults: &'a [ValidationError<'a>]) -> Vec<Finding<'a>> {
    let mut found = Vec::new();
    for fault in faults {
        let Some(branches) = branches(fault) else {
            if is_sound(fault) {
                found.push(Finding { fault, alternatives: Vec::new(), depth: depth(fault) });
            }
            continue;
        };
        let branches = branches.iter().map(|branch| findings(branch)).collect();
        found.extend(match is_whole(fault) {
            true => likeliest(branches, depth(fault)),
            false => deepest(branches),
        });
    }
    found
}

fn branches<'a>(fault: &'a ValidationError<'a>) -> Option<&'a [Vec<ValidationError<'a>>]> {
    match fault.kind() {
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => Some(context),
        _ => None,
    }
}

/// Whether the search got through all of a fault's branches before it was cut short.
fn is_whole<'a>(fault: &'a ValidationError<'a>) -> bool {
    let mut branches = branches(fault).into_iter().flatten();
    is_sound(fault) && branches.all(|branch| !branch.is_empty() && branch.iter().all(is_whole))
}

/// The findings of the branch whose shape the value at `depth` comes closest to.
fn likeliest(branches: Vec<Vec<Finding<'_>>>, depth: usize) -> Vec<Finding<'_>> {
    let rank = |branch: &Vec<Finding<'_>>| {
        let distance: usize = branch.iter().map(|finding| finding.distance(depth)).sum();
        (distance, Reverse(branch.iter().map(|finding| finding.depth).max()))
    };
    let best = branches.iter().map(rank).min();
    let mut tied = branches.into_iter().filter(|branch| Some(rank(branch)) == best);
    let mut chosen = tied.next().unwrap_or_default();
    for other in tied {
        if let ([kept], [other]) = (chosen.as_mut_slice(), other.as_slice())
            && kept.fault.instance_path() == other.fault.instance_path()
        {
            kept.alternatives.push(other.fault);
            kept.alternatives.extend(&other.alternatives);
        }
    }
    chosen
}

/// Branches that were cut short cannot be compared. But each leads down to the same fault.
fn deepest(branches: Vec<Vec<Finding<'_>>>) -> Vec<Finding<'_>> {
    let reach = |branch: &Vec<Finding<'_>>| branch.iter().map(|finding| finding.depth).max();
    let mut chosen = branches.into_iter().min_by_key(|it| Reverse(reach(it))).unwrap_or_default();
    let depth = reach(&chosen);
    chosen.retain(|finding| Some(finding.depth) == depth);
    chosen
}

fn depth(fault: &ValidationError<'_>) -> usize {
    memchr::memchr_iter(b'/', fault.instance_path().as_bytes()).count()
}

impl Finding<'_> {
    /// How much it speaks against the branch that was tried on a value at `depth`.
    fn distance(&self, depth: usize) -> usize {
        match (self.depth.saturating_sub(depth), self.fault.kind()) {
            (0, Kind::Type { .. }) => OTHER_TYPE,
            (0, Kind::AdditionalProperties { unexpected }) => unexpected.len(),
            // A member with a fixed value is how most schemas tell their branches apart.
            (0, _) | (1, Kind::Constant { .. } | Kind::Enum { .. }) => 1,
            _ => 0,
        }
    }

    fn text(&self) -> String {
        let mut causes = vec![cause(self.fault)];
        for other in self.alternatives.iter().take(MAX_FAULTS).map(|fault| cause(fault)) {
            if !causes.contains(&other) {
                causes.push(other);
            }
        }
        let place = shorten(self.fault.instance_path().as_str());
        format!("arguments{place}: {}", shorten(&causes.join(", or ")))
    }
}

fn cause(fault: &ValidationError<'_>) -> String {
    match fault.kind() {
        // The library would count the items of a value that the fault does not hold.
        Kind::AdditionalItems { limit } => format!("value has more than {limit} items"),
        _ => fault.masked().to_string(),
    }
}

fn shorten(text: &str) -> String {
    if text.len() <= MAX_TEXT {
        return text.to_owned();
    }
    let start = text.get(..text.floor_char_boundary(MAX_TEXT)).unwrap_or_default();
    // Half a token would get past the detectors.
    let whole_words = start.trim_end_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
    format!("{whole_words}…")
}

//! Commands, statements and paths as CEL values.

use std::sync::OnceLock;

use cel::common::types::{CelBool, CelList, CelString};
use serde_json::Value;

use super::cost;
use super::partial::{self, Known, record};
use crate::bash::{self, Arg, Command};
use crate::facts::{BUILTIN, Target};
use crate::meter::{self, Cost};
use crate::paths::{self, Access, Path, Unresolved};
use crate::place::Place;
use crate::sql::{self, Statement};

/// What has been parsed of one call. None of it outlasts the call.
#[derive(Default)]
pub(super) struct Parsed {
    paths: OnceLock<(Result<Known, Unresolved>, Cost)>,
}

impl Parsed {
    pub(super) fn paths(&self, tool: Target<'_>, args: &Value, place: Option<&Place>) -> &Known {
        let resolve = || {
            let nowhere = Place::default();
            let mut place = place.unwrap_or(&nowhere);
            let name = if tool.server == BUILTIN { tool.name } else { "" };
            Ok(list(paths::of_call(name, args, place, &mut place)?.iter().map(path)))
        };
        if let Some((_, cost)) = self.paths.get() {
            cost.pay();
        }
        let (paths, _) = self.paths.get_or_init(|| Cost::of(resolve));
        // A name has no way to fail but to be missing, which would not say why.
        paths.as_ref().unwrap_or_else(|unresolved| meter::fail(format!("paths: {unresolved}")))
    }
}

impl Drop for Parsed {
    fn drop(&mut self) {
        bash::forget();
        sql::forget();
    }
}

pub(super) fn shell(text: &str) -> Result<Known, bash::Unreadable> {
    Ok(list(bash::commands(text)?.iter().map(command)))
}

pub(super) fn sql(text: &str) -> Result<Known, sql::Unreadable> {
    Ok(list(sql::statements(text)?.iter().map(statement)))
}

fn command(command: &Command) -> Known {
    let placed = command.args.iter().take_while(|arg| arg.is_one_word());
    let is_open = !command.args.iter().all(Arg::is_one_word);
    let env = command.env.iter().map(|(name, value)| {
        record(vec![("name", Some(text(name))), ("value", value.text().map(text))])
    });
    let redirects = command.redirects.iter().map(|redirect| {
        let target = redirect.target.text().map(text);
        record(vec![("operator", Some(text(redirect.operator))), ("target", target)])
    });
    record(vec![
        ("program", Some(text(command.program()))),
        ("path", Some(text(&command.path))),
        ("args", Some(partial::list(placed.map(|arg| arg.text().map(text)).collect(), is_open))),
        ("line", command.line().as_deref().map(text)),
        ("env", Some(list(env))),
        ("redirects", Some(list(redirects))),
        ("variables", Some(list(command.variables.iter().map(|name| text(name))))),
        ("wraps", Some(truth(command.wraps))),
    ])
}

fn statement(statement: &Statement) -> Known {
    record(vec![
        ("kind", Some(text(&statement.kind))),
        ("tables", Some(list(statement.tables.iter().map(|name| text(name))))),
        ("read_only", Some(truth(statement.is_read_only()))),
    ])
}

fn path(path: &Path) -> Known {
    record(vec![
        ("path", Some(text(&path.absolute))),
        ("inside", Some(truth(path.relative.is_some()))),
        ("relative", Some(text(path.relative.as_ref().unwrap_or(&path.absolute)))),
        ("writes", Some(truth(path.access == Access::Write))),
    ])
}

/// Each item is paid for before the next is made.
fn list(items: impl IntoIterator<Item = Known>) -> Known {
    let items = items.into_iter().inspect(|item| cost::copy(item.as_ref()));
    Box::new(CelList::from(items.collect::<Vec<_>>()))
}

fn text(text: &str) -> Known {
    Box::new(CelString::from(text.to_owned()))
}

fn truth(truth: bool) -> Known {
    Box::new(CelBool::from(truth))
}

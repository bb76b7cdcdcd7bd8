//! Commands and their arguments, from clap's definitions.

use clap::{Arg, Command};

use super::table;

/// A section for each command of the group that `name` runs.
pub(super) fn under(name: &str, group: &Command) -> String {
    let mut commands: Vec<_> = group.get_subcommands().collect();
    commands.sort_by_key(|command| command.get_name());
    let mut text = String::new();
    for command in commands {
        let name = format!("{name} {command}");
        let level = "#".repeat(name.split(' ').count());
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        text += &format!("\n{level} {}\n\n", name.trim_start_matches("lockgate "));
        for paragraph in about.split("\n\n") {
            text += &format!("{}.\n\n", paragraph.trim_end_matches('.'));
        }

        let usage = command.clone().bin_name(&name).render_usage().to_string();
        text += &format!("```text\n{}\n```\n", usage.trim_start_matches("Usage: "));
        // The page gives the global flags once, above this part.
        let arguments = command.get_arguments().filter(|argument| !argument.is_global_set());
        let rows = arguments.map(|argument| [spellings(argument), meaning(argument)]);
        text += &table(["Argument", "Meaning"], rows.collect());
        text += &under(&name, command);
    }
    text
}

fn spellings(argument: &Arg) -> String {
    let value = &argument.get_value_names().unwrap()[0];
    let mut spellings = vec![match argument.get_long() {
        None => format!("`{value}`"),
        Some(long) if argument.get_action().takes_values() => format!("`--{long} {value}`"),
        Some(long) => format!("`--{long}`"),
    }];
    spellings.extend(argument.get_short().map(|short| format!("`-{short}`")));
    let aliases = argument.get_visible_aliases().unwrap_or_default();
    spellings.extend(aliases.iter().map(|alias| format!("`--{alias}`")));
    spellings.join(", ")
}

fn meaning(argument: &Arg) -> String {
    let mut text = argument.get_help().unwrap().to_string();
    let values = argument.get_possible_values();
    if argument.get_action().takes_values() && !values.is_empty() {
        let values: Vec<_> = values.iter().map(|value| value.get_name()).collect();
        text += &format!(" [one of: {}]", values.join(", "));
    }
    for default in argument.get_default_values() {
        text += &format!(" [default: {}]", default.display());
    }
    text
}

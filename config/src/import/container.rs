//! `docker run -e NAME` hands a container the variable of its own environment. A client's processes
//! inherit one, and the gateway's get only what the config names.

use std::path::Path;

use crate::expand::is_variable;

const ENGINES: [&str; 4] = ["docker", "docker-compose", "nerdctl", "podman"];

/// The variables that a command line passes on by name alone, also from within `sh -c`.
pub(super) fn passed_variables(words: &[String]) -> Vec<&str> {
    let words = words.iter().flat_map(|word| word.split_whitespace());
    let mut words = words.skip_while(|word| !is_engine(word));
    let mut names = Vec::new();
    while let Some(word) = words.next() {
        let name = match word {
            "--env" | "-e" | "-ie" | "-ite" => words.next(),
            _ => ["--env=", "-e=", "-e"].iter().find_map(|option| word.strip_prefix(option)),
        };
        names.extend(name.map(|name| name.trim_matches(['"', '\''])));
    }
    // The gateway's own secrets are not a client's to give.
    names.retain(|name| is_variable(name) && !name.starts_with("LOCKGATE_"));
    names
}

fn is_engine(word: &str) -> bool {
    ENGINES.iter().any(|engine| Path::new(word).file_stem().is_some_and(|stem| stem == *engine))
}

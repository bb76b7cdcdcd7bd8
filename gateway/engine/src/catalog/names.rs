//! The names of tools and prompts on the route of all servers. Each depends on nothing but its own
//! server and name, so adding a server or a tool renames nothing.

use lockgate_audit::Digest;

pub(super) const SEPARATOR: &str = "__";
/// Models take 64 characters, and clients put as much as `mcp__lockgate__` in front.
const MAX_NAME: usize = 48;
/// What a server's name may take of a name that has to be shortened.
const MAX_SERVER: usize = 25;
const HASH: usize = 8;

/// `SERVER__NAME`, or a stable stand-in where some client would cut, mangle or drop that.
pub(super) fn merged(server: &str, name: &str) -> String {
    let whole = [server, SEPARATOR, name].concat();
    if whole.len() <= MAX_NAME && name.chars().all(is_safe) {
        return whole;
    }
    let server = prefix(server);
    let room = MAX_NAME - server.len() - SEPARATOR.len();
    [&server, SEPARATOR, &shortened(name, room)].concat()
}

/// What stands for a server in a name that has to be shortened.
pub(super) fn prefix(server: &str) -> String {
    if server.len() <= MAX_SERVER {
        return server.into();
    }
    // An underscore before the one that `shortened` adds would look like the separator.
    shortened(server, MAX_SERVER).replace(SEPARATOR, "-_")
}

fn shortened(name: &str, room: usize) -> String {
    let safe = name.chars().map(|letter| if is_safe(letter) { letter } else { '_' });
    let hash = Digest::of(name.as_bytes()).to_string();
    safe.take(room - HASH - 1).chain(['_']).chain(hash.chars().take(HASH)).collect()
}

fn is_safe(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_' || letter == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_merged_name_is_short_safe_distinct_and_splits_at_its_server() {
        let servers = ["a", &"s".repeat(25), "sixteen_letters_and_then_some_more", &"t".repeat(64)];
        let names = ["find", "a.b", "a/b", "a_b", "_x", "é", &"n".repeat(35), &"n".repeat(137)];
        let mut seen = std::collections::HashSet::new();
        for server in servers {
            for name in names {
                let merged = merged(server, name);
                let first = merged.split_once(SEPARATOR).unwrap().0;
                assert!(first == server || first == prefix(server), "{merged}");
                assert!(merged.len() <= MAX_NAME && merged.chars().all(is_safe), "{merged}");
                assert!(seen.insert(merged));
            }
        }
        assert!(seen.contains("a__find"));
    }
}

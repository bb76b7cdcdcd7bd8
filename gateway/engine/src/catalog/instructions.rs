//! Servers' instructions as one text, of which a client may keep only the beginning.

use lockgate_wire::ListKind;

use super::lists::Listings;
use crate::own_tools::INSTRUCTIONS;
use crate::{Caller, Engine};

/// Claude Code keeps about 4,096 characters. They are counted as JavaScript does.
const KEPT: usize = 4000;
const CUT: &str = " […]";

/// One server's instructions.
struct Section<'a> {
    server: &'a str,
    text: &'a str,
}

impl Engine {
    /// A set's own instructions, else the whole of every server's, under headings.
    pub(crate) async fn whole_instructions(&self, caller: &Caller) -> String {
        if let Some(own) = caller.route.set().and_then(|set| set.instructions.clone()) {
            return own;
        }
        let greetings = self.listings(caller, None).await.unwrap_or_default();
        whole(&sections(&greetings))
    }

    /// Whether the caller's list needs the tool that gives them.
    pub(super) async fn are_instructions_cut(&self, caller: &Caller, kind: ListKind) -> bool {
        let has_its_own = caller.route.set().is_some_and(|set| set.instructions.is_some());
        if kind != ListKind::Tools || !caller.route.is_merged() || has_its_own {
            return false;
        }
        let mut greetings = Vec::new();
        for server in self.catalog().on(&caller.route) {
            if !self.is_closed_to(caller, server) {
                greetings
                    .push((server.clone(), server.known(None, &server.asker_of(caller)).await));
            }
        }
        length(&whole(&sections(&greetings))) > KEPT
    }
}

/// Where all do not fit in what is kept, each server has an equal share of that, and those that
/// had to be cut follow in full.
pub(super) fn merged(greetings: &Listings) -> String {
    let sections = sections(greetings);
    let all = whole(&sections);
    if length(&all) <= KEPT {
        return all;
    }
    let mut merged = format!("Instructions that end in{CUT} are given whole by `{INSTRUCTIONS}`.");
    let frames: usize = sections.iter().map(|it| length(&format!("\n\n{}", it.with(CUT)))).sum();
    let share = share(&sections, KEPT.saturating_sub(length(&merged) + frames));
    let mut rest = String::new();
    for section in &sections {
        if length(section.text) <= share {
            merged.push_str(&format!("\n\n{}", section.with(section.text)));
        } else {
            merged.push_str(&format!("\n\n{}{CUT}", section.with(beginning(section.text, share))));
            rest.push_str(&format!("\n\n# {}, in full\n\n{}", section.server, section.text));
        }
    }
    merged + rest.as_str()
}

impl Section<'_> {
    fn with(&self, text: &str) -> String {
        format!("# {0} (tools and prompts named {0}__…)\n\n{text}", self.server)
    }
}

fn sections(greetings: &Listings) -> Vec<Section<'_>> {
    let sections = greetings.iter().filter_map(|(server, greeting)| {
        Some(Section { server: server.name(), text: greeting.as_ref()?.instructions.as_ref()? })
    });
    sections.collect()
}

fn whole(sections: &[Section<'_>]) -> String {
    sections.iter().map(|it| it.with(it.text)).collect::<Vec<_>>().join("\n\n")
}

/// The most that one text may take of `room`, when the short ones leave theirs to the others.
fn share(sections: &[Section<'_>], mut room: usize) -> usize {
    let mut lengths: Vec<_> = sections.iter().map(|it| length(it.text)).collect();
    lengths.sort_unstable();
    for (served, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - served);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

fn beginning(text: &str, room: usize) -> &str {
    let mut taken = 0;
    let end = text.char_indices().find(|(_, letter)| {
        taken += letter.len_utf16();
        taken > room
    });
    end.map_or(text, |(at, _)| &text[..at])
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

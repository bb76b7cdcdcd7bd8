//! The inbox in a terminal.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use lockgate_admin::Problem;
use lockgate_admin::api::approvals::{Approval, Approve, Decide, Reject, Seen, Verdict};
use lockgate_wire::{Json, Object};

use super::{card, group};
use crate::admin::Admin;
use crate::terminal::{self, Keyboard, Line, bold, count, dim, plain, say, warning};

const POLL: Duration = Duration::from_millis(500);

pub(super) async fn run(admin: &Admin, json: bool) -> Result<()> {
    // A wrong key or address is an error at once. Later, the gateway may just be restarting.
    admin.held().await?;
    let mut inbox = Inbox { admin, seen: HashSet::new(), apart: HashSet::new() };
    if let Some(keyboard) = Keyboard::open().filter(|_| !json) {
        return inbox.review_all(&keyboard).await;
    }
    while !terminal::is_closed() {
        for call in inbox.arrivals().await? {
            let call = inbox.whole(call).await;
            inbox.note_seen(&call);
            if json {
                terminal::json_line(&call)?;
            } else {
                card::show(&call);
                say("");
            }
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

struct Inbox<'a> {
    admin: &'a Admin,
    /// By id and version, so that a call comes up again when somebody edits it.
    seen: HashSet<(String, u64)>,
    /// The calls that the person has taken out of their groups.
    apart: HashSet<String>,
}

enum Choice {
    Approve(Approve),
    Reject(Reject),
    Skip,
}

impl Inbox<'_> {
    async fn review_all(&mut self, keyboard: &Keyboard) -> Result<()> {
        let mut is_idle = false;
        loop {
            let mut arrivals = self.arrivals().await?;
            arrivals.retain(|call| call.awaits_you);
            let Some(call) = arrivals.first() else {
                if !std::mem::replace(&mut is_idle, true) {
                    say(dim("Nothing waits for you. Watching; Ctrl-C quits."));
                }
                tokio::time::sleep(POLL).await;
                continue;
            };
            is_idle = false;
            say(dim(format!("{} {} waiting", "─".repeat(48), count(arrivals.len(), "call"))));
            let together = arrivals.iter().filter(|call| !self.apart.contains(&call.id));
            if let Some(calls) = group::among(together.cloned().collect()).first() {
                if self.review_group(keyboard, calls).await.is_none() {
                    return Ok(());
                }
                say("");
                continue;
            }
            let call = &self.whole(call.clone()).await;
            card::show(call);
            keyboard.discard_typeahead();
            let Some(choice) = choose(keyboard, call).await else { return Ok(()) };
            self.carry_out(call, choice).await;
            say("");
        }
    }

    /// None if the person wants to leave.
    async fn review_group(&mut self, keyboard: &Keyboard, calls: &[Approval]) -> Option<()> {
        group::show(calls);
        keyboard.discard_typeahead();
        let all = format!(" all {}", calls.len());
        let (approve, reject) = (format!("pprove{all}"), format!("eject{all}"));
        let some = [("l", "eave some out"), ("o", "ne by one"), ("s", "kip"), ("q", "uit")];
        let menu = menu([("a", &*approve), ("r", &*reject)].into_iter().chain(some));
        say("");
        let (verdict, reason) = loop {
            match keyboard.ask(menu.clone()).await?.to_lowercase().as_str() {
                "a" | "approve" => break (Verdict::Approve, None),
                "r" | "reject" => break (Verdict::Reject, reason(keyboard).await?),
                "l" | "leave" => {
                    let numbers = keyboard.ask("Which, as 3 17? They come up alone. >").await?;
                    match numbered(calls, &numbers) {
                        Some(ids) => self.apart.extend(ids),
                        None => {
                            say(format!("Give numbers from 1 to {}.", calls.len()));
                            continue;
                        }
                    }
                }
                "o" | "one" => self.apart.extend(calls.iter().map(|call| call.id.clone())),
                "s" | "skip" => calls.iter().for_each(|call| self.note_seen(call)),
                "q" | "quit" => return None,
                _ => continue,
            }
            return Some(());
        };
        let seen = calls.iter().map(|it| Seen { id: it.id.clone(), version: Some(it.version) });
        match self.admin.decide(Decide { verdict, reason, calls: seen.collect() }).await {
            Ok(decided) => group::outcome(verdict, &decided),
            Err(error) => terminal::error(&error),
        }
        Some(())
    }

    /// A call whose vote is refused stays unseen, so that it comes up again as it now is.
    async fn carry_out(&mut self, call: &Approval, choice: Choice) {
        let version = Some(call.version);
        let voted = match choice {
            Choice::Skip => return self.note_seen(call),
            Choice::Approve(it) => self.admin.approve(&call.id, &Approve { version, ..it }).await,
            Choice::Reject(it) => self.admin.reject(&call.id, &Reject { version, ..it }).await,
        };
        match voted {
            Ok(call) => card::outcome(&call),
            Err(error) => terminal::error(&error),
        }
    }

    /// A list leaves out where a call comes from.
    async fn whole(&self, listed: Approval) -> Approval {
        self.admin.approval(&listed.id).await.unwrap_or_else(|error| {
            warning(format!("cannot tell where this call comes from: {error:#}"));
            listed
        })
    }

    fn note_seen(&mut self, call: &Approval) {
        self.seen.insert((call.id.clone(), call.version));
    }

    /// The held calls that have not been seen, the oldest first. It waits out a gateway's absence.
    async fn arrivals(&mut self) -> Result<Vec<Approval>> {
        let mut has_warned = false;
        let mut calls = loop {
            match self.admin.held().await {
                Ok(calls) => break calls,
                Err(error) if error.downcast_ref().is_some_and(|it: &Problem| it.status < 500) => {
                    return Err(error);
                }
                Err(_) if has_warned => tokio::time::sleep(POLL).await,
                Err(_) => {
                    warning("the gateway does not answer; trying until it does");
                    has_warned = true;
                }
            }
        };
        let ids: HashSet<_> = calls.iter().map(|call| &call.id).collect();
        self.seen.retain(|(id, _)| ids.contains(id));
        self.apart.retain(|id| ids.contains(id));
        calls.retain(|call| !self.seen.contains(&(call.id.clone(), call.version)));
        Ok(calls)
    }
}

/// What the person wants done with the call; none if they want to leave.
async fn choose(keyboard: &Keyboard, call: &Approval) -> Option<Choice> {
    let (edits, grants) = (call.editable, !call.grants.is_empty());
    let mut offered = vec![("a", "pprove"), ("r", "eject")];
    offered.extend(edits.then_some(("e", "dit")));
    offered.extend(grants.then_some(("g", "rant")));
    offered.extend([("s", "kip"), ("q", "uit")]);
    let menu = menu(offered);
    say("");
    loop {
        let approval = match keyboard.ask(menu.clone()).await?.to_lowercase().as_str() {
            "a" | "approve" => Some(Approve::default()),
            "e" | "edit" if edits => edit(keyboard, call).await,
            "g" | "grant" if grants => grant(keyboard, call).await,
            "r" | "reject" => {
                let reason = reason(keyboard).await?;
                return Some(Choice::Reject(Reject { reason, version: None }));
            }
            "s" | "skip" => return Some(Choice::Skip),
            "q" | "quit" => return None,
            _ => None,
        };
        if let Some(approval) = approval {
            return Some(Choice::Approve(approval));
        }
    }
}

/// A prompt that offers each choice as its key and the rest of its name.
fn menu<'a>(choices: impl IntoIterator<Item = (&'a str, &'a str)>) -> Line {
    let add = |line: Line, (key, rest): (&str, &str)| line + bold(format!("[{key}]")) + rest + "  ";
    choices.into_iter().fold(Line::default(), add) + ">"
}

/// The reason for a rejection, which may be none. The outer none is the end of the input.
async fn reason(keyboard: &Keyboard) -> Option<Option<String>> {
    let reason = keyboard.ask("Why? The model is told. (optional) >").await?;
    Some(Some(reason).filter(|reason| !reason.is_empty()))
}

/// The ids of the calls with these numbers, unless one is no call's.
fn numbered(calls: &[Approval], numbers: &str) -> Option<Vec<String>> {
    let id =
        |number: &str| Some(calls.get(number.parse::<usize>().ok()?.checked_sub(1)?)?.id.clone());
    numbers.split([' ', ',']).filter(|number| !number.is_empty()).map(id).collect()
}

async fn edit(keyboard: &Keyboard, call: &Approval) -> Option<Approve> {
    let mut arguments = call.arguments.as_ref()?.as_object()?;
    say(dim(
        r#"Set one argument a line, as cents=500 or to="ops"; NAME= removes it. End with an empty line."#,
    ));
    while let Some(line) = Some(keyboard.ask("edit >").await?).filter(|line| !line.is_empty()) {
        if let Err(advice) = assign(&mut arguments, &line) {
            say(advice);
        }
    }
    let arguments = arguments.to_json();
    terminal::value("arguments, as edited", &arguments);
    let answer = keyboard.ask(plain("Approve it with these? [y/N] >")).await?;
    let vote = Approve { arguments: Some(arguments), ..Approve::default() };
    matches!(answer.to_lowercase().as_str(), "y" | "yes").then_some(vote)
}

fn assign(arguments: &mut Object, line: &str) -> Result<(), &'static str> {
    let (name, value) = line.split_once('=').ok_or("Write NAME=VALUE.")?;
    if value.trim().is_empty() {
        return arguments.remove(name.trim()).map(drop).ok_or("There is no such argument.");
    }
    let value =
        Json::parse(value.to_owned()).map_err(|_| "That is not JSON; text needs quotes.")?;
    arguments.set(name.trim(), value);
    Ok(())
}

async fn grant(keyboard: &Keyboard, call: &Approval) -> Option<Approve> {
    let offered: Vec<_> = call.grants.iter().map(ToString::to_string).collect();
    let question = format!("Approve, and allow this tool for how long? [{}] >", offered.join("/"));
    let grant = keyboard.ask(question).await?.parse().ok().filter(|it| call.grants.contains(it))?;
    Some(Approve { grant: Some(grant), ..Approve::default() })
}

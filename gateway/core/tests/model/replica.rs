//! One gateway's writer, and all that the gateway loses when it dies.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_core::command::{
    Admission, Arrive, Ballot, Blocked, Claim, Collect, Crossing, Decides, End, Fork, Release,
    Report,
};
use lockgate_core::{
    Call, CallId, Clearance, Command, Door, Entry, Halt, Permit, Rules, State, Stopped,
};

use crate::ahead::Ahead;
use crate::disk::Disk;

/// A fault in the store, which the check must find.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Fault {
    AnswersBeforeTheFlush,
    /// It does not notice that the other replica has written.
    TrustsItsCache,
    LosesCalls,
    LosesKeys,
    LosesStops,
    LosesLabels,
    LosesCharges,
    IgnoresRevocations,
    IgnoresDisabling,
    AppenderIsDeaf,
}

/// A call as its agent has made it.
#[derive(Debug, Clone)]
pub(crate) struct Request {
    pub(crate) agent: &'static str,
    pub(crate) run: &'static str,
    pub(crate) tool: &'static str,
    pub(crate) arguments: String,
    pub(crate) key: Option<&'static str>,
}

/// A command that has been made, and is on its way to the writer.
pub(crate) enum Pending {
    Arrive(Box<Arrive>, Request),
    /// With the arguments of its edit, if it has one.
    Vote(Box<Ballot>, Option<String>),
    Claim(Claim),
    Release(Release),
    End(Box<End>),
    /// With the principal that makes it.
    Report(Box<Report>, &'static str),
    Collect(Collect),
    Fork(Fork),
    Cross(CallId, Box<Crossing<String>>),
    /// One whose output is of no interest.
    Other(Box<Stepper>),
}

type Stepper = dyn Fn(&mut State, Timestamp) -> Result<Vec<Entry>, Halt>;

pub(crate) enum Output {
    Permit(Permit),
    Stored(CallId),
    KeyRefused,
    Collected(Result<Clearance, Stopped>),
    Crossed(Result<String, Blocked>),
    Nothing,
}

/// A step that was taken, or sent back.
pub(crate) struct Taken {
    pub(crate) command: Pending,
    pub(crate) outcome: Result<(Output, Vec<Entry>), Halt>,
}

pub(crate) struct Replica {
    pub(crate) name: Arc<str>,
    pub(crate) rules: Arc<Rules>,
    pub(crate) queue: Vec<Pending>,
    /// The calls that it has out at their server.
    pub(crate) running: Vec<(Call, Door)>,
    /// With the version of the disk that it is true of.
    cache: Option<(u64, State)>,
    ahead: Ahead,
}

impl Pending {
    pub(crate) fn other(command: impl Command) -> Self {
        Self::Other(Box::new(move |state, now| take(state, &command, now).map(|taken| taken.1)))
    }

    /// The facts of a command that may come back.
    pub(crate) fn facts(
        &mut self,
    ) -> (Option<&mut lockgate_core::Evaluated>, &mut lockgate_core::People) {
        match self {
            Self::Arrive(arrive, _) => arrive.facts(),
            Self::Vote(ballot, _) => ballot.facts(),
            Self::Claim(claim) => claim.facts(),
            Self::Release(release) => release.facts(),
            _ => panic!("a command that decides nothing has come back"),
        }
    }

    fn step(&self, state: &mut State, now: Timestamp) -> Result<(Output, Vec<Entry>), Halt> {
        fn map<T>(taken: (T, Vec<Entry>), map: impl FnOnce(T) -> Output) -> (Output, Vec<Entry>) {
            (map(taken.0), taken.1)
        }
        Ok(match self {
            Self::Arrive(arrive, _) => map(take(state, &**arrive, now)?, |it| match it {
                Admission::Started(permit) => Output::Permit(permit),
                Admission::Stored(call) => Output::Stored(call),
                Admission::Refused(_) => Output::KeyRefused,
            }),
            Self::Vote(ballot, _) => map(take(state, &**ballot, now)?, |_| Output::Nothing),
            Self::Claim(claim) => map(take(state, claim, now)?, |it| {
                it.and_then(Result::ok).map_or(Output::Nothing, Output::Permit)
            }),
            Self::Release(release) => map(take(state, release, now)?, |_| Output::Nothing),
            Self::End(end) => map(take(state, &**end, now)?, |()| Output::Nothing),
            Self::Report(report, _) => map(take(state, &**report, now)?, |_| Output::Nothing),
            Self::Collect(collect) => map(take(state, collect, now)?, Output::Collected),
            Self::Fork(fork) => map(take(state, fork, now)?, |()| Output::Nothing),
            Self::Cross(_, crossing) => map(take(state, &**crossing, now)?, Output::Crossed),
            Self::Other(step) => (Output::Nothing, step(state, now)?),
        })
    }
}

#[expect(clippy::disallowed_methods, reason = "this stands for the store")]
fn take<C: Command>(
    state: &mut State,
    command: &C,
    now: Timestamp,
) -> Result<(C::Output, Vec<Entry>), Halt> {
    let (output, effects) = lockgate_core::step(state, command, now)?;
    Ok((output, state.apply(effects)))
}

impl Replica {
    pub(crate) fn new(name: String, rules: Arc<Rules>) -> Self {
        let (queue, running, ahead) = Default::default();
        Self { name: name.into(), rules, queue, running, cache: None, ahead }
    }

    /// Takes the steps of a batch in one transaction, and returns the disk as its commit leaves it.
    pub(crate) fn write(
        &mut self,
        before: &Disk,
        batch: Vec<Pending>,
        now: Timestamp,
        fault: Option<Fault>,
    ) -> (Disk, Vec<Taken>) {
        if matches!(fault, None | Some(Fault::AppenderIsDeaf)) {
            self.ahead.listen(before, fault.is_some());
            for command in &batch {
                if let Pending::Arrive(arrive, _) = command {
                    self.ahead.check(before, &self.rules, arrive, now);
                }
            }
        }
        let mut disk = before.clone();
        match fault {
            Some(Fault::IgnoresRevocations) => disk.key_ends.clear(),
            Some(Fault::IgnoresDisabling) => disk.disabled.clear(),
            _ => {}
        }
        let is_true = |version| version == disk.version || fault == Some(Fault::TrustsItsCache);
        let mut state = match self.cache.take() {
            Some((version, state)) if is_true(version) => state,
            _ => State::new(self.name.clone(), disk.log_size, disk.stops.clone()),
        };
        state.log_size = disk.log_size;
        state.settings = self.rules.settings();

        let mut taken = Vec::new();
        for command in batch {
            let mut outcome = command.step(&mut state, now);
            while let Err(Halt::NotLoaded) = outcome {
                disk.save(&mut state);
                disk.load(&mut state);
                outcome = command.step(&mut state, now);
            }
            taken.push(Taken { command, outcome });
        }
        disk.save(&mut state);
        disk.version += 1;
        disk.key_ends.clone_from(&before.key_ends);
        disk.disabled.clone_from(&before.disabled);
        match fault {
            Some(Fault::LosesCalls) => disk.calls.clone_from(&before.calls),
            Some(Fault::LosesKeys) => disk.bindings.clear(),
            Some(Fault::LosesStops) => disk.stops = Default::default(),
            Some(Fault::LosesLabels) => disk.labels.clear(),
            Some(Fault::LosesCharges) => disk.charges.clear(),
            _ => {}
        }
        self.cache = Some((disk.version, state.into_next_batch()));
        (disk, taken)
    }
}

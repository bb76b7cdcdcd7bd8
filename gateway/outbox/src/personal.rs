//! Telling people one by one.

use std::collections::HashSet;

use lockgate_policy::{Approver, Subject};
use lockgate_store::Reader;
use tokio::sync::watch;

use crate::burst::Telling;
use crate::directory::{Directory, People};
use crate::notice::{Channel, Hidden, Notice};
use crate::retry::Failure;

/// A way to reach one person.
pub(crate) trait Messenger: Send + Sync + 'static {
    /// Whether it has an address for this credential.
    fn can_reach(&self, person: &Subject) -> bool;

    /// A passing failure is one that anybody's message would meet.
    fn send(
        &mut self,
        person: &Subject,
        news: News<'_>,
    ) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Brings earlier messages about a call up to date, where that can be done.
    fn settle(&mut self, _: &Notice) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }
}

/// What a person is told.
#[derive(Clone, Copy)]
pub(crate) enum News<'a> {
    /// They can decide this call.
    Call(&'a Notice),
    /// They can, and stand in for the person of this name.
    ForDeputy(&'a Notice, &'a str),
    /// They are an admin, and nobody who can decide this call can be told.
    Stranded(&'a Notice),
    Hidden(&'a Hidden),
}

/// Sends each notice to the people whom it concerns.
pub(crate) struct Personal<M> {
    messenger: M,
    directory: watch::Receiver<Directory>,
    reader: Reader,
    /// The latest notice, and the persons who have had it. Another attempt leaves them out.
    told: (String, HashSet<String>),
}

impl<'a> News<'a> {
    pub(crate) fn id(self) -> &'a str {
        match self {
            Self::Call(notice) | Self::ForDeputy(notice, _) | Self::Stranded(notice) => &notice.id,
            Self::Hidden(hidden) => &hidden.id,
        }
    }

    /// The call that they are asked to decide.
    pub(crate) fn to_decide(self) -> Option<&'a Notice> {
        match self {
            Self::Call(notice) | Self::ForDeputy(notice, _) => Some(notice),
            Self::Stranded(_) | Self::Hidden(_) => None,
        }
    }
}

impl<M: Messenger> Personal<M> {
    pub(crate) fn new(messenger: M, directory: watch::Receiver<Directory>, reader: Reader) -> Self {
        Self { messenger, directory, reader, told: Default::default() }
    }

    /// Tells the deputies of those of `wanted` who are away, and then those who have none. A deputy
    /// counts only if they are among the `deciders`, and are not the person behind the call.
    async fn ask(
        &mut self,
        directory: &Directory,
        mut wanted: People,
        deciders: &People,
        notice: &Notice,
    ) -> Result<(), Failure> {
        let caller = notice.caller.as_ref().map(|caller| caller.person());
        let mut absent = Vec::new();
        for absence in self.reader.absences().await? {
            if let Some(away) = directory.person(&absence.principal).await?
                && wanted.iter().any(|it| it.person() == away.person())
                && let Some(deputy) = deciders.iter().find(|it| it.id == absence.deputy)
                && Some(deputy.person()) != caller
            {
                let name = away.user.as_deref().unwrap_or(&away.id);
                self.send_to_each(vec![deputy.clone()], News::ForDeputy(notice, name)).await?;
                absent.push(away.person());
            }
        }
        wanted.retain(|person| !absent.contains(&person.person()));
        self.send_to_each(wanted, News::Call(notice)).await
    }

    async fn send_to_each(&mut self, people: People, news: News<'_>) -> Result<(), Failure> {
        if self.told.0 != news.id() {
            self.told = (news.id().to_owned(), HashSet::new());
        }
        for person in people {
            if self.told.1.contains(&person.person()) || !self.messenger.can_reach(&person) {
                continue;
            }
            match self.messenger.send(&person, news).await {
                Ok(()) => {}
                Err(failure @ Failure::Passing { .. }) => return Err(failure),
                Err(failure) => {
                    tracing::error!(%failure, person = &*person.id, "a notice was refused")
                }
            }
            self.told.1.insert(person.person());
        }
        Ok(())
    }
}

impl<M: Messenger> Channel for Personal<M> {
    async fn tell(&mut self, notice: &Notice) -> Result<(), Failure> {
        if notice.question.is_none() {
            return self.messenger.settle(notice).await;
        }
        let (Some(hold), Some(caller)) = (&notice.hold, &notice.caller) else { return Ok(()) };
        // The harness's own prompt needs no notice.
        let is_for_prompt =
            hold.missing().all(|(ask, _)| ask.present_approvers().eq([&Approver::Client]));
        if notice.telling == Telling::Covered || is_for_prompt {
            return Ok(());
        }
        let directory = self.directory.borrow().clone();
        let mut deciders = directory.deciders(hold, caller).await?;
        deciders.retain(|person| self.messenger.can_reach(person));
        if deciders.is_empty() {
            tracing::warn!(
                notice.call,
                "nobody who can decide a call has an address; telling admins"
            );
            return self.send_to_each(directory.admins().await?, News::Stranded(notice)).await;
        }
        let mut wanted = deciders.clone();
        if let Some(handed) = &notice.handed {
            let taker = directory.person(&handed.to).await?.map(|it| it.person());
            wanted.retain(|person| Some(person.person()) == taker);
        }
        self.ask(&directory, wanted, &deciders, notice).await
    }

    async fn warn(&mut self, hidden: &Hidden) -> Result<(), Failure> {
        let directory = self.directory.borrow().clone();
        self.send_to_each(directory.admins().await?, News::Hidden(hidden)).await
    }
}

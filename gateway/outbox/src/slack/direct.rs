//! Direct messages from the bot.

use std::collections::HashMap;

use lockgate_config::Slack;
use lockgate_policy::Subject;

use super::api::{Api, Posted};
use super::message::Message;
use crate::burst::Telling;
use crate::notice::Notice;
use crate::personal::{Messenger, News};
use crate::retry::Failure;

pub(crate) struct Direct {
    api: Api,
    /// The Slack id of those who can vote there, by the name of their key.
    voters: HashMap<String, String>,
    /// The Slack ids that have been looked up, by address.
    members: HashMap<String, String>,
    /// By call and Slack id.
    asked: HashMap<String, HashMap<String, Posted>>,
}

impl Direct {
    pub(crate) fn new(config: &Slack) -> Result<Self, lockgate_net::Error> {
        Ok(Self {
            api: Api::for_people(super::endpoint(config))?,
            voters: config.users.iter().map(|(id, key)| (key.clone(), id.clone())).collect(),
            members: HashMap::new(),
            asked: HashMap::new(),
        })
    }

    fn voter(&self, person: &Subject) -> Option<&String> {
        self.voters.get(person.key.as_ref()?)
    }

    async fn member(&mut self, address: &str) -> Result<String, Failure> {
        if let Some(id) = self.members.get(address) {
            return Ok(id.clone());
        }
        let id = self.api.member(address).await?;
        self.members.insert(address.to_owned(), id.clone());
        Ok(id)
    }
}

impl Messenger for Direct {
    fn can_reach(&self, person: &Subject) -> bool {
        self.voter(person).is_some() || person.user.as_ref().is_some_and(|it| it.contains('@'))
    }

    async fn send(&mut self, person: &Subject, news: News<'_>) -> Result<(), Failure> {
        let address = person.user.as_deref().unwrap_or_default();
        let (id, has_buttons) = match self.voter(person) {
            Some(id) => (id.clone(), true),
            None => (self.member(address).await?, false),
        };
        let posted = self.api.post(&id, Message::of(news, has_buttons)).await;
        // The address may have passed to another account.
        let posted = posted.inspect_err(|_| drop(self.members.remove(address)))?;
        if let Some((message, notice)) = posted.zip(news.to_decide())
            && notice.telling == Telling::Alone
        {
            self.asked.entry(notice.call.clone()).or_default().entry(id).or_default().add(message);
        }
        Ok(())
    }

    async fn settle(&mut self, notice: &Notice) -> Result<(), Failure> {
        if let Some(asked) = self.asked.get_mut(&notice.call) {
            for posted in asked.values_mut() {
                posted.settle(&self.api, notice).await?;
            }
        }
        self.asked.remove(&notice.call);
        Ok(())
    }
}

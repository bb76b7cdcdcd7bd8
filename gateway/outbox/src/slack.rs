//! Telling Slack of held calls, in a channel or in direct messages.

mod api;
mod click;
mod direct;
mod message;

use std::collections::HashMap;

pub use click::{Click, ClickError, Clicks};
pub(crate) use direct::Direct;
use lockgate_audit::Event;
use lockgate_config::{Endpoint, Slack, SlackPosting};

use self::api::{Api, Posted};
use self::message::Message;
use crate::audience::Audience;
use crate::burst::Telling;
use crate::notice::{Channel, Hidden, Notice};
use crate::personal::News;
use crate::retry::Failure;

/// One channel.
pub(crate) struct Room {
    api: Api,
    /// Where a bot posts. An incoming webhook knows its own channel.
    channel: Option<String>,
    audience: Audience,
    has_buttons: bool,
    /// The bot's messages about each call that waits, to be updated when it is settled. A call of a
    /// burst may have none. The settlement of any other, as after a restart, is a new message.
    asked: HashMap<String, Posted>,
}

impl Room {
    pub(crate) fn new(
        config: &Slack,
        channel: Option<&String>,
        audience: Audience,
    ) -> Result<Self, lockgate_net::Error> {
        Ok(Self {
            api: Api::for_channel(endpoint(config))?,
            channel: channel.cloned(),
            audience,
            has_buttons: config.signing_secret.is_some() && !config.users.is_empty(),
            asked: HashMap::new(),
        })
    }

    /// Returns the message with its place, if it can be updated.
    async fn post(&self, message: Message) -> Result<Option<Message>, Failure> {
        match &self.channel {
            Some(channel) => self.api.post(channel, message).await,
            None => self.api.post_to_webhook(&message).await.map(|()| None),
        }
    }

    async fn ask(&mut self, notice: &Notice) -> Result<(), Failure> {
        if notice.telling != Telling::Covered {
            let posted = self.post(Message::of(News::Call(notice), self.has_buttons)).await?;
            if notice.telling == Telling::Alone {
                match posted {
                    Some(message) => {
                        self.asked.entry(notice.call.clone()).or_default().add(message)
                    }
                    None => drop(self.asked.remove(&notice.call)),
                }
                return Ok(());
            }
        }
        // A call that came as one of many is settled without a word too.
        if notice.event == Event::CallHeld {
            self.asked.entry(notice.call.clone()).or_default();
        }
        Ok(())
    }

    async fn settle(&mut self, notice: &Notice) -> Result<(), Failure> {
        let is_told = match self.asked.get_mut(&notice.call) {
            Some(posted) => posted.settle(&self.api, notice).await?,
            None => !self.audience.hears_of(notice),
        };
        self.asked.remove(&notice.call);
        if !is_told {
            self.post(Message::settlement(notice)).await?;
        }
        Ok(())
    }
}

impl Channel for Room {
    async fn tell(&mut self, notice: &Notice) -> Result<(), Failure> {
        match notice.question {
            Some(_) if self.audience.hears_of(notice) => self.ask(notice).await,
            Some(_) => Ok(()),
            None => self.settle(notice).await,
        }
    }

    async fn warn(&mut self, hidden: &Hidden) -> Result<(), Failure> {
        if self.audience.is_general() {
            self.post(Message::of(News::Hidden(hidden), false)).await?;
        }
        Ok(())
    }
}

fn endpoint(config: &Slack) -> &Endpoint {
    let (SlackPosting::Bot { api: endpoint, .. } | SlackPosting::Incoming(endpoint)) =
        &config.posting;
    endpoint
}

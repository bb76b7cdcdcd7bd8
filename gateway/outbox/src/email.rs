//! Notices by e-mail: one message in plain text for each person.

mod smtp;

use std::sync::Arc;
use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Mailbox, MessageBuilder};
use lettre::{Address, Message};
use lockgate_audit::Digest;
use lockgate_policy::Subject;
use tokio::task::JoinSet;
use tracing::Instrument;

use self::smtp::{Smtp, Taken};
use crate::personal::{Messenger, News};
use crate::retry::Failure;
use crate::wording::Wording;

/// The waits before a message is offered again, if the server has put off its one recipient.
const PAUSES: [Duration; 3] =
    [Duration::from_secs(2), Duration::from_mins(1), Duration::from_mins(5)];
/// Characters of a tool's name in a subject.
const LONGEST_TOPIC: usize = 100;

pub(crate) struct Email {
    smtp: Arc<Smtp>,
    from: Mailbox,
    /// The messages that were put off. They wait apart, so a full mailbox delays nobody else.
    deferred: JoinSet<()>,
}

impl Email {
    pub(crate) fn new(config: &lockgate_config::Email) -> Result<Self, lockgate_net::Error> {
        let address: Address = (config.sender.parse()).map_err(|cause| {
            lockgate_net::Error::Setup(format!("`from` is no address: {cause}"))
        })?;
        let smtp = Smtp::new(config, address.domain())?.into();
        let from = Mailbox::new(Some(config.sender_name.clone()), address);
        Ok(Self { smtp, from, deferred: JoinSet::new() })
    }

    fn compose(&self, to: Address, news: News<'_>) -> Result<Message, lettre::error::Error> {
        let wording = Wording::from(news);
        // A reader would decode what looks like an encoded word (RFC 2047).
        let topic = wording.topic.replace("=?", r"=\u{3f}");
        // A repeat has the same id, by which a mailbox can drop it.
        let recipient = Digest::of(to.to_string().as_bytes()).to_string();
        let id = format!("<{}.{recipient:.16}@{}>", news.id(), self.from.email.domain());
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        MessageBuilder::new()
            .from(self.from.clone())
            .to(to.into())
            .subject(format!("{}: {topic:.LONGEST_TOPIC$}", wording.headline))
            .message_id(Some(id))
            .raw_header(HeaderValue::new(automatic, "auto-generated".into()))
            .header(ContentType::TEXT_PLAIN)
            .body(body(&wording))
    }
}

impl Messenger for Email {
    fn can_reach(&self, person: &Subject) -> bool {
        address(person).is_some()
    }

    async fn send(&mut self, person: &Subject, news: News<'_>) -> Result<(), Failure> {
        let Some(to) = address(person) else { return Ok(()) };
        let message =
            self.compose(to, news).map_err(|cause| Failure::Refused(cause.to_string()))?;
        if self.smtp.send(&message).await? == Taken::Later {
            while self.deferred.try_join_next().is_some() {}
            let again = offer_again(self.smtp.clone(), message, person.id.clone());
            self.deferred.spawn(again.in_current_span());
        }
        Ok(())
    }
}

fn address(person: &Subject) -> Option<Address> {
    person.user.as_ref()?.parse().ok()
}

/// Our link comes first, and each line that is not ours is indented, so none can pass for it.
fn body(wording: &Wording<'_>) -> String {
    let Wording { headline, advice, url, .. } = wording;
    let mut text = format!("{headline}.\n\n{advice}:\n{url}\n\n");
    text.extend(wording.facts.iter().map(|line| format!("    {line}\n")));
    if let Some(arguments) = wording.arguments {
        text += "\nArguments, which Lockgate does not vouch for:\n\n";
        text.extend(arguments.lines().map(|line| format!("    {line}\n")));
    }
    text
}

async fn offer_again(smtp: Arc<Smtp>, message: Message, person: Arc<str>) {
    for pause in PAUSES {
        tracing::warn!(person = &*person, "a notice was put off; trying again in {pause:?}");
        tokio::time::sleep(pause).await;
        match smtp.send(&message).await {
            Ok(Taken::Now) => return,
            Ok(Taken::Later) | Err(Failure::Passing { .. }) => {}
            Err(_) => break,
        }
    }
    tracing::error!(person = &*person, "a notice was refused");
}

//! Having checkpoints cosigned, by C2SP's tlog-witness.

use std::sync::Arc;

use jiff::Timestamp;
use lockgate_audit::witness::{Refusal, Submission, WitnessKey};
use lockgate_audit::{Event, Record};
use lockgate_store::{LogFeed, Recorder, Store};
use tokio::sync::{Mutex, watch};
use url::Url;

use crate::checkpoints::{Checkpoints, Keeper, Signed};
use crate::post::{self, Poster};
use crate::retry::Failure;

/// Another replica may get its checkpoint in between an answer and the next try.
const TRIES: usize = 4;

/// One witness of the config.
#[derive(Debug)]
pub(crate) struct Witness {
    name: String,
    key: WitnessKey,
    url: Url,
    poster: Poster,
    feed: LogFeed,
    recorder: Recorder,
    /// Held while it is asked. It has the size that the witness last cosigned for this replica.
    turn: Mutex<Option<u64>>,
    trouble: watch::Sender<Trouble>,
}

/// How things stand with a witness.
#[derive(Debug, Clone)]
pub struct WitnessStanding {
    /// Its name in the config.
    pub name: String,
    /// Its key.
    pub key: WitnessKey,
    /// How many records it has cosigned, and when.
    pub cosigned: Option<(u64, Timestamp)>,
    /// Why it refuses the log. That stands until it cosigns again.
    pub refusal: Option<Objection>,
    /// Why it could not be asked last time.
    pub outage: Option<String>,
}

/// Why a witness that can be reached does not cosign.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// The log does not extend what it has cosigned.
    #[error("it has cosigned another history: the log was rewritten, or went back")]
    Rewritten,
    /// It has cosigned more records than there are.
    #[error("it has cosigned more records than the log has: the log was cut short, or went back")]
    Shorter,
    /// No proof can be made from the size that it has.
    #[error("the records that follow what it has cosigned have been archived")]
    Archived,
    /// It has not been given the log's key.
    #[error("it does not know this log's key; give it what `lockgate audit key` prints")]
    Untrusted,
    /// It does not speak the protocol, or has another key.
    #[error("its answer is no cosignature by its `key`")]
    Unintelligible,
}

impl Objection {
    /// Whether it says that records were lost or changed, and not that a setting is wrong.
    pub fn is_of_the_records(self) -> bool {
        matches!(self, Self::Rewritten | Self::Shorter)
    }
}

#[derive(Debug, Default)]
struct Trouble {
    refusal: Option<Objection>,
    outage: Option<String>,
}

impl Witness {
    pub(crate) fn new(
        name: &str,
        settings: &lockgate_config::Witness,
        store: &Store,
    ) -> Result<Arc<Self>, lockgate_net::Error> {
        let poster = Poster::new(&settings.endpoint)?;
        let mut url = poster.url().clone();
        url.set_path(&format!("{}/add-checkpoint", url.path().trim_end_matches('/')));
        Ok(Arc::new(Self {
            name: name.to_owned(),
            key: settings.key.clone(),
            url,
            poster,
            feed: store.feed.clone(),
            recorder: store.recorder.clone(),
            turn: Mutex::default(),
            trouble: watch::Sender::default(),
        }))
    }

    /// The name of its cursor.
    pub(crate) fn reader(&self) -> String {
        format!("{}{}", LogFeed::WITNESS_PREFIX, self.name)
    }

    pub(crate) async fn standing(&self) -> Result<WitnessStanding, lockgate_store::Error> {
        let cosigned = self.feed.last_cosigned(&self.key.to_string()).await?;
        let Trouble { refusal, outage } = &*self.trouble.borrow();
        Ok(WitnessStanding {
            name: self.name.clone(),
            key: self.key.clone(),
            cosigned,
            refusal: *refusal,
            outage: outage.clone(),
        })
    }

    /// Has the log cosigned as it stands. How that fares is in the standing.
    pub(crate) async fn ask(&self, checkpoints: &Checkpoints) {
        // A replica that got in first may not have stored its cosignature yet, or ever.
        for _ in 0..TRIES {
            let is_signed = checkpoints.sign().await;
            let Some(signed) = checkpoints.latest().filter(|_| is_signed) else { return };
            if !matches!(self.present(&signed).await, Ok(false)) {
                return;
            }
        }
    }

    /// Like `submit`, one at a time, and with the standing kept up.
    async fn present(&self, signed: &Signed) -> Result<bool, Failure> {
        let mut cosigned = self.turn.lock().await;
        if *cosigned == Some(signed.size) {
            return Ok(true);
        }
        match self.submit(signed).await {
            Ok(Ok(true)) => {
                *cosigned = Some(signed.size);
                self.trouble.send_replace(Trouble::default());
                Ok(true)
            }
            Ok(Ok(false)) => Ok(false),
            Ok(Err(objection)) => {
                self.raise_alarm(objection, signed.size).await?;
                Err(Failure::Refused(objection.to_string()))
            }
            Err(failure) => {
                self.trouble.send_modify(|it| it.outage = Some(failure.to_string()));
                Err(failure)
            }
        }
    }

    /// Has `signed` cosigned, and keeps the cosignature. Returns false if another replica has
    /// shown the witness a later checkpoint, so that nothing has been learnt.
    async fn submit(&self, signed: &Signed) -> Result<Result<bool, Objection>, Failure> {
        let key = self.key.to_string();
        let last = self.feed.last_cosigned(&key).await?;
        // If this is wrong, the witness says what is right.
        let mut old_size = last.map_or(0, |(size, _)| size).min(signed.size);
        for _ in 0..TRIES {
            let Some(proof) = self.feed.consistency(old_size, signed.size).await? else {
                return Ok(Err(Objection::Archived));
            };
            let body = Submission { old_size, proof, note: signed.note.clone() }.to_string();
            let request =
                self.poster.with_headers(post::request(&self.url, "text/plain; charset=utf-8"));
            let (head, answer) = self.poster.exchange(request, body.into()).await?;
            let answer = String::from_utf8_lossy(&answer);
            match Refusal::of_answer(head.status.as_u16(), &answer) {
                Some(Refusal::OtherSize(size)) if size <= signed.size => old_size = size,
                Some(Refusal::OtherSize(size)) => {
                    let is_in_log = self.feed.consistency(signed.size, size).await?.is_some();
                    return Ok(if is_in_log { Ok(false) } else { Err(Objection::Shorter) });
                }
                Some(Refusal::Inconsistent) => return Ok(Err(Objection::Rewritten)),
                Some(Refusal::Untrusted | Refusal::UnknownLog) => {
                    return Ok(Err(Objection::Untrusted));
                }
                Some(Refusal::Form) => return Ok(Err(Objection::Unintelligible)),
                // Witnesses of the protocol's first version tell of a fork so.
                None if head.status == http::StatusCode::CONFLICT => {
                    return Ok(Err(Objection::Rewritten));
                }
                None => {
                    post::judge(head.status, &head.headers)?;
                    let Some(note) = self.key.pick(&signed.note, &answer) else {
                        return Ok(Err(Objection::Unintelligible));
                    };
                    self.feed.keep_cosignature(self.reader(), key, signed.size, note).await?;
                    return Ok(Ok(true));
                }
            }
        }
        Err(Failure::passing("it names another size each time"))
    }

    /// Logs and records a refusal, unless it stands already.
    async fn raise_alarm(&self, objection: Objection, size: u64) -> Result<(), Failure> {
        if self.trouble.borrow().refusal != Some(objection) {
            tracing::error!(witness = self.name, "a witness refuses the audit log: {objection}");
            let cause = format!("{objection:?}").to_lowercase();
            let record = Record::of(Event::WitnessRefused).with("witness", self.name.as_str());
            self.recorder.log(record.with("cause", cause).with("size", size), None).await?;
        }
        self.trouble.send_replace(Trouble { refusal: Some(objection), outage: None });
        Ok(())
    }
}

impl Keeper for Arc<Witness> {
    async fn keep(&self, signed: &Signed) -> Result<(), Failure> {
        self.present(signed).await.map(drop)
    }
}

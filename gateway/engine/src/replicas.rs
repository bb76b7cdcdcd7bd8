//! Living among other replicas: taking over from the dead, and hearing from the living.

use std::sync::Arc;

use futures_util::future::join_all;
use lockgate_core::command::TakeOver;
use lockgate_core::{CallId, CallState};
use lockgate_store::{Error, Replicas};
use lockgate_wire::Json;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast::{self, error::RecvError};
use tokio::time::Instant;

use crate::Engine;
use crate::call::{DriverReport, DriverRequest};

/// How many renewals in a row show that the store has been there for every replica.
const STEADY: u32 = 2;

/// What one replica says to all others.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum PeerMessage {
    /// For whichever drives the call.
    Request { id: u64, call: CallId, request: DriverRequest },
    /// For whichever sent the request.
    Report { id: u64, report: DriverReport },
    /// A person has accepted or rejected one of the server's definitions.
    Reviewed { server: String },
    /// A person has restarted the server.
    Restart { server: String },
    /// A person's account at the server has been connected or disconnected.
    Account { server: String, person: String },
    /// A server has named these URIs to a principal.
    Mentioned { principal: Arc<str>, server: String, uris: Vec<String> },
    /// From one listener to the others. The engine does not read it.
    Listener(Json),
}

/// What the listeners of other replicas say.
#[derive(Debug)]
pub struct Peers(broadcast::Receiver<Option<Json>>);

impl Peers {
    /// The next message.
    pub async fn next(&mut self) -> Option<Json> {
        loop {
            if let Some(PeerMessage::Listener(message)) = self.word().await? {
                return Some(message);
            }
        }
    }

    /// The inner none says that words may have been missed.
    async fn word(&mut self) -> Option<Option<PeerMessage>> {
        match self.0.recv().await {
            Err(RecvError::Closed) => None,
            heard => Some(heard.ok().flatten().and_then(|message| message.read())),
        }
    }
}

impl Engine {
    /// Says something to the listeners of the other replicas, if there can be any.
    pub async fn tell_peers(&self, message: Json) {
        // The writer has logged any fault, and nobody waits for an answer.
        self.tell_replicas(&PeerMessage::Listener(message)).await.ok();
    }

    /// Whether other replicas may be serving from the same store.
    pub fn has_replicas(&self) -> bool {
        self.store().replicas.is_shared()
    }

    /// What the listeners of the other replicas say from now on.
    pub fn peers(&self) -> Peers {
        Peers(self.store().replicas.signals())
    }

    pub(crate) async fn tell_replicas(&self, word: &PeerMessage) -> Result<(), Error> {
        self.store().replicas.signal(Json::of(word)).await
    }

    /// Takes up the calls that gateways before this one have left, and goes on looking for calls
    /// that nobody drives.
    pub(crate) async fn join_replicas(&self) -> Result<(), Error> {
        if self.has_replicas() {
            self.store().replicas.renew_lease(false).await?;
            tokio::spawn(self.clone().hear(self.peers()));
        }
        tokio::spawn(self.clone().stay_alive());
        self.take_over().await
    }

    async fn take_over(&self) -> Result<(), Error> {
        let mut calls = self.store().replicas.unattended().await?;
        calls.retain(|call| self.0.running.get(&call.id).is_none());
        let taken = calls.into_iter().map(|call| self.store().run(TakeOver(call)));
        for call in join_all(taken).await {
            match call? {
                Some(call) if call.state == CallState::Started => {
                    self.resume_server_task(call).await
                }
                Some(call) => self.stand_in(call.id),
                None => {}
            }
        }
        Ok(())
    }

    /// The lease is kept while calls drain, so that nobody takes those for lost.
    async fn stay_alive(self) {
        let (left, pause) = (&self.0.left, Replicas::RENEW_EVERY);
        let (mut last, mut in_a_row) = (Instant::now(), 0);
        while left.run_until_cancelled(tokio::time::sleep(pause)).await.is_some() {
            // After an outage every lease has lapsed, and the living need time to show themselves.
            let is_steady = in_a_row >= STEADY && last.elapsed() < pause * 2;
            let renewed =
                !self.has_replicas() || self.store().replicas.renew_lease(is_steady).await.is_ok();
            let on_time = std::mem::replace(&mut last, Instant::now()).elapsed() < pause * 2;
            in_a_row = if renewed && on_time { STEADY.min(in_a_row + 1) } else { 0 };
            if renewed && !self.0.closing.is_cancelled() {
                self.take_over().await.ok();
            }
        }
    }

    /// Lets the other replicas take over at once.
    pub(crate) async fn leave_replicas(&self) {
        self.0.left.cancel();
        if self.has_replicas() {
            self.store().replicas.release_lease().await.ok();
        }
    }

    async fn hear(self, mut peers: Peers) {
        while let Some(Some(word)) = self.0.left.run_until_cancelled(peers.word()).await {
            match word {
                Some(PeerMessage::Request { id, call, request }) => {
                    if let Some(report) = self.ask_own_driver(&call, request) {
                        let report = PeerMessage::Report { id, report };
                        let engine = self.clone();
                        tokio::spawn(async move { engine.tell_replicas(&report).await.is_ok() });
                    }
                }
                Some(PeerMessage::Report { id, report }) => self.take_report(id, report),
                Some(PeerMessage::Reviewed { server }) => self.pins_changed(&server),
                Some(PeerMessage::Restart { server }) => {
                    let engine = self.clone();
                    tokio::spawn(async move { engine.restart_here(&server).await });
                }
                Some(PeerMessage::Account { server, person }) => {
                    self.account_changed(&server, &person)
                }
                Some(PeerMessage::Mentioned { principal, server, uris }) => {
                    self.keep_mentions(&principal, &server, uris);
                }
                Some(PeerMessage::Listener(_)) => {}
                None => self.servers().iter().for_each(|(server, _)| self.pins_changed(server)),
            }
        }
    }
}

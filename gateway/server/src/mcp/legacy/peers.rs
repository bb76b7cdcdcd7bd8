//! A session whose requests are spread over replicas. What concerns an open stream is passed to the
//! replica that has it.

use std::sync::Arc;

use lockgate_engine::Peers;
use lockgate_wire::{Json, Reply};
use serde::{Deserialize, Serialize};

use super::{Session, Sessions};

/// Every replica's writes wait while a note is passed on.
const MAX_NOTE: usize = 1 << 20;

/// What a client has done to its session.
#[derive(Serialize, Deserialize)]
pub(super) enum Input {
    /// It has answered the question with this id.
    Answer(u64, Reply),
    /// It has given up its request with this id.
    Cancel(Json),
    /// What is saved of the session has changed, or is gone.
    Changed,
}

#[derive(Serialize, Deserialize)]
struct Note {
    principal: Arc<str>,
    session: String,
    input: Input,
}

impl Session {
    /// Acts on `input`, here or wherever it belongs.
    pub(super) async fn take(&self, input: Input) {
        if !self.take_here(&input) {
            self.tell_peers(input).await;
        }
    }

    pub(super) async fn tell_peers(&self, input: Input) {
        let note = Note { principal: self.principal().clone(), session: self.id.clone(), input };
        let note = Json::of(&note);
        if note.text().len() <= MAX_NOTE {
            self.engine.tell_peers(note).await;
        }
    }

    fn take_here(&self, input: &Input) -> bool {
        match input {
            Input::Answer(question, reply) => self.answer(*question, reply),
            Input::Cancel(request) => self.cancel(request),
            Input::Changed => false,
        }
    }
}

impl Sessions {
    pub(super) async fn follow_peers(self: Arc<Self>, mut peers: Peers) {
        while let Some(message) = peers.next().await {
            let Some(Note { principal, session, input }) = message.read() else { continue };
            let Some(session) = self.get(&principal, &session) else { continue };
            if let Input::Changed = input {
                // Subscribing may wait for a server.
                let sessions = self.clone();
                tokio::spawn(async move { sessions.refresh(session).await.is_ok() });
            } else {
                session.take_here(&input);
            }
        }
    }
}

//! The fixed words of a record.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Declares an enum whose variants each stand for one word, plus an optional catch-all.
macro_rules! words {
    (
        $(#[$meta:meta])*
        $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }
        $(else $(#[$other_doc:meta])* $other:ident)?
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant,)*
            $($(#[$other_doc])* $other(String),)?
        }

        impl $name {
            /// Every value that this release writes.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The value that this release writes as `word`, if any.
            pub fn named(word: &str) -> Option<Self> {
                match word {
                    $($word => Some(Self::$variant),)*
                    _ => None,
                }
            }

            /// The word as a record spells it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    $(Self::$other(word) => word,)?
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let word = String::deserialize(deserializer)?;
                Self::named(&word)
                    $(.or_else(|| Some(Self::$other(word.clone()))))?
                    .ok_or_else(|| serde::de::Error::unknown_variant(&word, &[$($word),*]))
            }
        }
    };
}

words! {
    /// What a record tells of.
    Event {
        /// A call was refused.
        CallDenied = "call.denied",
        /// A call waits for approval.
        CallHeld = "call.held",
        /// A person voted for a held call.
        CallVoted = "call.voted",
        /// A person changed a held call's arguments.
        CallEdited = "call.edited",
        /// A held call has waited for so long that its approvers are told again.
        CallReminded = "call.reminded",
        /// A held call has waited for so long that further people may approve it.
        CallEscalated = "call.escalated",
        /// An approver asked another to decide a held call.
        CallHandedOver = "call.handed_over",
        /// A held call met its quorum, or a grant released it.
        CallApproved = "call.approved",
        /// A person refused a held call.
        CallRejected = "call.rejected",
        /// A call was not approved, or not collected, in time.
        CallExpired = "call.expired",
        /// A call was taken back before it started.
        CallWithdrawn = "call.withdrawn",
        /// A call is about to be sent to its server.
        CallStarted = "call.started",
        /// A call's server asked the client something.
        CallAsked = "call.asked",
        /// The client answered a call's server.
        CallAnswered = "call.answered",
        /// A started call reached its outcome.
        CallEnded = "call.ended",
        /// A harness gave the result of a call that was left to it.
        CallReported = "call.reported",
        /// An operator gave their word on a call whose outcome was unknown.
        CallSettled = "call.settled",
        /// A request that is no call, such as a completion, was refused.
        RequestDenied = "request.denied",
        /// Such a request is about to be sent to its server.
        RequestSent = "request.sent",
        /// Its server answered it.
        RequestAnswered = "request.answered",
        /// A store was created.
        GatewayInitialized = "gateway.initialized",
        /// A gateway began to serve.
        GatewayStarted = "gateway.started",
        /// A gateway shut down in good order.
        GatewayStopped = "gateway.stopped",
        /// A running gateway took up its config and its policy anew.
        ConfigReloaded = "config.reloaded",
        /// A running gateway kept its config and its policy, as their files would not do.
        ConfigRefused = "config.refused",
        /// A new secret opens the store, beside the previous one.
        SecretRotated = "secret.rotated",
        /// The previous secret no longer opens the store.
        SecretRetired = "secret.retired",
        /// A backup was begun.
        StoreBackedUp = "store.backed_up",
        /// The store was restored from a backup, and so lacks all that came after that.
        StoreRestored = "store.restored",
        /// The store was found to lack records that it once had.
        StoreWentBack = "store.went_back",
        /// The time of day changed by more than the time that had passed.
        ClockJumped = "clock.jumped",
        /// A policy came into force.
        PolicyLoaded = "policy.loaded",
        /// The config's servers, or its mapping of the provider's roles, are new to the log.
        ConfigRecorded = "config.recorded",
        /// A principal of the config or the identity provider is new to the log, or has changed.
        PrincipalSet = "principal.set",
        /// It has left the config, or the provider no longer vouches for it.
        PrincipalRemoved = "principal.removed",
        /// A key was made.
        KeyCreated = "key.created",
        /// A key was revoked.
        KeyRevoked = "key.revoked",
        /// A key got another secret.
        KeyRotated = "key.rotated",
        /// All of a person's access was ended.
        PersonDisabled = "person.disabled",
        /// A person who was disabled may sign in again.
        PersonEnabled = "person.enabled",
        /// A vote was taken off a call that waits.
        VoteWithdrawn = "vote.withdrawn",
        /// A person ended a server's sessions and processes.
        ServerRestarted = "server.restarted",
        /// A tool's definition was first seen.
        ToolPinned = "tool.pinned",
        /// A tool's definition differs from its pin.
        ToolChanged = "tool.changed",
        /// A person accepted a tool's definition.
        ToolAccepted = "tool.accepted",
        /// A person withdrew a tool's definition from use.
        ToolRejected = "tool.rejected",
        /// A person undid the acceptance of a tool's definition.
        ToolUnaccepted = "tool.unaccepted",
        /// A person took note that a server no longer offers a definition.
        ToolDismissed = "tool.dismissed",
        /// A person stopped calls.
        StopSet = "stop.set",
        /// A person let stopped calls go on.
        StopLifted = "stop.lifted",
        /// A harness, or a caller in its place, reported what the person had asked for.
        RunRequested = "run.requested",
        /// A run ended.
        RunEnded = "run.ended",
        /// A run got another run's labels, with a result of that run.
        RunLabelled = "run.labelled",
        /// A person gave a standing approval.
        GrantGiven = "grant.given",
        /// A standing approval was taken back.
        GrantRevoked = "grant.revoked",
        /// An approver who is away named somebody to stand in for them.
        DeputyNamed = "deputy.named",
        /// They came back early.
        DeputyDismissed = "deputy.dismissed",
        /// A call became a task.
        TaskCreated = "task.created",
        /// A user connected their account at a server.
        AccountConnected = "account.connected",
        /// An account was disconnected; with no actor, its refresh token was no longer honoured.
        AccountDisconnected = "account.disconnected",
        /// A person let a client act for them.
        Consented = "auth.consented",
        /// The tokens of one sign-in were ended before their time.
        TokensRevoked = "auth.revoked",
        /// A person signed in to the console, or a client got the first tokens of a sign-in.
        SignedIn = "auth.signed_in",
        /// A person signed out of the console.
        SignedOut = "auth.signed_out",
        /// A summary of failed attempts to authenticate.
        AuthFailed = "auth.failed",
        /// A person exported records.
        AuditExported = "audit.exported",
        /// A person searched the payloads.
        AuditSearched = "audit.searched",
        /// Payloads of earlier records were erased.
        AuditErased = "audit.erased",
        /// Old records were handed over and removed from the store.
        AuditArchived = "audit.archived",
        /// Copies of archived records that still bear on who has access.
        AuditCarried = "audit.carried",
        /// The store was checked against its own tree and checkpoints.
        AuditVerified = "audit.verified",
        /// A new key signs the checkpoints.
        AuditKeyRotated = "audit.key_rotated",
        /// A witness would not cosign the log.
        WitnessRefused = "witness.refused",
        /// The store was moved from SQLite to PostgreSQL.
        StoreMoved = "store.moved",
    }
    else
    /// An event of a later release.
    Other
}

words! {
    /// What a call asks for, when that is not a tool.
    #[derive(Copy)]
    Kind {
        /// A resource is read.
        Resource = "resource",
        /// A prompt is fetched.
        Prompt = "prompt",
    }
}

words! {
    /// What the policy said of a call.
    #[derive(Copy)]
    Decision {
        /// It may run.
        Allow = "allow",
        /// It may run once people approve.
        Ask = "ask",
        /// It may not run.
        Deny = "deny",
    }
}

words! {
    /// How a started call ended.
    #[derive(Copy)]
    Outcome {
        /// The server gave a result.
        Completed = "completed",
        /// The server gave an error, or a result with `isError`.
        Failed = "failed",
        /// It was cancelled, and may have run.
        Cancelled = "cancelled",
        /// Nobody knows whether it ran.
        Unknown = "unknown",
        /// A hook left it to the harness to run.
        Delegated = "delegated",
    }
}

//! What must be said beside any answer about a period.

use lockgate_engine::Engine;
use lockgate_store::Survey;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::archives;
use crate::problem::Result;

/// Why an answer about a period may be wrong or short.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Caveats {
    /// What is wrong with the log, if anything is.
    pub fault: Option<String>,
    /// The archives that may hold records of the period, which were not read.
    pub archived: Vec<String>,
}

impl Caveats {
    pub(super) async fn of(engine: &Engine, survey: &Survey) -> Result<Self> {
        let known_fault = engine.audit().verification().await?.and_then(|it| it.fault);
        let objection = objection(engine).await?;
        Ok(Self {
            fault: survey.verification.fault.clone().or(known_fault).or(objection),
            archived: archives::describe_all(&survey.archives),
        })
    }
}

/// A log that was rewritten with the secret passes every check of its own.
pub(super) async fn objection(engine: &Engine) -> Result<Option<String>, lockgate_store::Error> {
    engine.ask_witnesses().await;
    Ok(engine.witnesses().await?.into_iter().find_map(|witness| {
        let why = witness.refusal.filter(|it| it.is_of_the_records())?;
        Some(format!("the witness {} refuses the log, since {why}", witness.name))
    }))
}

//! Questions that a flag may have answered, and that nobody may be there for.

use anyhow::{Context, Result};

use crate::terminal::{Keyboard, bold};

const NO_ANSWER: &str = "the input has ended, so nothing was changed";

#[derive(Debug)]
pub(crate) struct Questions(Option<Keyboard>);

/// The answer that a pair of flags gives, if either is there.
pub(crate) fn stated(yes: bool, no: bool) -> Option<bool> {
    (yes || no).then_some(yes)
}

impl Questions {
    pub(crate) fn new(is_for_a_script: bool) -> Self {
        Self(Keyboard::open().filter(|_| !is_for_a_script))
    }

    pub(crate) fn can_be_asked(&self) -> bool {
        self.0.is_some()
    }

    /// With neither a flag nor a person, the answer is no.
    pub(crate) async fn confirm(&self, stated: Option<bool>, question: &str) -> Result<bool> {
        let (None, Some(keyboard)) = (stated, &self.0) else { return Ok(stated == Some(true)) };
        keyboard.confirm(bold(question), false).await.context(NO_ANSWER)
    }

    /// None if the answer is empty, or nobody is there.
    pub(crate) async fn value(&self, name: &str, is_secret: bool) -> Result<Option<String>> {
        let Some(keyboard) = &self.0 else { return Ok(None) };
        let answer = if is_secret {
            keyboard.ask_secret(bold(name) + " (not shown):").await
        } else {
            keyboard.ask(bold(name) + ":").await
        };
        Ok(Some(answer.context(NO_ANSWER)?).filter(|answer| !answer.is_empty()))
    }
}

//! `lockgate audit witnesses`, and `verify --witness`

use std::fs;

use anyhow::{Context as _, Result, ensure};
use jiff::Timestamp;
use lockgate_admin::api::audit::Witness;
use lockgate_audit::witness::{Cosigned, WitnessKey};
use serde::Serialize;

use crate::admin::{Context, NOTHING};
use crate::terminal::{Line, Row, bad, good, plain, time};

/// A cosignature that was demanded, and found.
#[derive(Debug, Serialize)]
pub(super) struct Witnessed {
    witness: String,
    time: Timestamp,
}

/// Each is a witness's key, or the file that holds it.
pub(super) fn keys(given: &[String]) -> Result<Vec<WitnessKey>> {
    let key = |text: &String| match fs::read(text) {
        Ok(saved) => WitnessKey::from_saved(&saved).with_context(|| text.clone()),
        Err(_) => text.parse().context("--witness is neither a file that can be read, nor a key"),
    };
    given.iter().map(key).collect()
}

pub(super) fn demand(witnesses: &[WitnessKey], cosigned: &Cosigned) -> Result<Vec<Witnessed>> {
    let find = |key: &WitnessKey| {
        let time = cosigned.by(key).context("a witness does not vouch for it")?;
        Ok(Witnessed { witness: key.name().to_owned(), time })
    };
    witnesses.iter().map(find).collect()
}

pub(super) fn findings(all: &[Witnessed]) -> impl Iterator<Item = (&'static str, Line)> {
    all.iter().map(|Witnessed { witness, time }| {
        ("cosigned by", plain(format!("{witness}, {}", time::exact(*time))))
    })
}

pub(super) async fn list(context: &Context) -> Result<()> {
    let all: Vec<Witness> = context.admin()?.all("/audit/witnesses", NOTHING).await?;
    let is_refused = all.iter().any(|it| it.refusal.is_some());
    context.list(all, "The config has no witnesses.")?;
    ensure!(!is_refused, "a witness refuses the log");
    Ok(())
}

impl Row for Witness {
    const HEADINGS: &[&str] = &["NAME", "RECORDS", "COSIGNED", "STATE"];

    fn cells(&self) -> Vec<Line> {
        let state = match (&self.refusal, &self.outage, self.time) {
            (Some(why), ..) => bad("refuses: ") + why.clone(),
            (_, Some(why), _) => bad("down: ") + why.clone(),
            (.., Some(_)) => good("cosigns"),
            (.., None) => plain("being asked"),
        };
        vec![
            plain(&self.name),
            self.size.map(plain).unwrap_or_default(),
            plain(self.time.map(time::relative).unwrap_or_default()),
            state,
        ]
    }
}

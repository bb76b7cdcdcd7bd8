//! What a clock that goes back must not do: bring back leave that had lapsed, stretch leave that
//! was given while it was ahead, or keep a budget spent until it has caught up.

use std::time::Duration;

use jiff::Timestamp;
use lockgate_core::Hold;
use lockgate_policy::Ask;

use crate::sql::AsJson;
use crate::tx::Tx;
use crate::{Result, Upkeep};

impl Upkeep {
    /// A clock that moves by less is only being adjusted, or is another replica's.
    pub const CLOCK_SLACK: Duration = Duration::from_mins(1);

    /// Removes the grants, console sessions and sign-in links whose time is up.
    pub async fn drop_lapsed(&self) -> Result<()> {
        self.write(|tx| tx.drop_expired(&["grants", "sign_ins", "sign_in_links"])).await
    }

    /// Has the holds, grants and charges that date from the future count from now. Doing so again,
    /// or at several replicas, changes nothing more.
    pub async fn redate(&self) -> Result<()> {
        // This reads every charge, which must keep no call waiting.
        let sql = "SELECT DISTINCT budget, owner FROM charges WHERE time > ?1";
        let future = Timestamp::now().checked_add(Self::CLOCK_SLACK).unwrap_or(Timestamp::MAX);
        let spenders: Vec<(String, String)> = self.all(sql, &[&future]).await?;
        self.write(move |tx| {
            spenders.iter().try_for_each(|(budget, owner)| redate_charges(tx, budget, owner))?;
            redate_grants(tx)?;
            redate_holds(tx)
        })
        .await
    }
}

/// A charge holds the total so far, so the latest stands for all.
fn redate_charges(tx: &mut Tx<'_>, budget: &str, owner: &str) -> Result<()> {
    const AHEAD: &str = "FROM charges WHERE budget = ?1 AND owner = ?2 AND time >= ?3";
    let sql = format!("SELECT total {AHEAD} ORDER BY time DESC LIMIT 1");
    let Some(total) = tx.db.one::<i64>(&sql, &[&budget, &owner, &tx.now])? else { return Ok(()) };
    tx.execute(&format!("DELETE {AHEAD}"), &[&budget, &owner, &tx.now])?;
    let sql = "INSERT INTO charges VALUES (?1, ?2, ?3, ?4)";
    tx.execute(sql, &[&budget, &owner, &tx.now, &total]).map(drop)
}

fn redate_grants(tx: &mut Tx<'_>) -> Result<()> {
    let sql = "UPDATE grants SET expires = expires - created + ?1, created = ?1 WHERE created > ?2";
    tx.execute(sql, &[&tx.now, &tx.after(Upkeep::CLOCK_SLACK)]).map(drop)
}

fn redate_holds(tx: &mut Tx<'_>) -> Result<()> {
    let sql = "SELECT call, asks FROM holds JOIN calls ON calls.id = holds.call
               WHERE expires IS NOT NULL AND updated > ?1";
    let future = tx.after(Upkeep::CLOCK_SLACK);
    let holds: Vec<(String, AsJson<Vec<Ask>>)> = tx.db.all(sql, &[&future])?;
    for (call, AsJson(asks)) in holds {
        let latest = tx.after(Hold::patience(&asks));
        let sql = "UPDATE holds SET expires = ?2 WHERE call = ?1 AND expires > ?2";
        tx.execute(sql, &[&call, &latest])?;
    }
    Ok(())
}

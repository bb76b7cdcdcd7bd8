//! The accounts that users have connected at servers. What their tokens mean is not known here.

mod flows;

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use lockgate_audit::{Event, Record};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::sql::{AsJson, row};
use crate::tx::Tx;
use crate::{ConnectedAccounts, Page, Paging, Reader, Result};

const COLUMNS: &str = "id, server, person, scopes, wanted, step_ups, connected";

/// One user's account at one server, without its tokens.
#[derive(Debug, Clone)]
pub struct Account {
    /// As [`ConnectedAccounts::account_id`] gives it.
    pub id: String,
    /// The server's name.
    pub server: String,
    /// Whose it is.
    pub person: String,
    /// The scopes that were asked for.
    pub scopes: BTreeSet<String>,
    /// The further scopes that the server has demanded since.
    pub wanted: BTreeSet<String>,
    /// How many times in a row it was connected again for more scopes.
    pub step_ups: u64,
    /// When it was last connected.
    pub connected: Timestamp,
}

/// An account with its tokens, as they were at one moment.
#[derive(Debug)]
pub struct Connected<T> {
    /// The account.
    pub account: Account,
    /// Changes whenever the tokens do.
    pub version: i64,
    /// Whether somebody is refreshing them.
    pub is_leased: bool,
    /// The tokens.
    pub tokens: T,
}

/// The sole right to refresh one version of an account's tokens, for a while.
#[derive(Debug, Clone)]
pub struct RefreshLease {
    account: String,
    version: i64,
    until: Timestamp,
}

impl ConnectedAccounts {
    /// The id that the account of `person` has, or would have. It depends on the server's `url`, so
    /// that a server which is pointed elsewhere takes no token along.
    pub fn account_id(&self, server: &str, url: &str, person: &str) -> String {
        hex::encode(&self.fingerprint("account", &[server, url, person]).0[..12])
    }

    /// Keeps an account in place of any with its id, and records that `actor` connected it.
    pub async fn connect_account(
        &self,
        account: Account,
        tokens: &impl Serialize,
        actor: String,
    ) -> Result<()> {
        let tokens = self.seal(&purpose(&account.id), tokens);
        self.write(move |tx| {
            tx.execute("DELETE FROM accounts WHERE id = ?1", &[&account.id])?;
            let sql = "INSERT INTO accounts VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, 0, ?9)";
            tx.execute(sql, &[&account, &rand::random::<i64>(), &tokens])?;
            let about = serde_json::json!({ "person": account.person, "scopes": account.scopes });
            let record = record(Event::AccountConnected, &account, Some(actor));
            tx.log(record, Some(("account", about.into())))
        })
        .await
    }

    /// An account with its tokens, if it is connected.
    pub async fn account<T: DeserializeOwned>(&self, id: &str) -> Result<Option<Connected<T>>> {
        let sql =
            format!("SELECT {COLUMNS}, version, leased_until, tokens FROM accounts WHERE id = ?1");
        let found = self.one(&sql, &[&id]).await?;
        let Some(((account, version), (leased_until, sealed))) = found else { return Ok(None) };
        let is_leased = Timestamp::now().lt(&leased_until);
        let tokens = self.unseal(WHAT, &purpose(id), sealed)?;
        Ok(Some(Connected { account, version, is_leased, tokens }))
    }

    /// Forgets an account, and records that `actor` disconnected it.
    pub async fn disconnect_account(&self, id: String, actor: String) -> Result<()> {
        self.write(move |tx| remove(tx, &id, None, Some(actor))).await
    }

    /// Notes scopes that the server demands, for the next time that the account is connected.
    pub async fn want_scopes(&self, id: String, scopes: BTreeSet<String>) -> Result<()> {
        let sql = "UPDATE accounts SET wanted = ?2 WHERE id = ?1";
        self.execute(sql, &[&id, &AsJson(scopes)]).await
    }

    /// Takes the right to refresh, unless another holds it or the tokens are past `version`.
    pub async fn lease_refresh(
        &self,
        account: String,
        version: i64,
        life: Duration,
    ) -> Result<Option<RefreshLease>> {
        self.write(move |tx| {
            let until = tx.after(life);
            let taken = tx.execute(
                "UPDATE accounts SET leased_until = ?4
                 WHERE id = ?1 AND version = ?2 AND leased_until <= ?3",
                &[&account, &version, &tx.now, &until],
            )?;
            Ok((taken > 0).then_some(RefreshLease { account, version, until }))
        })
        .await
    }

    /// Ends a lease with new tokens. They are kept even if it has run out, as the old are spent.
    pub async fn finish_refresh(&self, lease: RefreshLease, tokens: &impl Serialize) -> Result<()> {
        let tokens = self.seal(&purpose(&lease.account), tokens);
        let sql = "UPDATE accounts SET tokens = ?3, version = ?4, leased_until = 0
            WHERE id = ?1 AND version = ?2";
        let next = lease.version.wrapping_add(1);
        self.execute(sql, &[&lease.account, &lease.version, &tokens, &next]).await
    }

    /// Ends a lease with nothing changed.
    pub async fn abandon_refresh(&self, lease: RefreshLease) -> Result<()> {
        let sql = "UPDATE accounts SET leased_until = 0 WHERE id = ?1 AND leased_until = ?2";
        self.execute(sql, &[&lease.account, &lease.until]).await
    }

    /// Ends a lease and its account, whose refresh token is no longer honoured, and records that.
    pub async fn lapse_account(&self, lease: RefreshLease) -> Result<()> {
        self.write(move |tx| remove(tx, &lease.account, Some(lease.version), None)).await
    }
}

impl Reader {
    /// An account, if it is connected.
    pub async fn account_by_id(&self, id: String) -> Result<Option<Account>> {
        self.one(&format!("SELECT {COLUMNS} FROM accounts WHERE id = ?1"), &[&id]).await
    }

    /// The accounts of `person`, or of everyone, in the order of their ids.
    pub async fn accounts(&self, person: Option<String>, paging: Paging) -> Result<Page<Account>> {
        let sql = format!(
            "SELECT {COLUMNS} FROM accounts
             WHERE id > ?1 AND person = coalesce(?2, person) ORDER BY id LIMIT ?3"
        );
        self.read(move |view| {
            let after = paging.cursor.clone().unwrap_or_default();
            let accounts = view.db.all(&sql, &[&after, &person, &(paging.size() + 1)])?;
            Ok(paging.page(accounts, |account: &Account| account.id.clone()))
        })
        .await
    }
}

const WHAT: &str = "an account";

/// Tokens that are moved to another row do not open.
fn purpose(id: &str) -> String {
    format!("tokens of {id}")
}

fn remove(tx: &mut Tx<'_>, id: &str, version: Option<i64>, actor: Option<String>) -> Result<()> {
    let sql = format!(
        "DELETE FROM accounts WHERE id = ?1 AND version = coalesce(?2, version) RETURNING {COLUMNS}"
    );
    let Some(account) = tx.db.one(&sql, &[&id, &version])? else { return Ok(()) };
    // It does not say whose it was: erasing that person would not reach another's record.
    tx.log(record(Event::AccountDisconnected, &account, actor), None)
}

fn record(event: Event, account: &Account, actor: Option<String>) -> Record {
    let record = Record { actor, server: Some(account.server.clone()), ..Record::of(event) };
    record.with("account", &*account.id)
}

row! {
    Account { id, server, person, scopes as AsJson, wanted as AsJson, step_ups, connected }
}

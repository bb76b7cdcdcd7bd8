//! What connecting an account needs kept on the way: the attempt, and the gateway's own client.

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::WHAT;
use crate::{ConnectedAccounts, Result};

const FLOW: &str = "account flow";
const CLIENT: &str = "oauth client";

impl ConnectedAccounts {
    /// Keeps an attempt to connect `account`, in place of any earlier one, for `person` alone.
    pub async fn begin_flow(
        &self,
        account: String,
        (person, state): (&str, &str),
        flow: &impl Serialize,
        life: Duration,
    ) -> Result<()> {
        let state = self.fingerprint(FLOW, &[person, state]);
        let sealed = self.seal(FLOW, flow);
        self.write(move |tx| {
            let expires = tx.after(life);
            let sql = "DELETE FROM account_flows WHERE account = ?1 OR expires <= ?2";
            tx.execute(sql, &[&account, &tx.now])?;
            let sql = "INSERT INTO account_flows VALUES (?1, ?2, ?3, ?4)";
            tx.execute(sql, &[&account, &state, &sealed, &expires]).map(drop)
        })
        .await
    }

    /// Takes out the attempt with this state, if `person` began it. That works once.
    pub async fn spend_flow<T: DeserializeOwned>(
        &self,
        person: &str,
        state: &str,
    ) -> Result<Option<T>> {
        let state = self.fingerprint(FLOW, &[person, state]);
        let sql = "DELETE FROM account_flows WHERE state = ?1 AND expires > ?2 RETURNING sealed";
        let spent = self.write(move |tx| tx.db.one(sql, &[&state, &tx.now]));
        spent.await?.map(|sealed| self.unseal(WHAT, FLOW, sealed)).transpose()
    }

    /// The client that was registered under `name`, unless its time is over.
    pub async fn oauth_client<T: DeserializeOwned>(&self, name: &[&str]) -> Result<Option<T>> {
        let id = self.fingerprint(CLIENT, name);
        let sql = "SELECT sealed FROM oauth_clients WHERE id = ?1 AND expires > ?2";
        let found = self.one(sql, &[&id, &Timestamp::now()]).await?;
        found.map(|sealed| self.unseal(WHAT, CLIENT, sealed)).transpose()
    }

    /// Keeps a registered client under `name`, for `life`.
    pub async fn keep_oauth_client(
        &self,
        name: &[&str],
        client: &impl Serialize,
        life: Duration,
    ) -> Result<()> {
        let id = self.fingerprint(CLIENT, name);
        let sealed = self.seal(CLIENT, client);
        self.write(move |tx| tx.keep("oauth_clients", id, sealed, life)).await
    }
}

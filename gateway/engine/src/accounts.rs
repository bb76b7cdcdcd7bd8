//! Users' own accounts at servers: offering the way to connect one, and telling clients of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use lockgate_audit::Event;
use lockgate_config::ServerName;
use lockgate_identity::Principal;
use lockgate_store::{Account, Error as StoreError, LogFilter, Paging};
use lockgate_upstream::{Accounts, ApiKey, Callback, CredentialError, Flow, UserKeys};
use lockgate_wire::Json;
use serde_json::{Value, json};

use crate::catalog::Server;
use crate::replicas::PeerMessage;
use crate::{Engine, Route};

const CONNECT_TOOL: &str = "connect_account";

/// Why an account was not connected or disconnected.
#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    /// The callback is not for this person, or not now.
    #[error("you have not begun to connect this account, or it took too long; begin again")]
    NoSuchFlow,
    /// The authorization server cannot be used or said no, or the store failed.
    #[error(transparent)]
    Credential(#[from] CredentialError),
}

impl Engine {
    /// The servers at which users connect accounts, in the order of the config.
    pub fn account_servers(&self) -> Vec<(ServerName, Accounts)> {
        let of = |it: &Arc<Server>| Some((it.name().clone(), it.upstream.accounts()?.clone()));
        self.catalog().on(&Route::All).iter().filter_map(of).collect()
    }

    /// The servers to which users bring their own API keys, in the order of the config.
    pub fn key_servers(&self) -> Vec<(ServerName, UserKeys)> {
        let of = |it: &Arc<Server>| Some((it.name().clone(), it.upstream.user_keys()?.clone()));
        self.catalog().on(&Route::All).iter().filter_map(of).collect()
    }

    /// Keeps a person's own key among `keys`, and tells their clients of the new lists.
    pub async fn enter_key(
        &self,
        by: &Principal,
        keys: &UserKeys,
        key: &ApiKey,
    ) -> Result<Account, StoreError> {
        let account = keys.keep(&by.subject.person(), key, by.id().to_string()).await?;
        self.announce_account(&account).await;
        Ok(account)
    }

    /// Ends a flow that this same person began, and tells their clients of the new lists.
    pub async fn connect_account(
        &self,
        by: &Principal,
        callback: Callback,
    ) -> Result<Account, AccountError> {
        let flow = self.store().accounts.spend_flow(&by.subject.person(), &callback.state).await;
        let flow: Flow = flow.map_err(CredentialError::from)?.ok_or(AccountError::NoSuchFlow)?;
        let accounts = self.accounts_at(&flow.server).ok_or(AccountError::NoSuchFlow)?;
        let account = accounts.complete(flow, callback, by.id().to_string()).await?;
        self.announce_account(&account).await;
        Ok(account)
    }

    /// Forgets an account, and ends its sessions.
    pub async fn disconnect_account(
        &self,
        account: &Account,
        actor: String,
    ) -> Result<(), CredentialError> {
        match self.accounts_at(&account.server) {
            Some(accounts) => accounts.disconnect(&account.id, actor).await?,
            None => self.store().accounts.disconnect_account(account.id.clone(), actor).await?,
        };
        self.announce_account(account).await;
        Ok(())
    }

    /// Disconnects the accounts that are a principal's own, which hold its address and its tokens.
    /// An agent's key only borrows those of its user.
    pub(crate) async fn disconnect_accounts_of(
        &self,
        principal: &str,
        actor: &str,
    ) -> Result<(), StoreError> {
        for id in self.account_ids_of(principal).await? {
            let Some(account) = self.reader().account_by_id(id).await? else { continue };
            // Only the store can fail here: a token that is not revoked is forgotten all the same.
            if let Err(CredentialError::Store(cause)) =
                self.disconnect_account(&account, actor.to_owned()).await
            {
                return Err(cause);
            }
        }
        Ok(())
    }

    /// Ends the person's sessions with the server, and tells their clients of the new lists.
    pub(crate) fn account_changed(&self, server: &str, person: &str) {
        if let Some(server) = self.catalog().server(server) {
            server.upstream.start_afresh(person);
        }
    }

    async fn account_ids_of(&self, principal: &str) -> Result<BTreeSet<String>, StoreError> {
        let paging = || Paging { cursor: None, limit: Some(1000) };
        let mut ids = BTreeSet::new();
        if let Some(person) = self.identity().find_person(principal).await? {
            let own = self.reader().accounts(Some(person.subject.person()), paging()).await?;
            ids.extend(own.items.into_iter().map(|account| account.id));
        }
        // The credential may be gone by now, but the log knows what it has connected.
        let filter = LogFilter {
            principal: Some(principal.to_owned()),
            event: Some(Event::AccountConnected.to_string()),
            ..LogFilter::default()
        };
        for entry in self.audit().search(filter, paging()).await?.items {
            let id = entry.record.detail.get("account").and_then(Value::as_str);
            ids.extend(id.map(String::from));
        }
        Ok(ids)
    }

    fn accounts_at(&self, server: &str) -> Option<Accounts> {
        self.catalog().server(server)?.upstream.accounts().cloned()
    }

    async fn announce_account(&self, Account { server, person, .. }: &Account) {
        self.account_changed(server, person);
        // A replica that misses this still reads the tokens from the store.
        let word = PeerMessage::Account { server: server.clone(), person: person.clone() };
        self.tell_replicas(&word).await.ok();
    }
}

/// Stands in for the tools of a server that cannot be listed without an account. It needs no code of
/// its own: until there is one, a call of any name on that server is answered with the link.
pub(crate) fn connect_tool(server: &ServerName, route: &Route) -> Json {
    let name = match route {
        Route::All | Route::Set(_) => format!("{server}__{CONNECT_TOOL}"),
        Route::One(_) => CONNECT_TOOL.to_owned(),
    };
    let description = format!(
        "The tools of `{server}` need the user's own account there. This gives a link for the user \
         to open. Once they have connected it, those tools take the place of this one."
    );
    Json::from(json!({
        "name": name,
        "description": description,
        "inputSchema": { "type": "object", "properties": {} },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    }))
}

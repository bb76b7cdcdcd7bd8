//! People: all the credentials that have one `user`, in any case of its letters.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use lockgate_config::KeyKind;
use lockgate_policy::Action;
use lockgate_store::{Disabling, Error, Heirs, Issuer};

use crate::keys::check_user;
use crate::{Identity, KeyError, Principal};

/// An admin of the provider's who has stayed away for longer may have been dropped there.
const LATELY: SignedDuration = SignedDuration::from_hours(30 * 24);

/// All that is known of who one person is.
#[derive(Debug, Default)]
pub struct Person {
    /// Their address, in lower case.
    pub user: String,
    /// Their principals, in force or not. One of the provider's stands once for each listener.
    pub principals: Vec<Arc<Principal>>,
    /// The latest time that they were disabled, if ever.
    pub disabling: Option<Disabling>,
}

impl Person {
    /// The ids of their principals.
    pub fn ids(&self) -> BTreeSet<String> {
        self.principals.iter().map(|principal| principal.id().to_string()).collect()
    }

    /// Whether the gateway has ever heard of them.
    pub fn is_known(&self) -> bool {
        !self.principals.is_empty() || self.disabling.is_some()
    }

    /// Their disabling, unless they have been enabled since.
    pub fn disabled(&self) -> Option<&Disabling> {
        self.disabling.as_ref().filter(|disabling| disabling.enabled.is_none())
    }
}

impl Identity {
    /// Everybody whose address is known, in its order.
    pub async fn people(&self) -> Result<Vec<Person>, Error> {
        let mut people = BTreeMap::<String, Person>::new();
        for user in self.store.disabled_users().await? {
            people.entry(user.clone()).or_default().disabling = self.store.disabling(&user).await?;
        }
        for principal in self.principals().await? {
            if let Some(user) = &principal.subject.user {
                people.entry(user.to_lowercase()).or_default().principals.push(principal);
            }
        }
        Ok(people.into_iter().map(|(user, person)| Person { user, ..person }).collect())
    }

    /// The person with this address, known or not.
    pub async fn person(&self, user: &str) -> Result<Person, Error> {
        let user = user.to_lowercase();
        let mut principals = self.principals().await?;
        principals.retain(|principal| principal.is_of(&user));
        Ok(Person { disabling: self.store.disabling(&user).await?, principals, user })
    }

    /// Whether somebody with this address, who has no credential yet, could sign in to the console.
    pub async fn would_admit(&self, user: &str) -> Result<bool, Error> {
        let disabling = self.store.disabling(&user.to_lowercase()).await?;
        Ok(self.sso.is_some() && disabling.is_none_or(|it| it.enabled.is_some()))
    }

    /// Every id under which the log may tell of a person.
    pub async fn ids_in_the_log(&self, person: &Person) -> Result<BTreeSet<String>, Error> {
        let mut ids = BTreeSet::from_iter(self.store.past_principals(&person.user).await?);
        // A key of the config may have passed to somebody else, whose records it now names too.
        for principal in self.principals().await? {
            if !principal.is_of_provider() && principal.subject.user.is_some() {
                ids.remove(&**principal.id());
            }
        }
        ids.extend(person.ids());
        // What they made under an earlier address has that as its `user`.
        for key in self.keys().await? {
            if key.maker.as_ref().is_some_and(|it| it.starts_with("user:") && ids.contains(it)) {
                ids.insert(key.principal());
            }
        }
        ids.extend(person.disabling.as_ref().map(|_| self.store.person_id(&person.user)));
        Ok(ids)
    }

    /// Disables a person, and ends all of theirs but their accounts.
    pub async fn disable(
        &self,
        user: &str,
        actor: String,
        reason: Option<String>,
    ) -> Result<(), KeyError> {
        check_user(user)?;
        let user = user.to_lowercase();
        // By id, since the two listeners may know one subject under two addresses.
        let ids = self.person(&user).await?.ids();
        let heirs = self.heirs(|admin| ids.contains(&**admin.id())).await?;
        let keys = self.configured.values().map(|(_, principal)| principal);
        let theirs = keys.chain(self.certificates.principals()).filter(|it| it.is_of(&user));
        let configured = theirs.map(|it| self.store.credential(&it.subject, self.issuer(it)));
        let configured = configured.collect();
        let ended = self.store.disable(user, configured, heirs, actor, reason).await?;
        ended.map_err(|_| KeyError::LastAdmin)
    }

    /// Lets a person sign in again.
    pub async fn enable(
        &self,
        user: &str,
        actor: String,
        reason: Option<String>,
    ) -> Result<(), Error> {
        self.store.enable(user.to_lowercase(), actor, reason).await
    }

    /// The admins who would be left without those that `leave`. The store says which are in force.
    pub(crate) async fn heirs(&self, leaves: impl Fn(&Principal) -> bool) -> Result<Heirs, Error> {
        let mut admins = self.principals().await?;
        admins.retain(|principal| self.is_admin(principal));
        if !admins.iter().any(|admin| leaves(admin)) {
            return Ok(Heirs::default());
        }
        let mut heirs = Vec::new();
        for admin in admins.iter().filter(|admin| !leaves(admin)) {
            let issuer = self.issuer(admin);
            if issuer != Issuer::Provider || self.has_come_lately(admin).await? {
                heirs.push(self.store.credential(&admin.subject, issuer));
            }
        }
        Ok(Heirs(Some(heirs)))
    }

    pub(crate) fn is_admin(&self, principal: &Principal) -> bool {
        let Some(rules) = &self.rules else { return false };
        principal.kind == KeyKind::Person
            && rules.policy.permits(&principal.subject, Action::Manage)
    }

    async fn has_come_lately(&self, admin: &Principal) -> Result<bool, Error> {
        let seen = self.store.seen_principal(admin.id().to_string(), KeyKind::Person).await?;
        let is_recent = seen.is_some_and(|it| Timestamp::now().duration_since(it.expires) < LATELY);
        Ok(is_recent && self.find_person(admin.id()).await?.is_some())
    }
}

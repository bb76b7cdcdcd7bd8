//! Naming a deputy while one is away.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use jiff::{SignedDuration, Timestamp};
use lockgate_engine::{Away, Engine};
use lockgate_policy::{Action, Subject};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::audit::Deadline;
use super::{Nothing, Page, Routes, principal_id};
use crate::auth::Person;
use crate::extract::Body;
use crate::problem::{Problem, Result};

const LONGEST_ABSENCE: SignedDuration = SignedDuration::from_hours(366 * 24);
/// How many people an error names.
const NAMED: usize = 10;

/// Another approver.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Colleague {
    /// A principal of theirs.
    pub principal: Arc<str>,
    /// Their address.
    pub user: Option<String>,
    /// When they are back, if they are away.
    pub away_until: Option<Timestamp>,
}

/// Who stands in for you, and for whom you do.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct Deputyship {
    /// Your deputy, if you are away.
    pub deputy: Option<Colleague>,
    /// When you are back.
    pub until: Option<Timestamp>,
    /// Those who are away and have named you.
    pub stands_in_for: Vec<Colleague>,
}

/// Who is to stand in for you.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NameDeputy {
    /// Their address, or their principal.
    pub to: String,
    /// When you are back, within a year: a length from now such as `7d`, a date in UTC, or RFC 3339.
    #[schema(value_type = String)]
    pub until: Deadline,
}

pub(super) fn routes() -> Routes {
    Routes::default()
        .route(Action::ActForSelf, routes!(show_deputy))
        .route(Action::ActForSelf, routes!(list_colleagues))
        .route(Action::ActForSelf, routes!(name_deputy))
        .route(Action::ActForSelf, routes!(dismiss_deputy))
}

/// Who stands in for you, and for whom you do.
#[utoipa::path(get, path = "/deputy", tag = "approvals",
    responses((status = OK, body = Deputyship)))]
async fn show_deputy(State(engine): State<Engine>, person: Person) -> Result<Json<Deputyship>> {
    let viewer = person.0.subject.person();
    let away = engine.away().await?;
    let own = away.iter().find(|it| it.person.person() == viewer);
    let theirs = away.iter().filter(|it| it.deputy.person() == viewer);
    Ok(Json(Deputyship {
        deputy: own.map(|it| Colleague::of(&it.deputy, &away)),
        until: own.map(|it| it.until),
        stands_in_for: theirs.map(|it| Colleague::of(&it.person, &away)).collect(),
    }))
}

/// The people who can be your deputy: those who approve for a rule that you approve for.
#[utoipa::path(get, path = "/deputy/colleagues", tag = "approvals",
    responses((status = OK, body = Page<Colleague>)))]
async fn list_colleagues(
    State(engine): State<Engine>,
    person: Person,
) -> Result<Json<Page<Colleague>>> {
    let colleagues = engine.colleagues(&person.0.subject).await?;
    Ok(Json(Colleague::list(colleagues, &engine.away().await?).into_iter().collect()))
}

/// Names your deputy. Your calls are put before them where a rule lets both of you decide.
#[utoipa::path(post, path = "/deputy", tag = "approvals", request_body = NameDeputy,
    responses((status = OK, body = Deputyship)))]
async fn name_deputy(
    State(engine): State<Engine>,
    person: Person,
    Body(NameDeputy { to, until: Deadline(until) }): Body<NameDeputy>,
) -> Result<Json<Deputyship>> {
    let absence = until.duration_since(Timestamp::now());
    if !absence.is_positive() || absence > LONGEST_ABSENCE {
        return Err(Problem::unprocessable("your return must lie ahead, and within a year"));
    }
    let deputy = choose(&engine.colleagues(&person.0.subject).await?, &to).map_err(|others| {
        let rule = "a deputy must be somebody else who approves for a rule that you approve for";
        Problem::forbidden(format!("{rule}; {others}"))
    })?;
    engine.name_deputy(&Away { person: person.0.subject.clone(), deputy, until }).await?;
    show_deputy(State(engine), person).await
}

/// Says that you are back.
#[utoipa::path(post, path = "/deputy/dismiss", tag = "approvals",
    responses((status = OK, body = Deputyship)))]
async fn dismiss_deputy(
    State(engine): State<Engine>,
    person: Person,
    _: Body<Nothing>,
) -> Result<Json<Deputyship>> {
    engine.dismiss_deputy(&person.0.subject).await?;
    show_deputy(State(engine), person).await
}

/// The one of `people` that `name` stands for, or else words for who there is.
pub(super) fn choose(people: &[Arc<Subject>], name: &str) -> Result<Arc<Subject>, String> {
    let name = name.trim();
    let (id, person) = (principal_id(name), Subject::person_named(name));
    if let Some(found) = people.iter().find(|it| *it.id == id || it.person() == person) {
        return Ok(found.clone());
    }
    let others = Colleague::list(people.to_vec(), &[]);
    let names: Vec<_> = others.iter().take(NAMED).map(Colleague::name).collect();
    Err(match others.len() {
        0 => "there is nobody".to_owned(),
        1..=NAMED => format!("choose {}", names.join(" or ")),
        all => format!("choose {} or one of {} more", names.join(", "), all - NAMED),
    })
}

impl Colleague {
    /// What people call them.
    pub fn name(&self) -> &str {
        self.user.as_deref().unwrap_or(&self.principal)
    }

    pub(super) fn of(subject: &Subject, away: &[Away]) -> Self {
        let absence = away.iter().find(|it| it.person.person() == subject.person());
        Self {
            principal: subject.id.clone(),
            user: subject.user.clone(),
            away_until: absence.map(|it| it.until),
        }
    }

    /// One for each person. A person's principals must stand together in `subjects`.
    pub(super) fn list(mut subjects: Vec<Arc<Subject>>, away: &[Away]) -> Vec<Self> {
        subjects.dedup_by_key(|subject| subject.person());
        subjects.iter().map(|subject| Self::of(subject, away)).collect()
    }
}

//! One connection, for a thread that waits for it.

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error as _;
use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::{join, join_all};
use futures_util::stream::{StreamExt, TryStreamExt, poll_fn};
use tokio::runtime::{self, Runtime};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_postgres::config::LoadBalanceHosts;
use tokio_postgres::types::Type;
use tokio_postgres::{AsyncMessage, Client, Row, Statement};
use tokio_util::task::AbortOnDropHandle;

use super::dialect::{Column, Parameter};
use super::{Address, STILL_PRIMARY, dialect};
use crate::{Error, Result};

/// A server that is silent this long is taken for gone.
const TIMEOUT: Duration = Duration::from_secs(30);
/// How often a connection that only listens shows that it is alive.
const QUIET: Duration = Duration::from_secs(5);
/// Statements that share a round trip. Up to 30 futures that are joined begin in their order.
const PIPELINE: usize = 24;
/// Whatever the server's default, a commit returns only once it is flushed.
const SETUP: &str = "SELECT set_config('synchronous_commit', 'on', false)
                     WHERE current_setting('synchronous_commit') = 'off'";

/// One thread drives every connection. It is not one of those that serve, since a replica that is
/// busy must not keep the others waiting for the lock.
static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
    runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .thread_name("postgres")
        .enable_all()
        .build()
});

pub(super) struct Session {
    client: Client,
    notifications: mpsc::UnboundedReceiver<String>,
    /// By their text. One text may be given values of different types.
    statements: RefCell<HashMap<String, Vec<Statement>>>,
    /// They go out before the next statement that is waited for, in the same round trip.
    unsent: RefCell<Vec<(Statement, Vec<Column>)>>,
    connection: AbortOnDropHandle<()>,
}

impl Session {
    pub(super) fn open(address: &Address) -> Result<Self> {
        let (heard, notifications) = mpsc::unbounded_channel();
        let (client, connection) = block_on(async {
            let mut config = address.config.clone();
            let (client, mut connection) = loop {
                match timeout(address.patience, config.connect(address.tls.clone())).await {
                    Ok(connected) => break connected?,
                    // A host that accepts and then hangs must not always come before the others.
                    Err(_) => config.load_balance_hosts(LoadBalanceHosts::Random),
                };
            };
            let connection = tokio::spawn(async move {
                let mut messages = poll_fn(|context| connection.poll_message(context));
                while let Some(Ok(message)) = messages.next().await {
                    if let AsyncMessage::Notification(notification) = message {
                        heard.send(notification.payload().to_owned()).ok();
                    }
                }
            });
            Ok::<_, tokio_postgres::Error>((client, AbortOnDropHandle::new(connection)))
        })??;
        let (statements, unsent) = Default::default();
        let session = Self { client, notifications, statements, unsent, connection };
        session.run(SETUP)?;
        Ok(session)
    }

    /// Runs statements that have no parameters.
    pub(super) fn run(&self, sql: &str) -> Result<()> {
        self.wait(self.client.batch_execute(sql))
    }

    /// Runs a query whose columns may differ each time, so that it cannot be kept prepared.
    pub(super) fn fetch(&self, sql: &str) -> Result<Vec<Row>> {
        self.wait(self.client.query_typed(sql, &[]))
    }

    /// The statement's rows, and how many it has changed.
    pub(super) fn query(&self, sql: &str, values: &[impl Parameter]) -> Result<(Vec<Row>, usize)> {
        let statement = self.prepare(sql, values)?;
        self.wait(async {
            let mut answer = std::pin::pin!(self.client.query_raw(&statement, values).await?);
            let rows = answer.as_mut().try_collect().await?;
            Ok((rows, answer.rows_affected().unwrap_or_default() as usize))
        })
    }

    /// Runs a statement along with the next one that is waited for.
    pub(super) fn send(&self, sql: &str, columns: Vec<Column>) -> Result<()> {
        let statement = self.prepare(sql, &columns)?;
        self.unsent.borrow_mut().push((statement, columns));
        if self.unsent.borrow().len() < PIPELINE { Ok(()) } else { self.settle() }
    }

    pub(super) fn settle(&self) -> Result<()> {
        self.wait(async { Ok(()) })
    }

    pub(super) fn roll_back(&self) -> Result<()> {
        self.unsent.take();
        self.run("ROLLBACK")
    }

    /// None if there has been none for a while, and the server is still there.
    pub(super) fn next_notification(&mut self) -> Result<Option<String>> {
        match block_on(async { timeout(QUIET, self.notifications.recv()).await })? {
            Ok(Some(message)) => Ok(Some(message)),
            _ => self.run(STILL_PRIMARY).map(|()| None),
        }
    }

    fn prepare(&self, sql: &str, values: &[impl Parameter]) -> Result<Statement> {
        let types: Vec<_> = values.iter().map(Parameter::postgres_type).collect();
        let fits = |statement: &&Statement| {
            let mut pairs = types.iter().zip(statement.params());
            pairs.all(|(given, taken)| given == taken || *given == Type::UNKNOWN)
        };
        let mut statements = self.statements.borrow_mut();
        if let Some(statement) = statements.get(sql).into_iter().flatten().find(fits) {
            return Ok(statement.clone());
        }
        let statement = self.wait(self.client.prepare_typed(&dialect::statement(sql), &types))?;
        statements.entry(sql.to_owned()).or_default().push(statement.clone());
        Ok(statement)
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
        let unsent = self.unsent.take();
        let earlier = unsent.iter().map(|(sql, columns)| self.client.execute_raw(sql, columns));
        // A timeout leaves the connection in no known state.
        let (earlier, outcome) =
            block_on(join(join_all(earlier), work)).inspect_err(|_| self.connection.abort())?;
        // After one has failed, the others say only that the transaction is spoilt.
        earlier.into_iter().try_for_each(|outcome| outcome.map(drop))?;
        Ok(outcome?)
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> Result<T> {
    let failure = |cause: String| Error::Database(Arc::new(io::Error::other(cause)));
    let runtime = RUNTIME.as_ref().map_err(|cause| failure(cause.to_string()))?;
    let outcome = runtime.block_on(async { timeout(TIMEOUT, work).await });
    outcome.map_err(|_| failure("PostgreSQL does not answer".to_owned()))
}

/// The server's `DETAIL` is left out, since it quotes rows.
impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        let cause = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(source)) => format!("{error}: {source}"),
            (None, None) => error.to_string(),
        };
        Self::Database(Arc::new(io::Error::other(format!("PostgreSQL: {cause}"))))
    }
}

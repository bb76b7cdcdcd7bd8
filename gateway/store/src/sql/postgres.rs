//! The database that several replicas share. Its transactions and their locks, and
//! `LISTEN`/`NOTIFY`, are all the coordination that there is.

mod address;
mod dialect;
mod session;

use std::cell::{Cell, Ref, RefCell};

pub(crate) use address::Address;
use session::Session;

use super::{Connection, Database, Erasing, Rewriting, Rows, Value, Visit, pending};
use crate::{Error, Result};

const CHANNEL: &str = "lockgate";
/// Writers take turns, so that each decision sees all before it, and there is one tree. A replica
/// that freezes in its turn is thrown off, whether it has stopped sending or receiving.
const BEGIN_WRITE: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = 2500; SET LOCAL tcp_user_timeout = 2500;
    SELECT pg_advisory_xact_lock(hashtext('lockgate'), hashtext(current_schema()))";
const BEGIN_READ: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
/// Fails on a node that has become a standby or been made read-only, which is then left. One such
/// would refuse every write, and answer reads from the past.
const STILL_PRIMARY: &str = "SELECT 1 / (NOT pg_is_in_recovery()
    AND current_setting('default_transaction_read_only') = 'off')::int";
/// Rows that a scan fetches at a time.
const STRIDE: usize = 1000;

/// Connects again by itself, but only between transactions.
struct Link {
    address: Address,
    session: RefCell<Option<Session>>,
    /// The scans that are open.
    scans: Cell<u32>,
}

impl Database for Address {
    fn connect(&self) -> Result<Box<dyn Connection>> {
        Ok(Box::new(Link { address: self.clone(), session: RefCell::default(), scans: 0.into() }))
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn listen(&self, hear: &mut dyn FnMut(Option<&str>) -> bool) -> Result<()> {
        let mut session = Session::open(self)?;
        session.run(&format!("LISTEN {CHANNEL}"))?;
        let mut wanted = hear(None);
        while wanted {
            wanted = hear(Some(session.next_notification()?.as_deref().unwrap_or_default()));
        }
        Ok(())
    }
}

impl Link {
    /// A connection may have died or been demoted while it was idle, which shows only now and has cost nothing.
    fn begin(&self, sql: &str) -> Result<()> {
        self.scans.set(0);
        let sql = &format!("{sql}; {STILL_PRIMARY}");
        let idle = self.session.take().filter(|session| session.run(sql).is_ok());
        let fresh = || Session::open(&self.address).and_then(|it| it.run(sql).map(|()| it));
        self.session.replace(Some(idle.map_or_else(fresh, Ok)?));
        Ok(())
    }

    fn session(&self) -> Result<Ref<'_, Session>> {
        Ref::filter_map(self.session.borrow(), Option::as_ref).map_err(|_| Error::Closed)
    }
}

impl Connection for Link {
    fn migrate(&self) -> Result<()> {
        self.begin_write()?;
        self.session()?.run("CREATE TABLE IF NOT EXISTS formats (format BIGINT PRIMARY KEY)")?;
        let db: &dyn Connection = self;
        let found = db.one("SELECT count(*) FROM formats", &[])?.unwrap_or_default();
        for (migration, format) in pending(found)? {
            self.session()?.run(&dialect::tables(migration))?;
            db.execute("INSERT INTO formats VALUES (?1)", &[&format])?;
        }
        self.commit()
    }

    fn begin_write(&self) -> Result<()> {
        self.begin(BEGIN_WRITE)
    }

    fn begin_read(&self) -> Result<()> {
        self.begin(BEGIN_READ)
    }

    /// `COMMIT` alone would report success for a transaction that had failed.
    fn commit(&self) -> Result<()> {
        self.session()?.run("SELECT; COMMIT")
    }

    fn roll_back(&self) {
        let session = self.session.take();
        self.session.replace(session.filter(|session| session.roll_back().is_ok()));
    }

    fn run(&self, sql: &str, values: &[Value], visit: Visit<'_>) -> Result<usize> {
        let (rows, changed) = self.session()?.query(sql, values)?;
        visit_all(&rows, visit).map(|()| changed)
    }

    fn run_for(&self, sql: &str, rows: Rows, visit: Option<Visit<'_>>) -> Result<()> {
        let (query, columns) = dialect::rows(rows);
        let sql = &sql.replacen("?ROWS", &query, 1);
        match visit {
            Some(visit) => visit_all(&self.session()?.query(sql, &columns)?.0, visit),
            None => self.session()?.send(sql, columns),
        }
    }

    fn settle(&self) -> Result<()> {
        self.session()?.settle()
    }

    fn stream(&self, sql: &str, values: &[Value], visit: Visit<'_>) -> Result<()> {
        // A visitor may scan too.
        let depth = self.scans.replace(self.scans.get() + 1);
        self.run(&format!("DECLARE scan{depth} NO SCROLL CURSOR FOR {sql}"), values, visit)?;
        loop {
            let rows = self.session()?.fetch(&format!("FETCH {STRIDE} FROM scan{depth}"))?;
            visit_all(&rows, visit)?;
            if rows.len() < STRIDE {
                self.scans.set(depth);
                return self.session()?.run(&format!("CLOSE scan{depth}"));
            }
        }
    }

    fn notify(&self, message: &str) -> Result<()> {
        let sql = "SELECT pg_notify(column1, column2) FROM (?ROWS) AS message";
        Rows::of([(CHANNEL, message)]).execute(self, sql)
    }
}

/// Rows that are gone stay in PostgreSQL's files and journal until it reuses their room.
impl Erasing for Link {
    fn shred_payloads(&self, ids: &[u64]) -> Result<()> {
        Rows::of(ids).execute(self, "DELETE FROM payloads WHERE id IN (?ROWS)")
    }

    fn reclaim_payloads(&self) -> Result<bool> {
        Ok(false)
    }

    fn rewrite(&self, _table: &str, _at: Rewriting) -> Result<Rewriting> {
        Ok(Rewriting::Done)
    }

    fn purge_journal(&self) -> Result<bool> {
        self.roll_back();
        Ok(true)
    }
}

fn visit_all(rows: &[tokio_postgres::Row], visit: Visit<'_>) -> Result<()> {
    for row in rows {
        let columns: Result<Vec<Value>, _> = (0..row.len()).map(|it| row.try_get(it)).collect();
        visit(&mut columns?.into_iter())?;
    }
    Ok(())
}

//! The gateways on one store, and what can befall them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lockgate_tests::{Gate, Postgres, psql};

use super::load::Load;

pub(super) struct Fleet {
    pub(super) gates: Vec<Gate>,
    /// How long the latest start has taken.
    pub(super) start_takes: Duration,
    database: Option<Database>,
}

struct Database {
    server: Arc<Postgres>,
    url: String,
    /// The lease of each replica that is running.
    leases: Vec<Option<String>>,
}

impl Fleet {
    /// One gateway on SQLite, or more on a PostgreSQL server of their own.
    pub(super) async fn start(replicas: usize) -> Self {
        let database = (replicas > 1).then(|| {
            let server = Arc::new(Postgres::start(None));
            Database { url: server.database(), server, leases: vec![None; replicas] }
        });
        let servers = Load::servers();
        let gate = |_| match &database {
            Some(database) => Load::setup(&servers).postgres(&database.url).unstarted(),
            None => Load::setup(&servers).sqlite().unstarted(),
        };
        let gates = (0..replicas).map(gate).collect();
        let mut fleet = Self { gates, start_takes: Duration::ZERO, database };
        for replica in 0..replicas {
            fleet.restart(replica).await;
        }
        fleet
    }

    pub(super) async fn kill(&mut self, replica: usize) {
        self.gates[replica].kill().await;
        if let Some(database) = &mut self.database {
            database.leases[replica] = None;
        }
    }

    /// Ends the leases of the dead, which spares the wait for them to lapse, and starts a replica.
    pub(super) async fn restart(&mut self, replica: usize) {
        self.end_leases().await;
        let began = Instant::now();
        self.gates[replica].restart().await;
        self.start_takes = began.elapsed();
        if let Some(database) = &mut self.database {
            let newest = "SELECT quote_literal(id) FROM leases ORDER BY since DESC LIMIT 1";
            database.leases[replica] = Some(database.ask(newest.into()).await);
        }
    }

    /// Starts a replica, and kills it after that share of the time that a start takes.
    pub(super) async fn kill_while_starting(&mut self, replica: usize, share: f64) {
        self.end_leases().await;
        self.gates[replica].kill_while_starting(self.start_takes.mul_f64(share)).await;
    }

    /// Stops the database in that way, and starts it again.
    pub(super) async fn restart_database(&self, stop: fn(&Postgres)) {
        let server = self.database.as_ref().unwrap().server.clone();
        aside(move || {
            stop(&server);
            server.resume();
        })
        .await;
    }

    async fn end_leases(&self) {
        let Some(database) = &self.database else { return };
        let living: Vec<_> = database.leases.iter().flatten().map(|it| it.trim()).collect();
        if !living.is_empty() {
            database
                .ask(format!("DELETE FROM leases WHERE id NOT IN ({})", living.join(",")))
                .await;
        }
    }
}

impl Database {
    async fn ask(&self, sql: String) -> String {
        let url = self.url.clone();
        aside(move || psql(&url, &sql)).await
    }
}

/// Off the thread of the clients and servers, which go on meanwhile.
pub(super) async fn aside<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap()
}

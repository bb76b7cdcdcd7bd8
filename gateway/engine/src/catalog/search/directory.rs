//! One list of tools, ready to be searched. It is made of what its callers are shown and of
//! nothing else, so no other tool is found, and none bears on the order.

use std::sync::{Arc, Weak};
use std::time::Duration;

use lockgate_search::{Document, Index, Vector};
use lockgate_wire::{Json, Object};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::Embedder;

#[derive(Debug)]
pub(super) struct Directory {
    definitions: Vec<Json>,
    index: Index,
    /// What is embedded of each tool. There are none without an embedder.
    texts: Vec<String>,
    vectors: watch::Sender<Vectors>,
    embedder: Option<Arc<Embedder>>,
}

#[derive(Debug)]
enum Vectors {
    Missing,
    /// With when they were sent for, or some last came.
    Coming(Instant),
    Here(Arc<[Vector]>),
}

impl Directory {
    pub(super) fn new(definitions: Vec<Json>, embedder: Option<Arc<Embedder>>) -> Self {
        let documents = Vec::from_iter(definitions.iter().map(document));
        let mut texts = Vec::new();
        let mut vectors = Vectors::Missing;
        if let Some(embedder) = &embedder {
            texts.extend(documents.iter().map(Document::prose));
            vectors = embedder.recall(&texts).into();
        }
        Self {
            definitions,
            index: Index::new(&documents),
            texts,
            vectors: watch::Sender::new(vectors),
            embedder,
        }
    }

    /// About how many bytes it takes, without the vectors that it shares with others.
    pub(super) fn size(&self) -> usize {
        let definitions = self.definitions.iter().map(|it| it.text().len() + size_of::<Json>());
        let texts = self.texts.iter().map(|it| it.len() + size_of::<(String, Vector)>());
        self.index.size() + definitions.chain(texts).sum::<usize>()
    }

    pub(super) fn by_words(&self, query: &str, limit: usize) -> Json {
        self.at(&self.index.by_words(query, limit))
    }

    /// None while that cannot be done. What `masked` gives is sent in the query's place.
    pub(super) async fn by_meaning(
        self: &Arc<Self>,
        query: &str,
        limit: usize,
        masked: impl FnOnce() -> Option<String>,
    ) -> Option<Json> {
        let embedder = self.embedder()?;
        self.prepare();
        let vectors = self.vectors(embedder.settings.timeout).await?;
        let asked = embedder.query(&masked()?).await?;
        if vectors.iter().any(|it| it.dimensions() != asked.dimensions()) {
            embedder.start_over();
            self.vectors.send_replace(Vectors::Missing);
            return None;
        }
        Some(self.at(&self.index.by_meaning(query, &asked, &vectors, limit)))
    }

    /// Sends for the tools' vectors, if they are missing.
    pub(super) fn prepare(self: &Arc<Self>) {
        let Some(embedder) = self.embedder() else { return };
        self.vectors.send_if_modified(|vectors| {
            let is_missing = matches!(vectors, Vectors::Missing);
            if is_missing {
                *vectors = Vectors::Coming(Instant::now());
                tokio::spawn(fetch(Arc::downgrade(self), embedder.clone()));
            }
            is_missing
        });
    }

    /// Waits at most `patience` for them, and not at all for an endpoint that has stalled.
    async fn vectors(&self, patience: Duration) -> Option<Arc<[Vector]>> {
        let began = Instant::now();
        let mut vectors = self.vectors.subscribe();
        loop {
            let last_news = match &*vectors.borrow_and_update() {
                Vectors::Missing => return None,
                Vectors::Coming(last_news) => *last_news,
                Vectors::Here(all) => return Some(all.clone()),
            };
            timeout_at(began.min(last_news) + patience, vectors.changed()).await.ok()?.ok()?;
        }
    }

    fn embedder(&self) -> Option<&Arc<Embedder>> {
        self.embedder.as_ref().filter(|it| !it.is_paused())
    }

    fn at(&self, places: &[usize]) -> Json {
        Json::array(places.iter().map(|place| &self.definitions[*place]))
    }
}

impl From<Option<Vec<Vector>>> for Vectors {
    fn from(all: Option<Vec<Vector>>) -> Self {
        all.map_or(Self::Missing, |all| Self::Here(all.into()))
    }
}

/// A directory that is dropped before its turn costs nothing more.
async fn fetch(directory: Weak<Directory>, embedder: Arc<Embedder>) {
    let _turn = embedder.turn.lock().await;
    let Some(directory) = directory.upgrade() else { return };
    let progress = || drop(directory.vectors.send_replace(Vectors::Coming(Instant::now())));
    let fetched = embedder.fetch(&directory.texts, progress).await;
    directory.vectors.send_replace(fetched.into());
}

fn document(definition: &Json) -> Document {
    let definition = definition.as_object().unwrap_or_default();
    let title = |of: &Object| of.read::<String>("title");
    let title = title(&definition).or_else(|| title(&definition.object("annotations")?));
    let sentences = Vec::from_iter(title.into_iter().chain(definition.read("description")));
    Document {
        name: definition.read("name").unwrap_or_default(),
        description: sentences.join(". "),
    }
}

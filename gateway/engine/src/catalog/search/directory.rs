//! One list of tools, ready to be searched. It is made of what its callers are shown and of
//! nothing else, so no other tool is found, and none bears on the order.

use std::sync::{Arc, Weak};

use lockgate_search::{Document, Index, Vector};
use lockgate_wire::{Json, Object};
use parking_lot::Mutex;

use super::Embedder;

#[derive(Debug)]
pub(super) struct Directory {
    definitions: Vec<Json>,
    index: Index,
    /// What is embedded of each tool. There are none without an embedder.
    texts: Vec<String>,
    vectors: Mutex<Vectors>,
    embedder: Option<Arc<Embedder>>,
}

#[derive(Debug)]
enum Vectors {
    Missing,
    Coming,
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
            vectors: vectors.into(),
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
        let vectors = self.vectors()?;
        let embedder = self.embedder.as_ref()?;
        let asked = embedder.query(&masked()?).await?;
        if vectors.iter().any(|it| it.dimensions() != asked.dimensions()) {
            embedder.start_over();
            *self.vectors.lock() = Vectors::Missing;
            return None;
        }
        Some(self.at(&self.index.by_meaning(query, &asked, &vectors, limit)))
    }

    /// The tools' vectors, if they can be used now. Missing ones are sent for, and not waited for.
    pub(super) fn vectors(self: &Arc<Self>) -> Option<Arc<[Vector]>> {
        let embedder = self.embedder.as_ref().filter(|it| !it.is_paused())?;
        let mut vectors = self.vectors.lock();
        match &*vectors {
            Vectors::Here(here) => return Some(here.clone()),
            Vectors::Coming => {}
            Vectors::Missing => {
                *vectors = Vectors::Coming;
                tokio::spawn(fetch(Arc::downgrade(self), embedder.clone()));
            }
        }
        None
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
    let fetched = embedder.fetch(&directory.texts).await;
    *directory.vectors.lock() = fetched.into();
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

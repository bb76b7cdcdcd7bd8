//! BM25 over an inverted index, alone or beside the cosine of embeddings.

use std::collections::{BTreeSet, HashMap};

use crate::Vector;
use crate::terms::{spelled_out, terms};

/// BM25's usual settings: how soon a term's repeats stop counting, and how much length does.
const K1: f32 = 1.2;
const B: f32 = 0.75;
/// A word of the name counts as this many of the description.
const NAME_WEIGHT: f32 = 2.0;
/// What the best match by words adds to a cosine.
const WORDS_BESIDE_MEANING: f32 = 0.25;
/// What a hash map takes for an entry, besides the entry's own bytes.
const ENTRY: usize = 96;

/// What a tool is found by.
#[derive(Debug)]
pub struct Document {
    /// Its name, which may begin with `SERVER__`.
    pub name: String,
    /// All else that says what it does.
    pub description: String,
}

/// Some documents, ready to be searched. Each is known by its place among them.
#[derive(Debug)]
pub struct Index {
    count: usize,
    /// For each term, the documents that have it, with what it adds to their scores.
    postings: HashMap<String, Vec<(u32, f32)>>,
    /// In lower case, with and without the server.
    names: HashMap<String, Vec<u32>>,
}

impl Document {
    /// The text whose embedding stands for it.
    pub fn prose(&self) -> String {
        format!("{}: {}", spelled_out(self.own_name()), self.description)
    }

    fn own_name(&self) -> &str {
        self.name.split_once("__").map_or(&self.name, |(_, own)| own)
    }

    fn frequencies(&self) -> HashMap<String, f32> {
        let mut frequencies = HashMap::new();
        for (text, weight) in [(&self.name, NAME_WEIGHT), (&self.description, 1.0)] {
            for term in terms(text) {
                *frequencies.entry(term).or_default() += weight;
            }
        }
        frequencies
    }
}

impl Index {
    /// Takes time in proportion to the documents' text.
    pub fn new(documents: &[Document]) -> Self {
        let mut postings: HashMap<_, Vec<_>> = HashMap::new();
        let mut names: HashMap<_, Vec<_>> = HashMap::new();
        let mut lengths = Vec::new();
        for (place, document) in (0..).zip(documents) {
            let frequencies = document.frequencies();
            lengths.push(frequencies.values().sum::<f32>());
            for (term, frequency) in frequencies {
                postings.entry(term).or_default().push((place, frequency));
            }
            for name in [&document.name, document.own_name()] {
                names.entry(name.to_lowercase()).or_default().push(place);
            }
        }

        // No part of a term's score depends on the query, so a search only adds up.
        let count = documents.len() as f32;
        let usual_length = lengths.iter().sum::<f32>() / count;
        for having in postings.values_mut() {
            let common = having.len() as f32;
            let rarity = ((count - common + 0.5) / (common + 0.5)).ln_1p();
            for (place, weight) in having.iter_mut() {
                let length = 1.0 - B + B * lengths[*place as usize] / usual_length;
                *weight = rarity * *weight * (K1 + 1.0) / (*weight + K1 * length);
            }
            having.shrink_to_fit();
        }
        Self { count: documents.len(), postings, names }
    }

    /// The best of the documents that share a term with `query`, the best first.
    pub fn by_words(&self, query: &str, limit: usize) -> Vec<usize> {
        self.best(query, self.scores(query), limit)
    }

    /// The same by meaning too. `vectors` has one for each document, and `asked` is the query's.
    pub fn by_meaning(
        &self,
        query: &str,
        asked: &Vector,
        vectors: &[Vector],
        limit: usize,
    ) -> Vec<usize> {
        let mut scores = self.scores(query);
        // BM25 has no scale of its own, so the query's best match gives it one.
        let highest = scores.iter().copied().fold(f32::MIN_POSITIVE, f32::max);
        for (score, vector) in scores.iter_mut().zip(vectors) {
            *score = asked.cosine(vector) + WORDS_BESIDE_MEANING * (*score / highest);
        }
        self.best(query, scores, limit)
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let terms = self.postings.iter().map(|(term, it)| term.len() + size_of_val(&**it));
        let names = self.names.iter().map(|(name, it)| name.len() + size_of_val(&**it));
        terms.chain(names).map(|bytes| ENTRY + bytes).sum()
    }

    fn scores(&self, query: &str) -> Vec<f32> {
        let mut scores = vec![0.0; self.count];
        for term in BTreeSet::from_iter(terms(query)) {
            for (place, weight) in self.postings.get(&term).into_iter().flatten() {
                scores[*place as usize] += weight;
            }
        }
        scores
    }

    /// Of equals, the earlier comes first.
    fn best(&self, query: &str, mut scores: Vec<f32>, limit: usize) -> Vec<usize> {
        // Whoever asks for a tool by its name wants that one.
        for place in self.names.get(&query.trim().to_lowercase()).into_iter().flatten() {
            scores[*place as usize] = f32::MAX;
        }
        let mut best: Vec<usize> = Vec::new();
        let mut to_beat = 0.0;
        for (place, score) in scores.iter().enumerate() {
            if *score <= to_beat {
                continue;
            }
            best.insert(best.partition_point(|better| scores[*better] >= *score), place);
            best.truncate(limit);
            if best.len() == limit {
                to_beat = best.last().map_or(f32::MAX, |last| scores[*last]);
            }
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(tools: &[(&str, &str)]) -> Index {
        let document = |(name, description): &(&str, &str)| Document {
            name: (*name).into(),
            description: (*description).into(),
        };
        Index::new(&Vec::from_iter(tools.iter().map(document)))
    }

    #[test]
    fn rare_words_and_names_count_most_and_what_shares_no_word_is_left_out() {
        let index = index(&[
            ("pay__list_payments", "Lists the payments, refunded or not."),
            ("pay__refund", "Returns a payment to its customer."),
            ("crm__list_customers", "Lists the customers."),
            ("sky__forecast", "查询城市的天气预报"),
        ]);
        assert_eq!(index.by_words("refunding", 5), [1, 0]);
        assert_eq!(index.by_words("list what's in the CRM", 5), [2, 0]);
        assert_eq!(index.by_words("list what's in the CRM", 1), [2]);
        assert_eq!(index.by_words("明天北京天气", 5), [3]);
        for query in ["", "the", "?!", "zebra"] {
            assert!(index.by_words(query, 5).is_empty());
        }
    }

    #[test]
    fn a_tool_that_is_named_comes_first() {
        let index = index(&[
            ("a__get_user_by_user_id", "Gets a user."),
            ("a__get_user", "Looks up one account in the directory, with its groups and devices."),
            ("a__do", ""),
        ]);
        assert_eq!(index.by_words("get user", 1), [0]);
        assert_eq!(index.by_words("get_user", 1), [1]);
        assert_eq!(index.by_words(" A__get_user ", 1), [1]);
        assert_eq!(index.by_words("do", 5), [2]);
    }

    #[test]
    fn the_best_are_those_of_a_full_sort() {
        let index = index(&[("", ""); 200]);
        let scores = Vec::from_iter((0..200_u16).map(|place| f32::from(place * 37 % 23)));
        let mut sorted = Vec::from_iter((0..200).filter(|place| scores[*place] > 0.0));
        sorted.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
        for limit in [0, 1, 5, 50, 500] {
            assert_eq!(index.best("x", scores.clone(), limit), sorted[..limit.min(sorted.len())]);
        }
    }

    #[test]
    fn meaning_finds_what_shares_no_word_and_words_settle_a_close_call() {
        let index = index(&[("rain", ""), ("refund", ""), ("repay", "")]);
        let vectors = [[0.0, 1.0], [1.0, 0.1], [1.0, 0.3]].map(|it| Vector::new(&it).unwrap());
        let asked = Vector::new(&[1.0, 0.0]).unwrap();
        assert_eq!(index.by_meaning("money back", &asked, &vectors, 2), [1, 2]);
        assert_eq!(index.by_meaning("repay them", &asked, &vectors, 2), [2, 1]);
    }

    #[test]
    fn an_index_of_nothing_finds_nothing() {
        assert!(index(&[]).by_words("refund", 5).is_empty());
    }
}

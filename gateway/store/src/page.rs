//! Lists, a page at a time.

/// Which page is wanted.
#[derive(Debug, Clone, Default)]
pub struct Paging {
    /// The `next` of the page before.
    pub cursor: Option<String>,
    /// How many items at most: 100 unless stated, and never more than 1,000.
    pub limit: Option<u64>,
}

/// Some items of a list.
#[derive(Debug, Clone)]
pub struct Page<T> {
    /// The items.
    pub items: Vec<T>,
    /// The cursor of the next page, unless this is the last.
    pub next: Option<String>,
}

impl Paging {
    /// The number of items on a full page.
    pub fn size(&self) -> u64 {
        self.limit.unwrap_or(100).clamp(1, 1000)
    }

    /// The cursor of a list that is ordered by a falling number.
    pub(crate) fn below(&self) -> u64 {
        self.cursor.as_ref().map_or(u64::MAX, |cursor| cursor.parse().unwrap_or(0))
    }

    /// Makes a page of up to one item more than it holds; that one shows that there is a next.
    pub(crate) fn page<T>(&self, mut items: Vec<T>, cursor: impl Fn(&T) -> String) -> Page<T> {
        let more = items.len() as u64 > self.size();
        items.truncate(usize::try_from(self.size()).unwrap_or(usize::MAX));
        Page { next: items.last().filter(|_| more).map(cursor), items }
    }
}

impl<T> Page<T> {
    /// The same page of other items.
    pub fn map<U>(self, map: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(map).collect(), next: self.next }
    }
}

//! Native events by name. A table is sorted text that is searched where it lies, so that those in the
//! binary cost no time at start-up and little memory.

use std::borrow::Cow;

use crate::host::name_key;

/// Lines of a name, a space and an encoding, in the order of [`name_key`]. Comments come first.
#[derive(Clone, Debug, Default)]
pub struct EventTable(Cow<'static, str>);

impl EventTable {
    pub const fn from_text(text: &'static str) -> Self {
        Self(Cow::Borrowed(text))
    }

    /// Neither part of a pair may hold white space.
    pub fn new(events: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut events = Vec::from_iter(events);
        events.sort_by_cached_key(|(name, _)| name_key(name));
        events.dedup();
        Self(events.into_iter().map(|(name, encoding)| format!("{name} {encoding}\n")).collect())
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Each name and encoding.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.starting_at("0")
    }

    /// The events of one name: a hybrid CPU has one for each kind of core.
    pub fn get<'a>(&'a self, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.starting_at(key).take_while(move |(name, _)| name_key(name) == key)
    }

    /// Whether a key begins with `prefix`.
    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.starting_at(prefix).next().is_some_and(|(name, _)| name_key(name).starts_with(prefix))
    }

    /// The events from the first whose key is not before `key`.
    fn starting_at<'a>(&'a self, key: &str) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let text = &*self.0;
        let (mut low, mut high) = (0, text.len());
        while low < high {
            let start =
                text[..text.floor_char_boundary(low.midpoint(high))].rfind('\n').map_or(0, |end| end + 1);
            let line = text[start..].split('\n').next().unwrap_or_default();
            if *name_key(line.split(' ').next().unwrap_or_default()) < *key {
                low = start + line.len() + 1;
            } else {
                high = start;
            }
        }
        text.get(low..).unwrap_or_default().lines().filter_map(|line| line.split_once(' '))
    }
}

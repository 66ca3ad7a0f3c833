//! This module knows quotation marks, straight or as a word processor curls them.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Quote {
    Double,
    Single,
}

impl Quote {
    pub fn of(mark: char) -> Option<Self> {
        match mark {
            '"' | '“' | '”' | '„' => Some(Self::Double),
            '\'' | '‘' | '’' => Some(Self::Single),
            _ => None,
        }
    }

    /// Returns where the marks of this kind stand in `text`, except those after a backslash.
    pub fn marks(self, text: &str) -> impl DoubleEndedIterator<Item = (usize, &str)> {
        text.match_indices(move |c| Self::of(c) == Some(self))
            .filter(|&(at, _)| !text[..at].ends_with('\\'))
    }

    /// Returns what one pair of these marks encloses, if it spans all of `text`. In `"a" and "b"`
    /// none does.
    pub fn strip(self, text: &str) -> Option<&str> {
        let is_mark = |c| Self::of(c) == Some(self);
        let inner = text.strip_prefix(is_mark)?.strip_suffix(is_mark)?;
        let mut opens = self.marks(inner).map(|(at, _)| {
            at == 0 || inner[..at].ends_with(|c: char| c.is_whitespace() || "([{=/`".contains(c))
        });
        let are_two_quotations = opens.next() == Some(false) && opens.next_back() == Some(true);
        (!are_two_quotations).then_some(inner)
    }
}

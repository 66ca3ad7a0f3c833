//! This module turns output, which arrives in pieces of any size, into lines of bounded length.

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 1024 * 1024;

pub(super) struct Lines {
    unfinished: Vec<u8>,
    most_bytes: usize,
}

impl Default for Lines {
    fn default() -> Self {
        Self { unfinished: Vec::new(), most_bytes: MAX_LINE_BYTES }
    }
}

impl Lines {
    pub fn up_to(most_bytes: usize) -> Self {
        Self { most_bytes, ..Self::default() }
    }

    pub fn push(&mut self, bytes: &[u8], on_line: &mut impl FnMut(&str)) {
        let Some(first) = memchr::memchr(b'\n', bytes) else { return self.hold(bytes) };
        let last = memchr::memrchr(b'\n', bytes).unwrap_or(first);
        self.hold(&bytes[..first]);
        self.release(on_line);
        String::from_utf8_lossy(&bytes[first + 1..=last]).lines().for_each(on_line);
        self.hold(&bytes[last + 1..]);
    }

    /// Hands over a last line that has no newline.
    pub fn finish(&mut self, on_line: &mut impl FnMut(&str)) {
        if !self.unfinished.is_empty() {
            self.release(on_line);
        }
    }

    fn hold(&mut self, bytes: &[u8]) {
        let room = self.most_bytes - self.unfinished.len();
        self.unfinished.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn release(&mut self, on_line: &mut impl FnMut(&str)) {
        let line = self.unfinished.strip_suffix(b"\r").unwrap_or(&self.unfinished);
        on_line(&String::from_utf8_lossy(line));
        self.unfinished.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(bytes: &[u8], piece: usize) -> Vec<String> {
        let (mut lines, mut seen) = (Lines::default(), Vec::new());
        let mut on_line = |line: &str| seen.push(line.to_owned());
        bytes.chunks(piece).for_each(|piece| lines.push(piece, &mut on_line));
        lines.finish(&mut on_line);
        seen
    }

    #[test]
    fn lines_do_not_depend_on_where_reads_end() {
        let bytes = b"caf\xc3\xa9\r\n\nbad \xff\r\nlast";
        for piece in 1..=bytes.len() {
            assert_eq!(split(bytes, piece), ["café", "", "bad \u{fffd}", "last"]);
        }
    }

    #[test]
    fn a_very_long_line_is_cut() {
        let bytes = [&*vec![b'x'; MAX_LINE_BYTES * 2], b"\nnext"].concat();
        let lengths: Vec<_> = split(&bytes, 65_536).iter().map(String::len).collect();
        assert_eq!(lengths, [MAX_LINE_BYTES, 4]);
    }
}

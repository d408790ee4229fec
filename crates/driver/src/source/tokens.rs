//! Just enough of a C++ lexer to match brackets in preprocessed text, and to edit it.

use std::ops::Range;

/// Words, literals and single punctuation characters. Directives are left out.
pub struct Tokens<'a> {
    text: &'a [u8],
    spans: Vec<Range<usize>>,
    edits: Vec<(Range<usize>, Vec<u8>)>,
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// The length of the token or directive that `text` starts with.
pub fn token_length(text: &[u8]) -> usize {
    let until = |from: usize, end: &[u8]| {
        memchr::memmem::find(&text[from..], end).map_or(text.len(), |at| from + at + end.len())
    };
    match text[0] {
        b'#' => until(0, b"\n"),
        quote @ (b'"' | b'\'') => {
            let mut at = 1;
            while at < text.len() && text[at] != quote && text[at] != b'\n' {
                at += if text[at] == b'\\' { 2 } else { 1 };
            }
            text.len().min(at + 1)
        }
        first if is_word(first) => {
            let continues = |&b: &u8| is_word(b) || b == b'\'' && first.is_ascii_digit();
            let length = text
                .iter()
                .position(|b| !continues(b))
                .unwrap_or(text.len());
            match (&text[..length], text.get(length)) {
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => {
                    let open = until(length, b"(");
                    let delimiter = text.get(length + 1..open - 1).unwrap_or_default();
                    until(open, &[b")", delimiter, b"\""].concat())
                }
                _ => length,
            }
        }
        _ => 1,
    }
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        let mut spans = Vec::new();
        let mut at = 0;
        while at < text.len() {
            let end = at + token_length(&text[at..]);
            if !text[at].is_ascii_whitespace() && text[at] != b'#' {
                spans.push(at..end);
            }
            at = end;
        }
        Self {
            text,
            spans,
            edits: Vec::new(),
        }
    }

    pub fn count(&self) -> usize {
        self.spans.len()
    }

    /// The token at `index`, or an empty slice if that is out of range.
    pub fn get(&self, index: usize) -> &'a [u8] {
        self.spans
            .get(index)
            .map_or(&[], |span| &self.text[span.clone()])
    }

    /// Where the token at `index` starts in the text.
    pub fn offset(&self, index: usize) -> usize {
        self.spans
            .get(index)
            .map_or(self.text.len(), |span| span.start)
    }

    pub fn before(&self, index: usize) -> &'a [u8] {
        self.get(index.wrapping_sub(1))
    }

    pub fn is_word(&self, index: usize) -> bool {
        self.get(index).first().is_some_and(|&byte| is_word(byte))
    }

    /// The bracket that pairs with the one at `index`, in either direction.
    pub fn partner(&self, index: usize) -> Option<usize> {
        let (mut at, mut depth) = (index, 0);
        loop {
            match self.get(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                b"" => return None,
                _ => {}
            }
            if depth == 0 {
                return Some(at);
            }
            at = at.wrapping_add_signed(isize::signum(depth));
        }
    }

    /// The next parameter list, searching from `at`, which is inside a function's declaration.
    pub fn next_parameter_list(&self, mut at: usize) -> Option<usize> {
        loop {
            at = match (self.before(at), self.get(at)) {
                (b"__attribute__" | b"decltype" | b"operator", b"(") | (_, b"[") => {
                    self.partner(at)? + 1
                }
                (_, b"(") => return Some(at),
                (_, b"" | b";") => return None,
                _ => at + 1,
            };
        }
    }

    /// The tokens as one line.
    pub fn spelling(&self, tokens: Range<usize>) -> Vec<u8> {
        let mut line = Vec::new();
        for index in tokens.clone() {
            if index > tokens.start && self.spans[index - 1].end < self.spans[index].start {
                line.push(b' ');
            }
            line.extend_from_slice(self.get(index));
        }
        line
    }

    pub fn erase(&mut self, tokens: Range<usize>) {
        self.edits.extend(
            self.spans[tokens]
                .iter()
                .map(|span| (span.clone(), Vec::new())),
        );
    }

    pub fn insert_before(&mut self, index: usize, text: Vec<u8>) {
        let at = self.offset(index);
        self.edits.push((at..at, text));
    }

    /// The edited text. Every token stays on its line.
    pub fn finish(mut self) -> Vec<u8> {
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut edited, mut done) = (Vec::with_capacity(self.text.len()), 0);
        for (span, text) in &self.edits {
            edited.extend_from_slice(&self.text[done.min(span.start)..span.start]);
            edited.extend_from_slice(text);
            done = done.max(span.end);
        }
        edited.extend_from_slice(&self.text[done..]);
        edited
    }
}

//! The words, texts and marks of a DBC, each with its place.

use std::path::Path;

use simbraid_engine::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A name or a number.
    Word(&'a str),
    Quoted(&'a str),
    Mark(char),
    End,
}

const MARKS: [char; 9] = [':', ';', ',', '|', '@', '(', ')', '[', ']'];

#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    file: &'a Path,
    text: &'a str,
    /// Where the next token starts and ends.
    start: usize,
    end: usize,
    pub next: Token<'a>,
    /// Whether that is the first of its line.
    pub starts_line: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, file: &'a Path) -> Result<Self> {
        let mut tokens = Self { file, text, start: 0, end: 0, next: Token::End, starts_line: true };
        tokens.take().map(|_| Self { starts_line: true, ..tokens })
    }

    pub fn take(&mut self) -> Result<Token<'a>> {
        let mut rest = self.text[self.end..].trim_start();
        while let Some(comment) = rest.strip_prefix("//") {
            rest = comment.trim_start_matches(|it| it != '\n').trim_start();
        }
        self.start = self.text.len() - rest.len();
        self.starts_line = self.text[self.end..self.start].contains(['\n', '\r']);
        let (token, length) = match rest.chars().next() {
            None => (Token::End, 0),
            Some('"') => {
                let length = closing_quote(&rest[1..]).ok_or_else(|| self.error("this text has no closing quote"))?;
                (Token::Quoted(&rest[1..=length]), length + 2)
            }
            Some(mark) if MARKS.contains(&mark) => (Token::Mark(mark), 1),
            Some(_) => {
                let length =
                    rest.find(|it: char| it.is_whitespace() || it == '"' || MARKS.contains(&it)).unwrap_or(rest.len());
                (Token::Word(&rest[..length]), length)
            }
        };
        self.end = self.start + length;
        Ok(std::mem::replace(&mut self.next, token))
    }

    /// An error at the next token.
    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        self.place(Error::new(cause))
    }

    pub fn place(&self, error: Error) -> Error {
        let before = &self.text[..self.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        error.at(self.file, before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    fn expected(&self, what: impl std::fmt::Display) -> Error {
        match self.next {
            Token::End => self.error(format!("the file ends where {what} is needed")),
            _ => self.error(format!(
                "{what} is needed here, not `{}`",
                self.text[self.start..self.end].lines().next().unwrap_or_default()
            )),
        }
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        let Token::Word(word) = self.next else { return Err(self.expected(what)) };
        self.take().map(|_| word)
    }

    pub fn quoted(&mut self, what: &str) -> Result<&'a str> {
        let Token::Quoted(text) = self.next else { return Err(self.expected(format!("{what} in quotes"))) };
        self.take().map(|_| text)
    }

    pub fn parsed<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        let value = if let Token::Word(word) = self.next { parse(word) } else { None };
        let value = value.ok_or_else(|| self.expected(what))?;
        self.take().map(|_| value)
    }

    pub fn number<T: std::str::FromStr>(&mut self, what: &str) -> Result<T> {
        self.parsed(what, |word| word.parse().ok())
    }

    pub fn mark(&mut self, mark: char) -> Result<()> {
        if self.skips(mark)? { Ok(()) } else { Err(self.expected(format!("`{mark}`"))) }
    }

    /// Takes a mark if it is next.
    pub fn skips(&mut self, mark: char) -> Result<bool> {
        if self.next == Token::Mark(mark) { self.take().map(|_| true) } else { Ok(false) }
    }

    /// The words that are left on the line.
    pub fn rest_of_line(&mut self) -> Result<Vec<&'a str>> {
        let mut words = Vec::new();
        while !self.starts_line && self.next != Token::End {
            if let Token::Word(word) = self.take()? {
                words.push(word);
            }
        }
        Ok(words)
    }
}

/// A quote after a backslash is part of the text, unless the statement ends with it, as after a folder's name.
fn closing_quote(text: &str) -> Option<usize> {
    let ends_statement =
        |after: &str| after.strip_prefix(';').is_some_and(|rest| rest.is_empty() || rest.starts_with(['\r', '\n']));
    text.match_indices('"')
        .map(|found| found.0)
        .find(|&at| !text[..at].ends_with('\\') || ends_statement(&text[at + 1..]))
}

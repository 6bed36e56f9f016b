//! Reads the declarations at the top level of a script.
//!
//! Each is overwritten in place by the assignment of its initial value, or by spaces if it has
//! none. What remains is plain Rhai, with every line and column where the user wrote it.

use rhai::{Expr, Position, Stmt};
use simbraid_engine::{Error, Field, Kind, Port, Shape, Text, Unit};

use crate::host::PARSER;
use crate::source::{Part, Source, is_word};

/// The table input whose rows the instances stand for.
pub(super) const ME: &str = "me";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Constant,
    Parameter,
    Input,
    Output,
    State,
    Metric,
}

pub(super) const KEYWORDS: [(&str, Role); 6] = [
    ("const", Role::Constant),
    ("parameter", Role::Parameter),
    ("input", Role::Input),
    ("output", Role::Output),
    ("state", Role::State),
    ("metric", Role::Metric),
];

/// A place in one of a program's files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub file: usize,
    pub position: Position,
}

#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub role: Role,
    pub place: Place,
    /// Its name, doc and type. A variable has those of a signal; without a type, of an open one.
    pub port: Port,
    /// Whether an input reads as it was before the present instant.
    pub previous: bool,
    /// The field that holds an instance's id, if it is not `id`.
    pub by: Option<Text>,
}

impl Declaration {
    pub fn new(role: Role, port: Port) -> Self {
        Self { role, place: Place::default(), port, previous: false, by: None }
    }

    pub fn name(&self) -> &Text {
        &self.port.name
    }

    /// Whether each instance has a value of its own.
    pub fn is_own(&self) -> bool {
        self.role == Role::State || self.is(Role::Output, Shape::Signal)
    }

    pub fn is(&self, role: Role, shape: Shape) -> bool {
        self.role == role && self.port.shape == shape
    }

    /// Whether it is an output that is written by `emit` or `publish`.
    pub fn is_outlet(&self) -> bool {
        self.role == Role::Output && self.port.shape != Shape::Signal
    }

    pub fn id_field(&self) -> &str {
        self.by.as_deref().unwrap_or("id")
    }
}

type Read<T> = Result<T, (Error, Position)>;

/// Lifts out every declaration, and gives it or its mistake.
pub(super) fn extract(source: &mut Source, file: usize) -> Vec<Read<Declaration>> {
    let mut reader = Reader { source, at: 0 };
    let (mut found, mut depth, mut statement_starts) = (Vec::new(), 0_usize, true);
    while let Some(character) = reader.peek() {
        let start = reader.at;
        if depth == 0
            && statement_starts
            && let Some(role) = reader.keyword()
        {
            let declaration = reader.declaration(role, start, file);
            statement_starts = declaration.as_ref().is_ok_and(|(_, has_value)| !has_value);
            found.push(declaration.map(|(declaration, _)| declaration));
            continue;
        }
        let is_code = reader.source.parts[start] == Part::Code;
        depth = match character {
            // Functions do not nest, so a bracket that is left open ends here.
            'f' if reader.source.has_word(start, "fn") => 0,
            '{' | '(' | '[' if is_code => depth + 1,
            '}' | ')' | ']' if is_code => depth.saturating_sub(1),
            _ => depth,
        };
        statement_starts = is_code && matches!(character, ';' | '}');
        reader.at = start + 1;
    }
    found
}

struct Reader<'a> {
    source: &'a mut Source,
    at: usize,
}

impl Reader<'_> {
    /// The next character that is neither space nor comment.
    fn peek(&mut self) -> Option<char> {
        while self.source.chars.get(self.at)?.is_whitespace() || self.source.parts[self.at] == Part::Comment {
            self.at += 1;
        }
        Some(self.source.chars[self.at])
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> String {
        self.peek();
        let Source { chars, parts, .. } = &self.source;
        let taken = (self.at..chars.len()).take_while(|&at| parts[at] == Part::Code && belongs(chars[at])).count();
        self.at += taken;
        chars[self.at - taken..self.at].iter().collect()
    }

    fn eat(&mut self, symbol: &str) -> bool {
        let found = self.peek().is_some() && self.source.has(self.at, symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    fn position(&mut self) -> Position {
        self.peek();
        self.source.position(self.at)
    }

    fn expect(&mut self, symbol: &str) -> Read<()> {
        let position = self.source.position(self.at);
        if self.eat(symbol) { Ok(()) } else { Err((Error::new(format!("`{symbol}` is missing here")), position)) }
    }

    fn name(&mut self) -> Read<Text> {
        let position = self.position();
        let name = self.take_while(is_word);
        if name.is_empty() { Err((Error::new("a name is missing here"), position)) } else { Ok(name.into()) }
    }

    /// Takes a word that begins a declaration. A mistaken one is taken too, to be reported by name.
    fn keyword(&mut self) -> Option<Result<Role, String>> {
        let mut word = self.take_while(is_word);
        if word == "export" {
            word = self.take_while(is_word);
        }
        let is_rhai = matches!(word.as_str(), "" | "fn" | "private" | "import" | "if" | "for" | "while" | "switch");
        let role = KEYWORDS.iter().find(|(keyword, _)| *keyword == word).map(|&(_, role)| role);
        (!is_rhai && self.peek().is_some_and(is_word)).then(|| role.ok_or(word))
    }

    /// The declaration, and whether its initial value follows.
    fn declaration(&mut self, role: Result<Role, String>, start: usize, file: usize) -> Read<(Declaration, bool)> {
        let role = role.map_err(|word| (unknown_keyword(&word), self.source.position(start)))?;
        let (position, name_start) = (self.position(), self.at);
        let name = self.name()?;
        let name_end = self.at;
        if !is_variable(&name) {
            return Err((Error::new(format!("`{name}` cannot be a name in Rhai")).help("choose another"), position));
        }
        let port = if self.eat(":") { self.port(&name)? } else { Port::signal(Field::new(&name, Kind::Float)).open() };
        let mut declaration = Declaration::new(role, port.doc(&self.doc_before(start)));
        declaration.place = Place { file, position };
        self.options(&mut declaration)?;
        let ends_in_brace = self.source.chars[..self.at].iter().rfind(|one| !one.is_whitespace()) == Some(&'}');
        let (head_end, has_value) = (self.at, self.eat("="));
        if has_value {
            self.source.blank(start..name_start);
            self.source.blank(name_end..head_end);
        } else {
            self.at = head_end;
            self.expect(";").or_else(|missing| if ends_in_brace { Ok(()) } else { Err(missing) })?;
            self.source.blank(start..self.at);
        }
        check(&declaration, has_value).map_err(|error| (error, position))?;
        Ok((declaration, has_value))
    }

    /// The `///` lines right above.
    fn doc_before(&self, start: usize) -> String {
        let Source { chars, parts, .. } = &self.source;
        let gap = (0..start).rev().take_while(|&at| chars[at].is_whitespace() || parts[at] == Part::Comment).count();
        let above: String = chars[start - gap..start].iter().collect();
        let lines: Vec<&str> =
            above.lines().filter_map(|line| line.trim().strip_prefix("///")).map(str::trim).collect();
        lines.join(" ")
    }

    fn port(&mut self, name: &str) -> Read<Port> {
        let before = self.at;
        let shape = match self.take_while(is_word).as_str() {
            "events" => Shape::Events,
            "table" => Shape::Table,
            "decision" => Shape::Decision,
            _ => {
                self.at = before;
                return self.field(name).map(Port::signal);
            }
        };
        let (mut fields, open) = self.fields()?;
        let (answers, open_answers) =
            if shape == Shape::Decision && self.eat("->") { self.fields()? } else { (Vec::new(), true) };
        let port = match shape {
            Shape::Events => Port::events(name, fields),
            Shape::Table => Port::table(name, fields.extract_if(.., |field| field.name != "id")),
            _ => Port::decision(name, fields, answers),
        };
        Ok(Port { open: open || (shape == Shape::Decision && open_answers), ..port })
    }

    /// A list in braces, and whether it is left open by `..` or by being left out.
    fn fields(&mut self) -> Read<(Vec<Field>, bool)> {
        let mut fields = Vec::new();
        if !self.eat("{") {
            return Ok((fields, true));
        }
        while !self.eat("}") {
            if self.eat("..") {
                return self.expect("}").map(|()| (fields, true));
            }
            let (name, optional) = (self.name()?, self.eat("?"));
            self.expect(":")?;
            let field = self.field(&name)?;
            fields.push(if optional { field.optional() } else { field });
            if self.peek() != Some('}') {
                self.expect(",")?;
            }
        }
        Ok((fields, false))
    }

    fn field(&mut self, name: &str) -> Read<Field> {
        let (is_array, position) = (self.eat("["), self.position());
        let written = self.take_while(|next| !next.is_whitespace() && !",;={}[]".contains(next));
        let (kind, unit) = match written.as_str() {
            "float" => (Kind::Float, None),
            "bool" if !is_array => (Kind::Bool, None),
            "int" if !is_array => (Kind::Int, None),
            "text" if !is_array => (Kind::Text, None),
            unit => match unit.parse::<Unit>() {
                Ok(unit) => (Kind::Float, Some(unit)),
                Err(_) => return Err((unknown_type(unit, is_array), position)),
            },
        };
        if is_array {
            self.expect("]")?;
        }
        Ok(Field::new(name, if is_array { Kind::Array } else { kind }).unit(unit))
    }

    fn options(&mut self, declaration: &mut Declaration) -> Read<()> {
        loop {
            let before = self.at;
            let position = self.position();
            let on_next_line = self.source.chars[before..self.at].contains(&'\n');
            match self.take_while(is_word).as_str() {
                "extrapolate" => declaration.port.extrapolated = true,
                "previous" => declaration.previous = true,
                "by" => declaration.by = Some(self.name()?),
                word if word.is_empty() || on_next_line => {
                    self.at = before;
                    return Ok(());
                }
                word => return Err((Error::unknown("option", word, ["by", "extrapolate", "previous"]), position)),
            }
        }
    }
}

fn is_variable(name: &str) -> bool {
    let is_one = |statements: &[Stmt]| matches!(statements, [Stmt::Expr(expr)] if matches!(**expr, Expr::Variable(..)));
    PARSER.compile_expression(name).is_ok_and(|ast| is_one(ast.statements()))
}

fn unknown_keyword(word: &str) -> Error {
    match word {
        "let" => Error::new("`let` cannot stand outside a function")
            .help("write `state` for a value that lasts between calls, or `const`"),
        _ => Error::unknown("declaration", word, KEYWORDS.map(|(keyword, _)| keyword)),
    }
}

fn unknown_type(written: &str, is_array: bool) -> Error {
    const TYPES: [&str; 7] = ["bool", "int", "float", "text", "events", "table", "decision"];
    let help = match simbraid_engine::nearest(written, TYPES) {
        _ if is_array => "an array holds floats: write `[float]`, or a unit as in `[m]`".into(),
        Some(nearest) if nearest != written => format!("did you mean `{nearest}`?"),
        _ => "write `bool`, `int`, `float`, `text`, a unit such as `m/s`, or an array such as `[m]`".into(),
    };
    Error::new(format!("unknown type or unit `{written}`")).help(help)
}

/// Refuses what would have no effect.
fn check(declaration: &Declaration, has_value: bool) -> Result<(), Error> {
    let Declaration { role, port, previous, by, .. } = declaration;
    let (is_input, is_signal) = (*role == Role::Input, port.shape == Shape::Signal);
    let holds = matches!(port.shape, Shape::Signal | Shape::Table);
    let is_variable = matches!(role, Role::Constant | Role::State);
    let rules = [
        (!is_signal && !is_input && *role != Role::Output, "only an input or an output can have this type"),
        (!is_input && port.shape == Shape::Decision, "a script can answer decisions, but not ask for them"),
        (*role == Role::Output && port.open, "an output needs its type, such as `: m/s` or `: events { x: m }`"),
        (is_variable && !port.open, "constants and state take the type of their value, so leave this one out"),
        (!has_value && (is_variable || *role == Role::Metric), "its value is missing, as in `= 0`"),
        (has_value && !is_signal, "only a signal has an initial value"),
        (port.extrapolated && !(is_input && holds), "only a signal or table input can be extrapolated"),
        (*previous && !(is_input && is_signal), "only a signal input can be `previous`"),
        (*previous && port.extrapolated, "an input cannot be both `previous` and extrapolated"),
        (by.is_some() && holds, "only events and decisions can go `by` a field"),
    ];
    let broken = rules.into_iter().find(|&(broken, _)| broken);
    broken.map_or(Ok(()), |(_, rule)| Err(Error::new(format!("`{}`: {rule}", port.name))))
}

//! The one error type: a stable code, and a message that says what, where and what to do.

use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    Syntax,
    UnknownName,
    Type,
    Overflow,
    BadInput,
    Io,
    Forbidden,
    Limit,
    OutOfMemory,
    Disposed,
    WorkerFailed,
    Unsupported,
    Internal,
    /// The job's cancel token was set. JavaScript sees the signal's reason instead.
    Cancelled,
    /// A row disagreed with the types that a source guessed. The engine settles them and plans again.
    Rebind,
}

impl Code {
    pub fn as_str(self) -> &'static str {
        match self {
            Code::Syntax => "SYNTAX",
            Code::UnknownName => "UNKNOWN_NAME",
            Code::Type => "TYPE",
            Code::Overflow => "OVERFLOW",
            Code::BadInput => "BAD_INPUT",
            Code::Io => "IO",
            Code::Forbidden => "FORBIDDEN",
            Code::Limit => "LIMIT",
            Code::OutOfMemory => "OUT_OF_MEMORY",
            Code::Disposed => "DISPOSED",
            Code::WorkerFailed => "WORKER_FAILED",
            Code::Unsupported => "UNSUPPORTED",
            Code::Internal | Code::Rebind => "INTERNAL",
            Code::Cancelled => "CANCELLED",
        }
    }
}

/// Pointer-sized, so that a `Result` costs hot paths little.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    code: Code,
    message: String,
    located: bool,
}

/// `error!(Type, "cannot add {left} and {right}")` makes an [`Error`].
#[macro_export]
macro_rules! error {
    ($code:ident, $($format:tt)*) => { $crate::Error::new($crate::Code::$code, format!($($format)*)) };
}

/// Returns early with an [`error!`].
#[macro_export]
macro_rules! bail {
    ($($arguments:tt)*) => { return Err($crate::error!($($arguments)*)) };
}

impl Error {
    #[cold]
    pub fn new(code: Code, message: impl Into<String>) -> Error {
        Error(Box::new(Details { code, message: message.into(), located: false }))
    }

    /// An `UNKNOWN_NAME` error that suggests the nearest of the `known` names.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
        const LISTED: usize = 12;
        let known: Vec<&str> = known.into_iter().collect();
        match nearest(name, known.iter().copied()) {
            Some(near) => error!(UnknownName, "unknown {what} \"{name}\"; did you mean \"{near}\"?"),
            None if known.is_empty() || known.len() > LISTED => error!(UnknownName, "unknown {what} \"{name}\""),
            None => error!(UnknownName, "unknown {what} \"{name}\"; the choices are: {}", known.join(", ")),
        }
    }

    /// The `INTERNAL` error for a caught panic.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Error {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        error!(Internal, "internal error, please report it: {}", text.unwrap_or("a panic without a message"))
    }

    pub fn code(&self) -> Code {
        self.0.code
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Puts the outer task or place before the message.
    pub fn context(mut self, context: impl fmt::Display) -> Error {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Shows the line of `text` with a caret under byte `offset`. The innermost place is the one kept.
    pub fn at(mut self, text: &str, offset: usize) -> Error {
        const SHOWN: usize = 60;
        if std::mem::replace(&mut self.0.located, true) {
            return self;
        }
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let line = before.matches('\n').count() + 1;
        let before = before.rsplit('\n').next().unwrap_or_default();
        let column = before.chars().count();
        let printable = |c: char| if c.is_control() { ' ' } else { c };
        let left: String = before.chars().skip(column.saturating_sub(SHOWN)).map(printable).collect();
        let right: String = after.chars().take_while(|&c| c != '\n').take(SHOWN).map(printable).collect();
        let indent = " ".repeat(column.min(SHOWN));
        self.0.message += &format!(" (line {line}, column {})\n  {left}{right}\n  {indent}^", column + 1);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}

/// The known name that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, so only a prefix of a long name is compared.
    let fold = |text: &str| text.chars().take(64).collect::<String>().to_lowercase();
    let name = fold(name);
    let allowed = name.chars().count().div_ceil(3).max(1);
    let scored = known.into_iter().map(|candidate| (strsim::osa_distance(&name, &fold(candidate)), candidate));
    scored.min_by_key(|&(distance, _)| distance).filter(|&(distance, _)| distance <= allowed).map(|(_, near)| near)
}

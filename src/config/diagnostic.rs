//! Config errors: what is wrong, where it stands, and what to do next.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::host::name_key;

#[derive(Debug)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
    /// Shipped inside the binary, and not written by the user.
    pub builtin: bool,
}

/// A stretch of a config file.
#[derive(Clone, Debug)]
pub struct Origin {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
}

/// A piece of text from a config file.
#[derive(Clone, Debug)]
pub struct Text {
    pub value: String,
    /// Absent for a name from the command line.
    pub origin: Option<Origin>,
}

#[derive(Debug)]
pub struct Diagnostic {
    message: String,
    help: String,
    origin: Option<Origin>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>, help: impl Into<String>, origin: Option<Origin>) -> Self {
        Self { message: message.into(), help: help.into(), origin }
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    /// Counted from 0.
    pub fn line(&self) -> Option<usize> {
        self.origin.as_ref().map(|Origin { file, span }| {
            file.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
        })
    }
}

impl Text {
    pub fn unplaced(value: impl Into<String>) -> Self {
        Self { value: value.into(), origin: None }
    }

    pub fn is_builtin(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.file.builtin)
    }

    pub fn error(&self, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message, help, self.origin.clone())
    }

    /// An error about a part of the value. Where escapes or folded lines make the file differ
    /// from the value, it points at the whole.
    pub fn error_in(
        &self,
        part: Range<usize>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Diagnostic {
        let origin = self.origin.clone().map(|mut origin| {
            if let Some(offset) =
                origin.file.text.get(origin.span.clone()).and_then(|raw| raw.find(&self.value))
            {
                let start = origin.span.start + offset;
                origin.span = start + part.start..start + part.end;
            }
            origin
        });
        Diagnostic::new(message, help, origin)
    }

    /// The choice that the text names, in any letter case.
    pub fn one_of<T: Copy>(&self, choices: &[T], name: impl Fn(T) -> &'static str) -> Result<T, Diagnostic> {
        choices.iter().copied().find(|&choice| name(choice).eq_ignore_ascii_case(&self.value)).ok_or_else(
            || {
                let names: Vec<_> = choices.iter().map(|&choice| name(choice)).collect();
                self.error(format!("`{}` is not a valid value here", self.value), advise(&self.value, &names))
            },
        )
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let excerpt = self.origin.as_ref().map(|Origin { file, span }| {
            let span = file.text.floor_char_boundary(span.start)..file.text.ceil_char_boundary(span.end);
            Snippet::source(&file.text).path(&file.name).annotation(AnnotationKind::Primary.span(span))
        });
        let report = Group::with_title(Level::ERROR.primary_title(&self.message))
            .elements(excerpt)
            .element(Level::HELP.message(&self.help));
        f.write_str(&Renderer::plain().render(&[report]))
    }
}

impl std::error::Error for Diagnostic {}

/// The candidate that `typed` is most likely a misspelling of.
pub fn closest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let typed = name_key(typed);
    let tolerance = (typed.len() / 3).clamp(1, 4);
    let distance = |candidate: &str| {
        let candidate = name_key(candidate);
        if candidate.strip_prefix("papi_") == Some(&typed) {
            return Some(0);
        }
        (candidate.len().abs_diff(typed.len()) <= tolerance).then(|| strsim::osa_distance(&typed, &candidate))
    };
    let scored =
        candidates.into_iter().filter_map(|candidate| Some((distance(candidate.as_ref())?, candidate)));
    scored
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|best| best.1)
}

/// The next step for a word that is not among a few choices.
pub fn advise<S: AsRef<str>>(typed: &str, choices: &[S]) -> String {
    let choices: Vec<_> = choices.iter().map(AsRef::as_ref).collect();
    match closest(typed, &choices) {
        Some(choice) => format!("did you mean {choice}?"),
        None => format!("use one of: {}", choices.join(", ")),
    }
}

//! The only module that knows the YAML library: values with their positions, and its errors as ours.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{DeserializeOwned, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_saphyr::{Error, Location, MessageFormatter, Spanned, UserMessageFormatter};

use super::diagnostic::{Diagnostic, Origin, SourceFile, Text, advise};

/// Of all keys and values, with each alias written out.
const MAX_EXPANDED_BYTES: usize = 8 << 20;

/// A value and where it stands in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Located<T> {
    pub value: T,
    span: Range<usize>,
}

/// One scalar, or a list of them.
#[derive(Clone, Debug)]
pub enum Scalars {
    One(String),
    Many(Vec<Located<String>>),
}

/// A map, or in its short form only its main value.
#[derive(Clone, Debug)]
pub enum Short<T> {
    Scalars(Scalars),
    Full(T),
}

/// Reads `text`, which is `file`'s text or its beginning. An empty document gives the default.
pub fn parse<T: DeserializeOwned + Default>(file: &Arc<SourceFile>, text: &str) -> Result<T, Diagnostic> {
    // The library's ratio would refuse one anchor that a few hundred definitions share.
    let budget = serde_saphyr::budget! { enforce_alias_anchor_ratio: false, max_total_scalar_bytes: MAX_EXPANDED_BYTES };
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, coerce_quoted_scalars: true, budget: budget };
    let parsed = serde_saphyr::from_str_with_options::<Option<T>>(text, options);
    parsed.map(Option::unwrap_or_default).map_err(|error| diagnose(file, &error))
}

fn diagnose(file: &Arc<SourceFile>, error: &Error) -> Diagnostic {
    // The scanner's errors have a position in characters only.
    let byte_at =
        |chars: u64| file.text.char_indices().nth(chars as usize).map_or(file.text.len(), |(byte, _)| byte);
    let span = error
        .location()
        .map(|location| location.span())
        .map_or(0..0, |span| byte_at(span.offset())..byte_at(span.offset() + span.len()));
    let stated = || UserMessageFormatter.format_message(error).into_owned();
    let shown = "docs/configuration.md shows each key with an example";
    let (message, help) = match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => {
            (format!("unknown key `{field}`"), advise(field, expected))
        }
        Error::DuplicateMappingKey { key, .. } => (
            format!("duplicate key `{}`", key.as_deref().unwrap_or_default()),
            "merge the two, or remove one".into(),
        ),
        Error::Unexpected { expected: "sequence start", .. } => {
            ("expected a list".into(), "write [a, b], or each item on its own line after `- `".into())
        }
        Error::Unexpected { expected: "mapping start", .. } => (
            "expected keys and values".into(),
            format!("write `key: value`, with a space after the colon; {shown}"),
        ),
        Error::Unexpected { expected: "string scalar", .. } => {
            ("expected a single value".into(), "remove the list or map, or quote the text".into())
        }
        Error::MultipleDocuments { .. } => {
            ("the file holds more than one YAML document".into(), "remove the `---` between them".into())
        }
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => (
            "the file is too large or too deeply nested, with its aliases written out".into(),
            "use `sets` and `define` in place of aliases, or split it with `include:`".into(),
        ),
        Error::ExternalMessage { .. } => {
            (stated(), "indent with spaces, close each bracket, and quote text that holds `: ` or `#`".into())
        }
        _ => (stated(), shown.into()),
    };
    // Text pasted from a web page brings these, and they look like spaces.
    let help = match file
        .text
        .lines()
        .position(|line| line.split('#').next().is_some_and(|code| code.contains('\u{a0}')))
    {
        Some(line) => {
            format!("line {} holds a no-break space: type a plain one. Otherwise: {help}", line + 1)
        }
        None => help,
    };
    Diagnostic::new(message, help, Some(Origin { file: file.clone(), span }))
}

fn span_of(location: Location) -> Range<usize> {
    let start = location.span().byte_offset().unwrap_or(0) as usize;
    start..start + location.span().byte_len().unwrap_or(0) as usize
}

impl<T> Located<T> {
    pub fn origin(&self, file: &Arc<SourceFile>) -> Origin {
        Origin { file: file.clone(), span: self.span.clone() }
    }

    pub fn error(
        &self,
        file: &Arc<SourceFile>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Diagnostic {
        Diagnostic::new(message, help, Some(self.origin(file)))
    }

    pub fn with<U>(&self, value: U) -> Located<U> {
        Located { value, span: self.span.clone() }
    }
}

impl Located<String> {
    pub fn text(&self, file: &Arc<SourceFile>) -> Text {
        Text { value: self.value.trim().to_owned(), origin: Some(self.origin(file)) }
    }
}

impl Located<Scalars> {
    pub fn texts(&self, file: &Arc<SourceFile>) -> Vec<Text> {
        match &self.value {
            Scalars::One(value) => vec![self.with(value.clone()).text(file)],
            Scalars::Many(values) => values.iter().map(|value| value.text(file)).collect(),
        }
    }

    /// The items with commas between them: `[0, 4-7]` means the same as `0,4-7`.
    pub fn joined(&self, file: &Arc<SourceFile>) -> Text {
        let items: Vec<_> = self.texts(file).into_iter().map(|text| text.value).collect();
        self.with(items.join(",")).text(file)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Located<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Spanned::deserialize(deserializer)
            .map(|found| Self { value: found.value, span: span_of(found.defined) })
    }
}

// serde's `untagged` would lose the positions, so the forms are told apart here.
struct ShortVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ShortVisitor<T> {
    type Value = Short<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a name, a number or a formula")
    }

    fn visit_str<E>(self, value: &str) -> Result<Self::Value, E> {
        Ok(Short::Scalars(Scalars::One(value.to_owned())))
    }

    fn visit_u64<E: serde::de::Error>(self, value: u64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_i64<E: serde::de::Error>(self, value: i64) -> Result<Self::Value, E> {
        self.visit_str(&value.to_string())
    }

    fn visit_f64<E: serde::de::Error>(self, value: f64) -> Result<Self::Value, E> {
        self.visit_str(&format!("{value:?}"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(|items| Short::Scalars(Scalars::Many(items)))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(Short::Full)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Short<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ShortVisitor(PhantomData))
    }
}

impl<'de> Deserialize<'de> for Scalars {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Short::<serde::de::IgnoredAny>::deserialize(deserializer)? {
            Short::Scalars(scalars) => Ok(scalars),
            Short::Full(_) => {
                Err(serde::de::Error::custom("expected a value or a list, found keys and values"))
            }
        }
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl JsonSchema for Scalars {
    fn schema_name() -> Cow<'static, str> {
        "Scalars".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number", "array"], "items": {"type": ["string", "number"]}})
    }
}

impl<T: JsonSchema> JsonSchema for Short<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}OrShortForm", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({"anyOf": [generator.subschema_for::<T>(), generator.subschema_for::<Scalars>()]})
    }
}

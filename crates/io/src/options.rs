//! Reads a caller's options into the structs that formats declare.

use pilaster_data::{Error, Result, bail, error};
use serde::de::{self, DeserializeOwned, Visitor};
use serde_json::{Map, Value};

/// The options of one call. Each layer takes its own, and the last one refuses the rest.
pub(crate) struct Options {
    given: Map<String, Value>,
    known: Vec<&'static str>,
}

impl Options {
    pub fn new(options: &Value) -> Result<Options> {
        let given = match options {
            Value::Null => Map::new(),
            Value::Object(given) => given.clone(),
            other => bail!(BadInput, "options must be an object, not {other}"),
        };
        Ok(Options { given, known: Vec::new() })
    }

    /// Gives an option a value, unless the caller has.
    pub fn suggest(&mut self, name: &str, value: impl Into<Value>) {
        self.given.entry(name).or_insert(value.into());
    }

    /// Takes the options that are fields of the struct `T`, all of which have defaults.
    pub fn take<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut fields: &[&str] = &[];
        let _ = T::deserialize(FieldNames(&mut fields));
        self.known.extend(fields);
        let mut taken = Map::new();
        for (name, value) in fields.iter().filter_map(|&name| self.given.remove_entry(name)) {
            // One at a time, since serde does not say which field it could not read.
            let alone = Map::from_iter([(name.clone(), value.clone())]);
            T::deserialize(alone).map_err(|cause| error!(BadInput, "the option `{name}` is wrong: {cause}"))?;
            taken.insert(name, value);
        }
        T::deserialize(taken).map_err(|cause| error!(BadInput, "the options are wrong: {cause}"))
    }

    /// As [`Options::take`], and any option left over is an error.
    pub fn finish<T: DeserializeOwned>(mut self) -> Result<T> {
        let taken = self.take()?;
        self.given.keys().next().map_or(Ok(taken), |name| Err(Error::unknown("option", name, self.known)))
    }
}

/// For a format that has no options of its own.
#[derive(serde::Deserialize)]
pub(crate) struct NoOptions {}

/// A deserializer that only notes which fields a struct asks for.
struct FieldNames<'a>(&'a mut &'static [&'static str]);

impl<'de> de::Deserializer<'de> for FieldNames<'_> {
    type Error = de::value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(de::Error::custom("only field names are wanted"))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        *self.0 = fields;
        self.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

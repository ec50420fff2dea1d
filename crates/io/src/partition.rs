//! Columns whose values are in the names of `key=value` folders.

use std::path::Path;

use pilaster_compute::select::broadcast;
use pilaster_data::{Buf, Column, DType, Dictionary, Field, Heap, Result, Scalar};

use crate::reader::Reader;
use crate::{Input, literal};

/// The folder value that stands for null.
pub(crate) const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";
const NULL_FOLDERS: [&str; 2] = [NULL_FOLDER, "NULL"];

/// One such column, with a row for each file.
#[derive(Clone, Debug)]
pub(crate) struct Partition {
    pub field: Field,
    pub values: Column,
}

impl Partition {
    /// The keys in the files' paths, except those that name a column which the files hold themselves.
    pub fn find(inputs: &[Input], reader: &dyn Reader) -> Result<Vec<Partition>> {
        let mut found: Vec<(String, Vec<Scalar>)> = Vec::new();
        for (file, input) in inputs.iter().enumerate() {
            let folders = Path::new(input.name()).parent().into_iter().flatten();
            for (key, value) in folders.filter_map(|folder| folder.to_str()?.split_once('=')) {
                let key = unescape(key);
                if key.is_empty() || reader.schema().iter().any(|field| *field.name == key) {
                    continue;
                }
                let place = found.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
                    found.push((key, vec![Scalar::Null; inputs.len()]));
                    found.len() - 1
                });
                if !NULL_FOLDERS.contains(&value) {
                    found[place].1[file] = Scalar::Text(unescape(value).into());
                }
            }
        }
        let typed = |(name, texts): (String, Vec<Scalar>)| {
            let (dtype, values) = typed(texts, reader.partition_type(&name));
            Ok(Partition { values: Column::from_scalars(&dtype, &values)?, field: Field::new(name, dtype) })
        };
        found.into_iter().map(typed).collect()
    }
}

/// The values in the recorded type if they fit it; or else as whole numbers or dates, if that is how those are written.
fn typed(texts: Vec<Scalar>, recorded: Option<DType>) -> (DType, Vec<Scalar>) {
    let all = || texts.iter().filter_map(Scalar::as_text);
    let guesses: &[DType] = if all().all(|text| text.parse::<i64>().is_ok_and(|whole| whole.to_string() == text)) {
        &[DType::I32, DType::I64]
    } else if all().all(|text| text.len() == "2000-01-01".len()) {
        &[DType::Date]
    } else {
        &[]
    };
    let parsed = recorded.iter().chain(guesses).find_map(|dtype| {
        let parse =
            |text: &Scalar| text.as_text().map_or(Some(Scalar::Null), |text| literal::parse(text.as_bytes(), dtype));
        Some((dtype.clone(), texts.iter().map(parse).collect::<Option<_>>()?))
    });
    parsed.unwrap_or((DType::String, texts))
}

/// `len` rows of a one-row column, with text as a dictionary of one label.
pub(crate) fn repeat(value: &Column, len: usize) -> Result<Column> {
    if !value.dtype().is_bytes() || !value.is_valid(0) {
        return broadcast(value, len);
    }
    let labels = Heap::Dictionary(Dictionary::new(value.clone(), true));
    Ok(Column::with_heap(value.dtype().clone(), Buf::filled(len, 0_u8)?, labels))
}

/// Percent-encodes what a folder's name cannot safely hold, and the start of text that would be read as null.
pub(crate) fn escape(text: &[u8]) -> String {
    let looks_null = NULL_FOLDERS.iter().any(|null| null.as_bytes() == text);
    let is_plain = |at: usize, byte: u8| match byte {
        _ if at == 0 && looks_null => false,
        b'.' => at > 0,
        _ => byte.is_ascii_alphanumeric() || b"-_~".contains(&byte),
    };
    let pieces = text.iter().enumerate();
    pieces
        .map(|(at, &byte)| if is_plain(at, byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// Undoes percent-encoding. Text that it would turn into invalid UTF-8 stays as it is.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(&first) = rest.first() {
        let escaped = if let [b'%', high, low, ..] = *rest { literal::hex_byte(high, low) } else { None };
        bytes.push(escaped.unwrap_or(first));
        rest = &rest[if escaped.is_some() { 3 } else { 1 }..];
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

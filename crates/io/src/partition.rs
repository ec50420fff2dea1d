//! Columns whose values are in the names of `key=value` folders.

use std::path::Path;

use pilaster_compute::select::broadcast;
use pilaster_data::{Buf, Column, DType, Dictionary, Field, Heap, Result, Scalar};

use crate::Input;
use crate::reader::Reader;

/// The folder value that stands for null.
pub(crate) const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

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
                if value != NULL_FOLDER && value != "NULL" {
                    found[place].1[file] = Scalar::Text(unescape(value).into());
                }
            }
        }
        let typed = |(name, texts): (String, Vec<Scalar>)| {
            let values = typed(Column::from_scalars(&DType::String, &texts)?, reader.partition_type(&name))?;
            Ok(Partition { field: Field::new(name, values.dtype().clone()), values })
        };
        found.into_iter().map(typed).collect()
    }
}

fn typed(texts: Column, _recorded: Option<DType>) -> Result<Column> {
    Ok(texts)
}

/// `len` rows of a one-row column, with text as a dictionary of one label.
pub(crate) fn repeat(value: &Column, len: usize) -> Result<Column> {
    if !value.dtype().is_bytes() || !value.is_valid(0) {
        return broadcast(value, len);
    }
    let labels = Heap::Dictionary(Dictionary::new(value.clone(), true));
    Ok(Column::with_heap(value.dtype().clone(), Buf::filled(len, 0_u8)?, labels))
}

/// Undoes percent-encoding. Text that it would turn into invalid UTF-8 stays as it is.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        let digit = |at: usize| char::from(*after.get(at)?).to_digit(16);
        let (byte, len) = match (byte, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            _ => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
    String::from_utf8(bytes).unwrap_or_else(|_| text.into())
}

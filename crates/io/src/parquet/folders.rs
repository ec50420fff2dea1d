//! `partitionBy`: a file for each value of the keys, in `key=value` folders that appear only when all are complete.

use std::any::Any;
use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use pilaster_compute::concat::concat_batches;
use pilaster_compute::select::take_batch;
use pilaster_compute::value::{Formatter, Style};
use pilaster_data::source::Writer;
use pilaster_data::{Batch, Buf, Buffer, DType, Result, Schema, bail};
use tempfile::TempDir;

use super::layout::{Layout, RowGroup};
use super::write::{Encoder, WriteOptions};
use crate::files::find_column;
use crate::output::{drafts, write_error};
use crate::partition::{NULL_FOLDER, escape};
use crate::{Access, Destination};

const FILE_NAME: &str = "data_0.parquet";

struct FolderWriter {
    name: String,
    target: PathBuf,
    draft: TempDir,
    overwrite: bool,
    encoder: Encoder,
    empty: Layout,
    /// Each key's column, and its folder's name up to the value.
    keys: Vec<(usize, String)>,
    others: Vec<usize>,
    files: Mutex<BTreeMap<String, Layout>>,
}

pub(super) fn writer(
    schema: &Schema,
    names: &[String],
    destination: &Destination,
    options: &WriteOptions,
    access: Access,
) -> Result<Box<dyn Writer>> {
    let Some(name) = destination.path() else { bail!(Unsupported, "partitionBy needs the path of a folder") };
    let (mut keys, mut types) = (Vec::new(), BTreeMap::new());
    for name in names {
        let column = find_column(schema, name)?;
        let (name, dtype) = (&schema[column].name, &schema[column].dtype);
        let written = match dtype {
            DType::Timestamp(unit) => format!("timestamp({})", unit.symbol()),
            DType::Binary | DType::Vector(_) | DType::List(_) | DType::Struct(_) => {
                bail!(Type, "partitionBy cannot put column \"{name}\", of type {dtype}, in a folder's name")
            }
            _ => dtype.to_string(),
        };
        if name.is_empty() || types.insert(name.to_string(), written).is_some() {
            bail!(BadInput, "partitionBy needs names that are neither empty nor repeated, unlike \"{name}\"");
        }
        keys.push((column, format!("{}=", escape(name.as_bytes()))));
    }
    let others: Vec<usize> = (0..schema.len()).filter(|column| keys.iter().all(|(key, _)| key != column)).collect();
    let (encoder, mut empty) = Encoder::new(others.iter().map(|&column| schema[column].clone()).collect(), options)?;
    empty.extras.partitions = types;

    let (target, overwrite) = (access.resolve(Path::new(name), name)?, options.overwrite);
    let beside = if target.exists() { &target } else { target.parent().unwrap_or(&target) };
    let draft = replaced(&target, overwrite).and_then(|_| drafts().tempdir_in(beside));
    let draft = draft.map_err(|cause| write_error(name, cause))?;
    let files = Mutex::default();
    Ok(Box::new(FolderWriter { name: name.into(), target, draft, overwrite, encoder, empty, keys, others, files }))
}

/// The `key=value` folders in `target`. Nothing else in it is ever touched.
fn replaced(target: &Path, overwrite: bool) -> io::Result<Vec<PathBuf>> {
    if !target.exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in fs::read_dir(target)? {
        let entry = entry?;
        if entry.path().is_dir() && entry.file_name().as_encoded_bytes().contains(&b'=') {
            found.push(entry.path());
        }
    }
    if !found.is_empty() && !overwrite {
        return Err(io::Error::other("it holds key=value folders already; the option `overwrite` replaces them all"));
    }
    Ok(found)
}

impl FolderWriter {
    /// Opens a file for one write, since there may be more of them than descriptors.
    fn extend(&self, folder: &str, work: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>) -> Result<()> {
        let (folder, failed) = (self.draft.path().join(folder), |cause| write_error(&self.name, cause));
        fs::create_dir_all(&folder).map_err(failed)?;
        let mut file =
            BufWriter::new(File::options().create(true).append(true).open(folder.join(FILE_NAME)).map_err(failed)?);
        work(&mut |bytes| file.write_all(bytes).map_err(failed))?;
        file.flush().map_err(failed)
    }

    fn publish(&self) -> io::Result<()> {
        let old = replaced(&self.target, self.overwrite)?;
        if !self.target.exists() {
            fs::create_dir(&self.target)?;
        }
        let trash = drafts().tempdir_in(&self.target)?;
        let into = |folder: &Path, path: PathBuf| (folder.join(path.file_name().unwrap_or_default()), path);
        let mut moves: Vec<_> = old.into_iter().map(|path| into(trash.path(), path)).collect();
        for entry in fs::read_dir(self.draft.path())? {
            moves.push(into(&self.target, entry?.path()));
        }
        for (done, (to, from)) in moves.iter().enumerate() {
            if let Err(cause) = fs::rename(from, to) {
                if moves[..done].iter().rev().try_for_each(|(to, from)| fs::rename(to, from)).is_err() {
                    // The old data is still in there.
                    let _ = trash.keep();
                }
                return Err(cause);
            }
        }
        fs::remove_dir(self.draft.path())
    }
}

impl Writer for FolderWriter {
    fn part_rows(&self) -> usize {
        // A part is shared out among the files.
        self.encoder.group_rows * 4
    }

    fn encode(&self, part: &[Batch]) -> Result<Box<dyn Any + Send>> {
        let mut encoded: Vec<(String, Vec<RowGroup>)> = Vec::new();
        if part.is_empty() {
            return Ok(Box::new(encoded));
        }
        let batch = concat_batches(part)?;
        let formatters: Vec<_> =
            self.keys.iter().map(|key| Formatter::new(&batch.columns[key.0], Style::Iso)).collect();
        let (mut groups, mut key) = (HashMap::<Vec<u8>, Buf<u32>>::new(), Vec::new());
        for row in 0..batch.len {
            // Neither mark occurs in UTF-8.
            const NULL: u8 = 0xfe;
            const END: u8 = 0xff;
            key.clear();
            for (formatter, (column, _)) in formatters.iter().zip(&self.keys) {
                formatter.write(&mut key, row);
                key.push(if batch.columns[*column].is_valid(row) { END } else { NULL });
            }
            match groups.get_mut(&key) {
                Some(rows) => rows.push(row as u32)?,
                None => drop(groups.insert(key.clone(), Buf::filled(1, row as u32)?)),
            }
        }
        let others = batch.select(&self.others);
        for rows in groups.values() {
            let row = rows[0] as usize;
            let folders = formatters.iter().zip(&self.keys).map(|(formatter, (column, start))| {
                match batch.columns[*column].is_valid(row) {
                    true => format!("{start}{}/", escape(formatter.to_text(row).as_bytes())),
                    false => format!("{start}{NULL_FOLDER}/"),
                }
            });
            encoded.push((folders.collect(), self.encoder.encode(&[take_batch(&others, rows)?])?));
        }
        Ok(Box::new(encoded))
    }

    fn append(&self, encoded: Box<dyn Any + Send>) -> Result<()> {
        let mut files = self.files.lock();
        for (folder, groups) in *encoded.downcast::<Vec<(String, Vec<RowGroup>)>>().expect("the result of encode") {
            pilaster_data::memory::check_cancelled()?;
            // Where file names ignore case, two keys would otherwise share a file.
            if !files.contains_key(&folder) && self.draft.path().join(&folder).exists() {
                bail!(Io, "cannot write {}: this file system cannot tell {folder} from another folder", self.name);
            }
            let layout = files.entry(folder.clone()).or_insert_with(|| self.empty.clone());
            self.extend(&folder, |write| groups.into_iter().try_for_each(|group| layout.append(group, &mut *write)))?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<Option<Buffer>> {
        for (folder, layout) in std::mem::take(&mut *self.files.lock()) {
            self.extend(&folder, |write| layout.finish(write))?;
        }
        self.publish().map(|()| None).map_err(|cause| write_error(&self.name, cause))
    }
}

//! Functions of a row's place in its partition.

use std::ops::Range;

use pilaster_data::function::{Argument, Bind, BoundWindow, Function, Ranking, WindowRows};
use pilaster_data::{Buf, Column, DType, Native, Result, bail};

use super::{expect_integer, plain, ranges, row_count};

pub const ROW_NUMBER: Function = Function {
    name: "rowNumber",
    sql_names: &["row_number"],
    parameters: &[],
    summary: "The row's number in its partition, from 1.",
    bind: Bind::Window(|_| {
        Ok(BoundWindow { ranking: Some(Ranking::RowNumber), ..plain("rowNumber", vec![], DType::I64, row_numbers) })
    }),
};

pub const RANK: Function = Function {
    name: "rank",
    sql_names: &["rank"],
    parameters: &[],
    summary: "The row number of the first row that ties with this one.",
    bind: Bind::Window(|_| {
        Ok(of_peers("rank", DType::I64, Some(Ranking::Rank), |peers| i64::from(peers.rows.start) + 1))
    }),
};

pub const DENSE_RANK: Function = Function {
    name: "denseRank",
    sql_names: &["dense_rank", "rank_dense"],
    parameters: &[],
    summary: "The rank without gaps: rows that tie count once.",
    bind: Bind::Window(|_| Ok(of_peers("denseRank", DType::I64, Some(Ranking::DenseRank), |peers| peers.number))),
};

pub const PERCENT_RANK: Function = Function {
    name: "percentRank",
    sql_names: &["percent_rank"],
    parameters: &[],
    summary: "The share of the partition's other rows that come before this one and its ties.",
    bind: Bind::Window(|_| {
        Ok(of_peers("percentRank", DType::F64, None, |peers| {
            f64::from(peers.rows.start) / f64::from((peers.partition_len - 1).max(1))
        }))
    }),
};

pub const CUME_DIST: Function = Function {
    name: "cumeDist",
    sql_names: &["cume_dist"],
    parameters: &[],
    summary: "The share of the partition's rows that come before this one or tie with it.",
    bind: Bind::Window(|_| {
        Ok(of_peers("cumeDist", DType::F64, None, |peers| f64::from(peers.rows.end) / f64::from(peers.partition_len)))
    }),
};

pub const NTILE: Function = Function {
    name: "ntile",
    sql_names: &["ntile"],
    parameters: &["buckets"],
    summary: "The row's bucket, from 1, when the partition is cut into buckets as equal as can be, the larger first.",
    bind: Bind::Window(bind_ntile),
};

fn row_numbers(rows: &WindowRows) -> Result<Column> {
    let mut numbers = Buf::with_capacity(row_count(rows))?;
    ranges(rows.partitions).try_for_each(|partition| numbers.extend((0..partition.len()).map(|row| row as i64 + 1)))?;
    Ok(Column::new(DType::I64, numbers))
}

/// A run of rows that tie.
struct Peers {
    /// Counted from the start of the partition.
    rows: Range<u32>,
    /// Which run of the partition this is, from 1.
    number: i64,
    partition_len: u32,
}

fn of_peers<T: Native>(
    name: &'static str,
    output: DType,
    ranking: Option<Ranking>,
    value: impl Fn(Peers) -> T + Send + Sync + 'static,
) -> BoundWindow {
    let dtype = output.clone();
    let kernel = move |rows: &WindowRows| {
        let mut results = Buf::<T>::for_overwrite(row_count(rows))?;
        let mut runs = ranges(rows.peers);
        for partition in ranges(rows.partitions).filter(|partition| !partition.is_empty()) {
            for (number, run) in (1..).zip(&mut runs) {
                let within = run.start - partition.start..run.end - partition.start;
                let peers = Peers { rows: within, number, partition_len: partition.len() as u32 };
                results[run.start as usize..run.end as usize].fill(value(peers));
                if run.end == partition.end {
                    break;
                }
            }
        }
        Ok(Column::new(dtype.clone(), results))
    };
    BoundWindow { needs_peers: true, ranking, ..plain(name, vec![], output, kernel) }
}

fn bind_ntile(arguments: &[Argument]) -> Result<BoundWindow> {
    let inputs = vec![expect_integer("ntile", "number of buckets", &arguments[0])?];
    Ok(plain("ntile", inputs, DType::I64, |rows| {
        let argument = &rows.arguments[0];
        let (counts, mut results) = (argument.values::<i64>(), Buf::filled(row_count(rows), 0_i64)?);
        for partition in ranges(rows.partitions) {
            let len = partition.len() as u32;
            for (place, row) in (0..).zip(partition.map(|row| row as usize)).filter(|&(_, row)| argument.is_valid(row))
            {
                let buckets = match counts[row] {
                    count @ ..=0 => bail!(BadInput, "ntile needs at least one bucket, not {count}"),
                    count => count.min(len.into()) as u32,
                };
                let (size, larger) = (len / buckets, len % buckets);
                let bucket = if place < larger * size + larger { place / (size + 1) } else { (place - larger) / size };
                results[row] = i64::from(bucket) + 1;
            }
        }
        Ok(Column::new(DType::I64, results).with_validity(argument.validity().cloned()))
    }))
}

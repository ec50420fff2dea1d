//! Finds a file's last row, and a row of totals below it.

use std::ops::Range;

use pilaster_compute::value::parse_f64;
use pilaster_data::Result;
use pilaster_data::memory::check_cancelled;

use super::file::{CsvFile, MARGIN, Window};
use super::options::Spelling;
use super::record::is_break;
use super::rows::Rows;

const LONGEST_TOTAL: u64 = 1 << 20;
const TOTAL_WORDS: [&str; 16] = [
    "total",
    "totals",
    "sum",
    "overall",
    "totale",
    "totaal",
    "totalt",
    "summe",
    "summa",
    "suma",
    "somme",
    "gesamt",
    "razem",
    "итого",
    "合计",
    "合計",
];

/// Reads a file's body from its end.
struct Backwards<'a> {
    file: &'a CsvFile,
    block: Vec<u8>,
    block_start: u64,
}

impl Backwards<'_> {
    fn byte_before(&mut self, at: u64) -> Result<Option<u8>> {
        if at <= self.file.body.start {
            return Ok(None);
        }
        if at <= self.block_start || at > self.block_start + self.block.len() as u64 {
            check_cancelled()?;
            self.block_start = at.saturating_sub(8 << 10);
            self.block.resize((at - self.block_start) as usize, 0);
            self.file.input.read_at(self.block_start, &mut self.block)?;
        }
        Ok(Some(self.block[(at - 1 - self.block_start) as usize]))
    }

    /// The start of the run of such bytes that ends at `at`.
    fn back_over(&mut self, mut at: u64, is_passed: impl Fn(u8) -> bool) -> Result<u64> {
        while self.byte_before(at)?.is_some_and(&is_passed) {
            at -= 1;
        }
        Ok(at)
    }

    /// The start of the line before the one that starts at `at`.
    fn previous_line(&mut self, mut at: u64) -> Result<u64> {
        for byte in [b'\n', b'\r'] {
            at -= u64::from(self.byte_before(at)? == Some(byte));
        }
        self.back_over(at, |byte| !is_break(byte))
    }

    /// The end of the last line before `at` that is not empty.
    fn before_empty_lines(&mut self, at: u64) -> Result<u64> {
        let text_end = self.back_over(at, is_break)?;
        if text_end == at || text_end == self.file.body.start {
            return Ok(text_end);
        }
        let is_crlf =
            self.byte_before(text_end + 1)? == Some(b'\r') && self.byte_before(at.min(text_end + 2))? == Some(b'\n');
        Ok(text_end + 1 + u64::from(is_crlf))
    }
}

/// Takes empty lines and `skip_footer` more off the body's end. Without that option, finds what may be a total.
pub fn trim_end(file: &mut CsvFile, skip_footer: Option<u64>, spelling: &Spelling) -> Result<Option<Total>> {
    let mut cursor = Backwards { file, block: Vec::new(), block_start: 0 };
    let mut end = cursor.before_empty_lines(file.body.end)?;
    let mut total = None;
    match skip_footer {
        Some(0) => {}
        Some(lines) => {
            for _ in 0..lines.min(end) {
                end = cursor.previous_line(end)?;
            }
            end = cursor.before_empty_lines(end)?;
        }
        None if file.width > 1 => {
            let text_end = cursor.back_over(end, |byte| file.dialect.ends_field(byte) || byte == b' ')?;
            let start = cursor.back_over(text_end, |byte| !is_break(byte))?;
            if start > file.body.start && end - start <= LONGEST_TOTAL {
                total = Total::read(file, start..end, spelling)?;
            }
        }
        None => {}
    }
    if !file.keep_empty_rows || skip_footer.is_some_and(|lines| lines > 0) {
        file.body.end = end;
    }
    Ok(total)
}

/// A last row with a label such as "Total".
#[derive(Debug)]
pub struct Total {
    pub offset: u64,
    /// Each column that has a number, with that in either notation.
    amounts: Vec<(usize, [Option<Amount>; 2])>,
}

#[derive(Clone, Copy, Debug)]
struct Amount {
    value: f64,
    /// How far rounding to the digits shown may have moved it.
    slack: f64,
}

fn amount(cell: &[u8], spelling: &Spelling, scratch: &mut Vec<u8>) -> [Option<Amount>; 2] {
    spelling.notations.map(|notation| {
        let shape = notation?.respell_amount(cell, scratch)?;
        let slack = if shape.scale == 0 { 0.0 } else { 0.5 * 0.1_f64.powi(shape.scale.min(300) as i32) };
        Some(Amount { value: parse_f64(scratch)?, slack })
    })
}

fn is_total_label(cell: &[u8]) -> bool {
    let label = String::from_utf8_lossy(&cell[..cell.len().min(64)]).to_lowercase();
    let mut words = label.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty());
    words.find(|&word| word != "grand").is_some_and(|word| TOTAL_WORDS.contains(&word))
}

/// For each of a total's amounts: the sum of its column so far, in either notation.
pub type Sums = Vec<[f64; 2]>;

impl Total {
    fn read(file: &CsvFile, line: Range<u64>, spelling: &Spelling) -> Result<Option<Total>> {
        let window = Window::read(&file.input, line.clone(), LONGEST_TOTAL as usize)?;
        // An odd quote means that the line ends a longer record.
        let quotes = window.text().iter().filter(|&&byte| Some(byte) == file.dialect.quote).count();
        let Ok(Ok(rows)) = Rows::split(file, window, MARGIN..MARGIN + 1) else { return Ok(None) };
        if quotes % 2 == 1 || rows.len != 1 || !(0..file.width).any(|column| is_total_label(rows.cell(0, column))) {
            return Ok(None);
        }
        let mut scratch = Vec::new();
        let amounts = (0..file.width).map(|column| (column, amount(rows.cell(0, column), spelling, &mut scratch)));
        let amounts: Vec<_> = amounts.filter(|(_, amounts)| amounts.iter().any(Option::is_some)).collect();
        Ok((!amounts.is_empty()).then_some(Total { offset: line.start, amounts }))
    }

    pub fn sum(&self, rows: &Rows, spelling: &Spelling) -> Sums {
        let mut scratch = Vec::new();
        let sum_of = |&(column, _): &(usize, _)| {
            let amounts = (0..rows.len).map(|row| amount(rows.cell(row, column), spelling, &mut scratch));
            amounts.fold([0.0; 2], |sums, cell| [0, 1].map(|at| sums[at] + cell[at].map_or(0.0, |cell| cell.value)))
        };
        self.amounts.iter().map(sum_of).collect()
    }

    pub fn is_sum(&self, sums: &Sums) -> bool {
        let is_near = |total: Amount, sum: f64| (total.value - sum).abs() <= total.slack + 1e-11 * sum.abs().max(1.0);
        let agrees = |(_, totals): &(usize, [Option<Amount>; 2]), sums: &[f64; 2]| {
            totals.iter().zip(sums).any(|(total, &sum)| total.is_some_and(|total| is_near(total, sum)))
        };
        sums.len() == self.amounts.len() && self.amounts.iter().zip(sums).all(|(total, sums)| agrees(total, sums))
    }
}

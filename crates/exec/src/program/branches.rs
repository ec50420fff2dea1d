//! AND, OR, CASE and COALESCE, whose later terms must raise no error on rows that earlier ones have decided.

use std::borrow::Cow;

use pilaster_compute::concat::concat;
use pilaster_compute::filter::Selection;
use pilaster_compute::select::{broadcast, count_set, set_rows, take, true_mask};
use pilaster_compute::simd::vectorized;
use pilaster_data::{Buf, Buffer, Column, DType, Result};

use super::evaluate::{Evaluator, Frame, Value};
use super::{NodeId, few_values};

/// A term's value for some rows of a frame.
struct Partial<'a> {
    value: Value<'a>,
    /// The rows that it has slots for, if not all.
    rows: Option<Buf<u32>>,
}

impl Partial<'_> {
    /// One slot for each row of the frame, with junk in those that were not asked for.
    fn spread(self, len: usize) -> Result<Column> {
        let Some(rows) = self.rows.filter(|_| self.value.len() > 1) else { return broadcast(&self.value, len) };
        let mut places = Buf::filled(len, 0)?;
        (0..).zip(rows.iter()).for_each(|(place, &row)| places[row as usize] = place);
        take(&self.value, &places)
    }
}

/// Assembles a column from the terms that each row has chosen.
struct Choices {
    open: Buf<u8>,
    pieces: Vec<Column>,
    /// Each decided row's place in the pieces laid end to end.
    places: Buf<u32>,
    next_place: u32,
}

impl Choices {
    fn new(len: usize) -> Result<Choices> {
        Ok(Choices { open: Buf::filled(len, 1)?, pieces: Vec::new(), places: Buf::filled(len, 0)?, next_place: 0 })
    }

    /// Decides the rows of `chosen`, all of which are open and have a slot in `term`.
    fn choose(&mut self, chosen: &[u8], term: Partial) {
        let (base, step) = (self.next_place, u32::from(term.value.len() > 1));
        match &term.rows {
            Some(rows) => {
                (0..).zip(rows.iter()).filter(|&(_, &row)| chosen[row as usize] != 0).for_each(|(slot, &row)| {
                    self.places[row as usize] = base + slot * step;
                })
            }
            None => {
                let places = &mut self.places[..];
                vectorized(
                    #[inline(always)]
                    move || {
                        // An open row's place is still zero.
                        for (row, (place, &chosen)) in places.iter_mut().zip(chosen).enumerate() {
                            *place |= (base + (row as u32 & step.wrapping_neg())) & u32::from(chosen).wrapping_neg();
                        }
                    },
                );
            }
        }
        self.open.iter_mut().zip(chosen).for_each(|(open, chosen)| *open &= chosen ^ 1);
        self.next_place += term.value.len() as u32;
        self.pieces.push(term.value.into_owned());
    }

    fn open_among(&self, mask: &[u8]) -> Result<Buffer> {
        pilaster_compute::select::and_masks(&self.open, mask)
    }

    fn finish(self) -> Result<Column> {
        match &self.pieces[..] {
            [only] => Ok(only.clone()),
            pieces => {
                let values = concat(pieces)?;
                few_values::coded(&values, &self.places)?.map_or_else(|| take(&values, &self.places), Ok)
            }
        }
    }
}

impl<'p> Evaluator<'p> {
    /// Whether a term should be kept from the rows that are not live, because it may fail on them or is worth sparing.
    pub fn skips_rows(&self, id: NodeId, frame: &Frame, live: usize) -> bool {
        let node = &self.program.nodes[id];
        match node.can_fail {
            true => live < frame.len,
            false if node.cheap || self.coded_input(id, frame).is_some() => live * 12 < frame.len,
            false => live * 3 < frame.len * 2,
        }
    }

    /// The node's value for at least the rows of `live`, or `None` if there are none.
    fn partial<'a>(&mut self, id: NodeId, frame: &mut Frame<'a>, live: &[u8]) -> Result<Option<Partial<'a>>>
    where
        'p: 'a,
    {
        Ok(match count_set(live) {
            0 => None,
            count if self.skips_rows(id, frame, count) && !self.program.nodes[id].arguments.is_empty() => {
                let kept = Selection::counted(count, Buf::copied(live)?.into());
                let value = self.value(id, &mut frame.narrowed(self.program, kept)?)?;
                Some(Partial { value, rows: Some(set_rows(live)?) })
            }
            _ => Some(Partial { value: self.value(id, frame)?, rows: None }),
        })
    }

    /// AND, which a false term decides, or OR, which a true one does.
    pub fn logic<'a>(&mut self, terms: &[NodeId], deciding: bool, frame: &mut Frame<'a>) -> Result<Column>
    where
        'p: 'a,
    {
        let deciding = u8::from(deciding);
        let mut open = Buf::filled(frame.len, 1_u8)?;
        let mut all_valid: Option<Buffer> = None;
        for &term in terms {
            let Some(term) = self.partial(term, frame, &open)? else { break };
            let term = term.spread(frame.len)?;
            let rows = open.iter_mut().zip(term.values::<u8>());
            vectorized(
                #[inline(always)]
                || match term.validity() {
                    None => rows.for_each(|(open, value)| *open &= value ^ deciding),
                    Some(valid) => rows
                        .zip(valid.iter())
                        .for_each(|((open, value), valid)| *open &= (value ^ deciding) | (valid ^ 1)),
                },
            );
            all_valid = pilaster_compute::select::and_validity(all_valid.as_ref(), term.validity())?;
        }
        let validity =
            all_valid.map(|valid| Buf::collect(valid.iter().zip(open.iter()).map(|(valid, open)| valid | (open ^ 1))));
        open.iter_mut().for_each(|open| *open ^= deciding);
        Ok(Column::new(DType::Bool, open).with_validity(validity.transpose()?.map(Buffer::from)))
    }

    pub fn case<'a>(&mut self, terms: &[NodeId], frame: &mut Frame<'a>) -> Result<Column>
    where
        'p: 'a,
    {
        let mut choices = Choices::new(frame.len)?;
        for branch in terms.chunks(2) {
            let chosen = match *branch {
                [condition, _] => match self.partial(condition, frame, &choices.open)? {
                    Some(condition) => choices.open_among(&true_mask(&condition.spread(frame.len)?)?)?,
                    None => break,
                },
                _ => Buf::copied(&choices.open)?.into(),
            };
            if let Some(result) = self.partial(branch[branch.len() - 1], frame, &chosen)? {
                choices.choose(&chosen, result);
            }
        }
        choices.finish()
    }

    pub fn coalesce<'a>(&mut self, terms: &[NodeId], frame: &mut Frame<'a>) -> Result<Column>
    where
        'p: 'a,
    {
        let mut choices = Choices::new(frame.len)?;
        for (index, &term) in terms.iter().enumerate() {
            let Some(mut term) = self.partial(term, frame, &choices.open)? else { break };
            let mut chosen: Buffer = Buf::copied(&choices.open)?.into();
            if index + 1 < terms.len() && term.value.validity().is_some() {
                let spread = term.spread(frame.len)?;
                chosen = choices.open_among(spread.validity().map_or(&chosen, |validity| validity))?;
                term = Partial { value: Cow::Owned(spread.with_validity(None)), rows: None };
            }
            if chosen.contains(&1) {
                choices.choose(&chosen, term);
            }
        }
        choices.finish()
    }
}

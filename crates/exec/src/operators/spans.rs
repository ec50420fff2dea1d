//! Lists every place in each row's span, a block's worth at a time however long the spans are.

use pilaster_data::{Buf, Result, Span};

/// Rows of a block, ascending, and what each is paired with.
#[derive(Default)]
pub struct Pairs {
    pub left: Buf<u32>,
    pub right: Buf<u32>,
}

pub struct SpanCursor {
    spans: Buf<Span>,
    /// The first row with places still to list.
    pub row: usize,
    /// How many of that row's places are listed.
    listed: u32,
    /// The most places that a row lists in this round.
    quota: u32,
}

impl SpanCursor {
    pub fn new(spans: Buf<Span>) -> SpanCursor {
        SpanCursor { spans, row: 0, listed: 0, quota: u32::MAX }
    }

    /// For rows that need only one match: each lists a few places, and more in each [`SpanCursor::next_round`].
    pub fn in_rounds(spans: Buf<Span>) -> SpanCursor {
        SpanCursor { quota: 2, ..SpanCursor::new(spans) }
    }

    pub fn span(&self, row: u32) -> Span {
        self.spans[row as usize]
    }

    pub fn is_done(&self) -> bool {
        self.row == self.spans.len()
    }

    /// Starts again with what the rows outside the mask `settled` have left, and says whether there is any.
    pub fn next_round(&mut self, settled: &[u8]) -> bool {
        let mut is_left = false;
        for (span, &settled) in self.spans.iter_mut().zip(settled) {
            let listed = if settled == 0 { span.len.min(self.quota) } else { span.len };
            *span = Span { start: span.start + listed, len: span.len - listed };
            is_left |= span.len > 0;
        }
        (self.row, self.quota) = (0, self.quota.saturating_mul(4));
        is_left
    }

    /// Up to `limit` more rows, each with one of its places.
    pub fn next(&mut self, limit: usize) -> Result<Pairs> {
        // Spans this short are written whole and then cut back, which spares a mispredicted loop.
        const SHORT: usize = 8;
        let (mut left, mut right) = (Buf::<u32>::for_overwrite(limit + SHORT)?, Buf::for_overwrite(limit + SHORT)?);
        let (rows, places, spans) = (&mut left[..], &mut right[..], &self.spans[..]);
        let (mut row, mut listed, mut count) = (self.row, self.listed, 0);
        while let Some(span) = spans.get(row).filter(|_| count < limit) {
            let (start, remaining) = (span.start + listed, (span.len.min(self.quota) - listed) as usize);
            let taken = remaining.min(limit - count);
            let mut write = |len: usize| {
                rows[count..count + len].fill(row as u32);
                places[count..count + len].iter_mut().zip(0..).for_each(|(place, at)| *place = start.wrapping_add(at));
            };
            if taken <= SHORT {
                write(SHORT)
            } else {
                write(taken)
            }
            count += taken;
            (row, listed) = if taken == remaining { (row + 1, 0) } else { (row, listed + taken as u32) };
        }
        (self.row, self.listed) = (row, listed);
        left.truncate(count);
        right.truncate(count);
        Ok(Pairs { left, right })
    }
}

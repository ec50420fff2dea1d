//! Numbers as people write them, respelled for the strict parsers.

/// One way of writing numbers.
#[derive(Clone, Copy, Debug)]
pub struct Notation {
    pub decimal: u8,
    /// Any of the usual marks, unless one is given or (`Some(None)`) all are ruled out.
    pub thousands: Option<Option<char>>,
}

pub const POINT: Notation = Notation { decimal: b'.', thousands: None };
pub const COMMA: Notation = Notation { decimal: b',', thousands: None };

/// What a number's spelling showed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub whole_digits: usize,
    pub scale: usize,
    pub has_mark: bool,
    /// It has an exponent, or is infinite or NaN.
    pub is_scientific: bool,
    /// Zero-padded digits, or a phone number.
    pub is_code: bool,
    /// A number beside other numbers, but in a column of its like a dialling code, a spaced id or an IP address.
    pub may_be_code: bool,
}

const MINUS: [char; 2] = ['-', '\u{2212}'];

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

fn is_currency(sign: char) -> bool {
    matches!(sign, '$' | '¢' | '£' | '¤' | '¥' | '\u{20a0}'..='\u{20c0}' | '฿' | '元' | '円')
}

impl Notation {
    fn groups_with(self, mark: char) -> bool {
        let is_usual = matches!(mark, ',' | '.' | ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’');
        mark != char::from(self.decimal) && self.thousands.map_or(is_usual, |given| given == Some(mark))
    }

    /// Leaves the number in `plain`, with a decimal point and no thousands marks.
    pub fn respell(self, cell: &[u8], plain: &mut Vec<u8>) -> Option<Shape> {
        plain.clear();
        self.append(str::from_utf8(cell).ok()?.trim(), plain)
    }

    /// As [`Notation::respell`], and also reads `$1`, `(1)`, `1-` and `1%`.
    pub fn respell_amount(self, cell: &[u8], plain: &mut Vec<u8>) -> Option<Shape> {
        plain.clear();
        let (mut text, mut negative, mut currency, mut percent) = (str::from_utf8(cell).ok()?, false, false, false);
        loop {
            text = text.trim();
            let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
            let signed = bracketed.or(text.strip_prefix(MINUS)).or(text.strip_suffix(MINUS));
            let priced = text.strip_prefix(is_currency).or(text.strip_suffix(is_currency));
            match (signed, priced, text.strip_suffix('%')) {
                (Some(rest), ..) if !negative => (text, negative) = (rest, true),
                (_, Some(rest), _) if !currency => (text, currency) = (rest, true),
                (.., Some(rest)) if !percent => (text, percent) = (rest, true),
                _ => break,
            }
        }
        if negative {
            if text.starts_with(MINUS) || text.starts_with('+') {
                return None;
            }
            plain.push(b'-');
        }
        let shape = self.append(text, plain).filter(|shape| !(percent && shape.is_scientific))?;
        if percent {
            plain.extend_from_slice(b"e-2");
        }
        Some(Shape { scale: shape.scale + 2 * usize::from(percent), ..shape })
    }

    fn append(self, signed: &str, plain: &mut Vec<u8>) -> Option<Shape> {
        let text = signed.strip_prefix(MINUS).inspect(|_| plain.push(b'-'));
        let text = text.or(signed.strip_prefix('+')).unwrap_or(signed);
        if ["nan", "inf", "infinity"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
            plain.extend_from_slice(text.as_bytes());
            return Some(Shape { is_scientific: true, ..Shape::default() });
        }
        let before = plain.len();
        let (first, mut rest) = split_digits(text);
        plain.extend_from_slice(first.as_bytes());
        let mut shape = Shape { is_code: first.len() > 1 && first.starts_with('0'), ..Shape::default() };
        if let Some(mark) = rest.chars().next().filter(|&mark| self.groups_with(mark)) {
            let (mut groups, mut last_len) = (1, 0);
            while let Some(after) = rest.strip_prefix(mark) {
                let group;
                (group, rest) = split_digits(after);
                // Indian numbers have pairs before their last three digits.
                if group.len() != 3 && (group.len() != 2 || mark != ',' || last_len == 3 || first.len() > 2) {
                    return None;
                }
                plain.extend_from_slice(group.as_bytes());
                (groups, last_len) = (groups + 1, group.len());
            }
            if last_len != 3 || !(1..=3).contains(&first.len()) || first.starts_with('0') {
                return None;
            }
            let is_address = groups == 4 && text.split('.').all(|part| part.parse::<u8>().is_ok());
            shape.may_be_code = self.thousands.is_none() && (mark == ' ' || is_address);
        }
        shape.whole_digits = plain.len() - before;
        if let Some(after) = rest.strip_prefix(char::from(self.decimal)) {
            let fraction;
            (fraction, rest) = split_digits(after);
            plain.push(b'.');
            plain.extend_from_slice(fraction.as_bytes());
            (shape.has_mark, shape.scale) = (true, fraction.len());
        }
        if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
            let (digits, after) = split_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent));
            plain.extend_from_slice(rest.as_bytes());
            (shape.is_scientific, rest) = (true, if digits.is_empty() { rest } else { after });
        }
        let is_whole = !shape.has_mark && !shape.is_scientific;
        let has_plus = signed.starts_with('+');
        shape.is_code |= is_whole && has_plus && shape.whole_digits >= 7;
        shape.may_be_code = is_whole && (shape.may_be_code || has_plus);
        (rest.is_empty() && shape.whole_digits + shape.scale > 0).then_some(shape)
    }

    /// Whether the cell is a number with a sign of money, a percent sign or a short unit.
    pub fn is_amount(self, cell: &[u8], scratch: &mut Vec<u8>) -> bool {
        let with_unit = str::from_utf8(cell).ok().and_then(|text| text.rsplit_once([' ', '\u{a0}']));
        let with_unit = with_unit.filter(|(_, unit)| unit.len() <= 5 && !unit.contains(|c: char| c.is_ascii_digit()));
        self.respell_amount(with_unit.map_or(cell, |(number, _)| number.as_bytes()), scratch).is_some()
            || self.respell_amount(cell, scratch).is_some()
    }
}

/// Whether `value` is the float for `plain`, rather than what is left of a number too large or small for one.
pub fn is_in_range(plain: &[u8], value: f64) -> bool {
    let mut digits = plain.iter().take_while(|byte| !matches!(byte, b'e' | b'E'));
    value.is_finite() && value != 0.0 || !digits.any(|byte| matches!(byte, b'1'..=b'9'))
}

//! `printf` and `format`: values written into a constant template.

use pilaster_compute::value::{POWERS_OF_TEN, write_decimal, write_padded};
use pilaster_data::function::{Argument, BoundScalar};
use pilaster_data::{Buf, DType, Result, bail};

use super::{byte_offset, char_count};
use crate::binding::{accept, bound, constant_text, functions};
use crate::cast::shortened;
use crate::division::small_to_i64;
use crate::kernel::{Texts, Values, texts, values};
use crate::text_kernel::{append, build_text};

functions! {
    "printf" ("template", "...values") ["printf"] "Fills in a constant template such as `'%-8s %05d %,.2f'`."
        => |a| bind(a, printf_pieces);
    "format" ("template", "...values") ["format"] "Fills in a constant template such as `'{} {:>8} {:,.2f}'`."
        => |a| bind(a, format_pieces);
}

/// How one value is written.
#[derive(Clone, Copy, Default)]
struct Slot {
    argument: usize,
    /// `d`, `x`, `X`, `f` or `s`; none to go by the value's type.
    kind: Option<u8>,
    left: Option<bool>,
    plus: bool,
    zeros: bool,
    commas: bool,
    width: usize,
    precision: Option<usize>,
}

/// Plain text, and the slot that follows it.
type Piece = (String, Option<Slot>);

impl Slot {
    /// Reads flags, width, precision and kind, in which both kinds of template agree closely enough.
    fn parse(spec: &str, argument: usize) -> Option<Slot> {
        let rest = spec.trim_start_matches(['-', '<', '>', '+', '0', ',']);
        let flags = &spec[..spec.len() - rest.len()];
        let (sizes, kind) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
        let (width, precision) = sizes.split_once('.').map_or((sizes, None), |(width, places)| (width, Some(places)));
        let size = |digits: &str| digits.parse().ok().filter(|&size| size <= 1000);
        Some(Slot {
            argument,
            kind: match kind {
                "" => None,
                "i" => Some(b'd'),
                "d" | "x" | "X" | "f" | "s" => kind.bytes().next(),
                _ => return None,
            },
            left: flags.contains(['-', '<', '>']).then(|| !flags.contains('>')),
            plus: flags.contains('+'),
            zeros: flags.contains('0'),
            commas: spec.contains(','),
            width: Some(width.trim_end_matches(',')).filter(|width| !width.is_empty()).map_or(Some(0), size)?,
            precision: precision.map_or(Some(None), |digits| size(digits).map(Some))?,
        })
    }

    /// Appends the number without its sign, and says whether it is negative.
    fn write_digits(self, bits: u64, out: &mut Vec<u8>) -> bool {
        if self.kind == Some(b'f') {
            let (value, places) = (f64::from_bits(bits), self.precision.unwrap_or(6));
            let scaled = POWERS_OF_TEN[..19].get(places).map_or(f64::NAN, |&power| value.abs() * power as i64 as f64);
            // Away from a tie, the rounding of the product cannot change the last digit.
            if scaled < 1e12 && (scaled - small_to_i64(scaled) as f64).abs() < 0.499 {
                write_decimal(out, small_to_i64(scaled).into(), places as u8);
            } else {
                out.extend(format!("{:.places$}", value.abs()).to_lowercase().bytes());
            }
            return value < 0.0;
        }
        let (size, width) = ((bits as i64).unsigned_abs(), self.precision.unwrap_or(1));
        match self.kind {
            Some(b'x') => out.extend(format!("{size:0width$x}").bytes()),
            Some(b'X') => out.extend(format!("{size:0width$X}").bytes()),
            _ => write_padded(out, size, width),
        }
        (bits as i64) < 0
    }

    fn write(self, value: Value, row: usize, digits: &mut Vec<u8>, out: &mut Buf<u8>) -> Result<()> {
        let (sign, text) = match value {
            Value::Text(texts) => {
                let text = texts.at(row);
                ("", self.precision.map_or(text, |chars| &text[..byte_offset(text, chars)]))
            }
            Value::Number(numbers) => {
                digits.clear();
                let negative = self.write_digits(numbers.at(row), digits);
                if self.commas {
                    let whole = digits.iter().take_while(|byte| byte.is_ascii_digit()).count();
                    (1..whole).rev().filter(|at| (whole - at) % 3 == 0).for_each(|at| digits.insert(at, b','));
                }
                (if negative { "-" } else { &"+"[..self.plus.into()] }, &digits[..])
            }
        };
        let missing = if self.width == 0 { 0 } else { self.width.saturating_sub(sign.len() + char_count(text)) };
        let (before, zeros, after) = match value {
            _ if self.left == Some(true) => (0, 0, missing),
            Value::Number(_) if self.zeros => (0, missing, 0),
            _ => (missing, 0, 0),
        };
        out.resize(out.len() + before, b' ')?;
        append(out, sign.as_bytes())?;
        out.resize(out.len() + zeros, b'0')?;
        append(out, text)?;
        out.resize(out.len() + after, b' ')
    }
}

/// What fills a slot in each row. A number is the bits of an `i64` or `f64`.
#[derive(Clone, Copy)]
enum Value<'a> {
    Text(Texts<'a>),
    Number(Values<'a, u64>),
}

fn printf_pieces(mut template: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut arguments) = (Vec::new(), 1..);
    while let Some((plain, rest)) = template.split_once('%') {
        let spec;
        (spec, template) = rest.split_at(rest.find(|c: char| c.is_ascii_alphabetic() || c == '%')? + 1);
        pieces.push(match spec {
            "%" => (format!("{plain}%"), None),
            _ => {
                let slot = Slot::parse(spec, arguments.next()?)?;
                (plain.to_owned(), Some(Slot { left: slot.left.or(Some(false)), ..slot }))
            }
        });
    }
    pieces.push((template.to_owned(), None));
    Some(pieces)
}

fn format_pieces(mut template: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut arguments) = (Vec::new(), 1..);
    while let Some(at) = template.find(['{', '}']) {
        let (plain, rest) = template.split_at(at);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            pieces.push((template[..=at].to_owned(), None));
            template = &rest[2..];
            continue;
        }
        let inner;
        (inner, template) = rest.strip_prefix('{')?.split_once('}')?;
        let (index, spec) = inner.split_once(':').unwrap_or((inner, ""));
        let argument = if index.is_empty() { arguments.next()? } else { usize::from(index.parse::<u16>().ok()?) + 1 };
        pieces.push((plain.to_owned(), Some(Slot::parse(spec, argument).filter(|_| !spec.contains('-'))?)));
    }
    pieces.push((template.to_owned(), None));
    Some(pieces)
}

fn bind(arguments: &[Argument], parse: fn(&str) -> Option<Vec<Piece>>) -> Result<BoundScalar> {
    let template = constant_text(&arguments[0], "template")?;
    let Some(mut pieces) = parse(template) else {
        let known = "a slot takes alignment, +, 0 and comma flags, a width, a precision, and one of d, x, X, f and s";
        bail!(Unsupported, "cannot read the template \"{}\"; {known}", shortened(template));
    };
    let mut inputs = vec![None; arguments.len()];
    for slot in pieces.iter_mut().filter_map(|(_, slot)| slot.as_mut()) {
        let Some(argument) = arguments.get(slot.argument) else {
            bail!(Type, "the template has more slots than values")
        };
        let is_number = argument.dtype.is_numeric();
        let is_shaped = slot.plus || slot.zeros || slot.commas || slot.precision.is_some();
        let input = match *slot.kind.get_or_insert(if is_number && is_shaped { b'd' } else { b's' }) {
            b's' => DType::String,
            b'f' => accept(argument, &DType::F64)?,
            _ => accept(argument, &DType::I64).map_err(|error| error.context("a slot for fractions ends in f"))?,
        };
        slot.left.get_or_insert(!is_number);
        if inputs[slot.argument].replace(input.clone()).is_some_and(|other| other != input) {
            bail!(Unsupported, "one value fills slots of two kinds; pass it twice");
        }
    }
    let inputs: Vec<DType> = inputs.into_iter().map(|input| input.unwrap_or(DType::String)).collect();
    bound(inputs, DType::String, move |call| {
        let value = |slot: Slot| match slot.kind {
            Some(b's') => (slot, Value::Text(texts(call, slot.argument))),
            _ => (slot, Value::Number(values(call, slot.argument))),
        };
        let pieces: Vec<_> = pieces.iter().map(|(plain, slot)| (plain, slot.map(value))).collect();
        let mut digits = Vec::new();
        build_text(call, |row, out| {
            pieces.iter().try_for_each(|(plain, slot)| {
                append(out, plain.as_bytes())?;
                slot.map_or(Ok(()), |(slot, value)| slot.write(value, row, &mut digits, out))
            })
        })
    })
}

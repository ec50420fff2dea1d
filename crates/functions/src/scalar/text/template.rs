//! `printf` and `format`: values written into a constant template.

use pilaster_data::function::{Argument, Arguments, BoundScalar};
use pilaster_data::{Buf, DType, Result, bail};

use super::{byte_offset, char_count};
use crate::binding::{accept, bound, constant_text, functions};
use crate::cast::shortened;
use crate::kernel::{build_text, texts, values};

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

    fn number(self, call: &Arguments, row: usize) -> (bool, String) {
        if self.kind == Some(b'f') {
            let value = values::<f64>(call, self.argument).at(row);
            return (value < 0.0, format!("{:.*}", self.precision.unwrap_or(6), value.abs()).to_lowercase());
        }
        let value = values::<i64>(call, self.argument).at(row);
        let digits = match self.kind {
            Some(b'x') => format!("{:x}", value.unsigned_abs()),
            Some(b'X') => format!("{:X}", value.unsigned_abs()),
            _ => value.unsigned_abs().to_string(),
        };
        (value < 0, format!("{digits:0>0$}", self.precision.unwrap_or(0)))
    }

    fn write(self, call: &Arguments, row: usize, out: &mut Buf<u8>) -> Result<()> {
        let mut number;
        let text = if self.kind == Some(b's') {
            let text = texts(call, self.argument).at(row);
            &text[..byte_offset(text, self.precision.unwrap_or(usize::MAX))]
        } else {
            let negative;
            (negative, number) = self.number(call, row);
            let whole = number.bytes().take_while(u8::is_ascii_digit).count();
            (1..whole).rev().filter(|at| self.commas && (whole - at) % 3 == 0).for_each(|at| number.insert(at, ','));
            let sign = if negative { "-" } else { &"+"[..self.plus.into()] };
            let digits = if self.zeros && self.left != Some(true) { self.width.saturating_sub(sign.len()) } else { 0 };
            number = format!("{sign}{number:0>digits$}");
            number.as_bytes()
        };
        let spaces = self.width.saturating_sub(char_count(text));
        let before = if self.left == Some(true) { 0 } else { spaces };
        out.resize(out.len() + before, b' ')?;
        out.extend_from_slice(text)?;
        out.resize(out.len() + spaces - before, b' ')
    }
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
        build_text(call, |row, out| {
            pieces.iter().try_for_each(|(plain, slot)| {
                out.extend_from_slice(plain.as_bytes())?;
                slot.map_or(Ok(()), |slot| slot.write(call, row, out))
            })
        })
    })
}

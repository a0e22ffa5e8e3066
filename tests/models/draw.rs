//! Keys, headers and sizes drawn from bytes. The alphabets are tiny, so that draws collide.

use std::ops::Range;

use arbitrary::{Result, Unstructured};
use leveret::{Array, Headers, Table, Value};

/// The word of a [`pattern`] that [`numbered`] fills in.
const PLACEHOLDER: &str = "{n}";

/// Numbers go well past 64, where the library's one-word bit filters wrap around.
const NUMBERS: u8 = 100;

/// Words that are easily confused once packed: around 16 bytes, or ending in the padding byte.
const AWKWARD_WORDS: [&str; 12] = [
    "aaaaaaaaaaaaaaa",
    "aaaaaaaaaaaaaab",
    "aaaaaaaaaaaaaa\0",
    "aaaaaaaaaaaaaaaa",
    "aaaaaaaaaaaaaaa\0",
    "aaaaaaaaaaaaaaaaa",
    "aaaaaaaaaaaaaaaab",
    "a\0",
    "\0",
    "A",
    "a*",
    "é#",
];

/// A few of these make a key of 16 to 63 bytes, which is split in a way of its own, and more a longer one.
const LONG_WORDS: [&str; 4] = ["seven-b", "seven-b", "seven-\0", "aaaaaaaaaaaaaaa"];

/// Once numbered, this pattern has a `#` for each word of [`WIDE_KEY`] to enter.
pub const WIDE_PATTERN: &str = "#.{n}.#";
const WIDE_KEY: &str = "0.1.2.3.4.5.6.7.8.9.10.11";

/// True about one time in `n`, and false once the bytes have run out.
pub fn one_in(u: &mut Unstructured<'_>, n: u8) -> Result<bool> {
    Ok(u.int_in_range(1..=n)? == n)
}

pub fn pick<T: Clone>(u: &mut Unstructured<'_>, choices: &[T]) -> Result<T> {
    u.choose(choices).cloned()
}

pub fn number(u: &mut Unstructured<'_>) -> Result<u8> {
    u.int_in_range(0..=NUMBERS - 1)
}

/// Mostly one small number, and now and then a run that outgrows the library's small collections.
pub fn numbers(u: &mut Unstructured<'_>) -> Result<Range<u8>> {
    let start = u.int_in_range(0..=3)?;
    let len = if one_in(u, 8)? { number(u)? } else { 1 };
    Ok(start..start + len)
}

/// Positions in a list of what is held, to be taken modulo its length.
pub fn positions(u: &mut Unstructured<'_>) -> Result<Range<usize>> {
    let start = usize::from(u.arbitrary::<u8>()?);
    Ok(start..start + numbers(u)?.len())
}

/// The items at [`positions`].
pub fn at<T: Clone>(held: &[T], positions: &Range<usize>) -> Vec<T> {
    held.iter().cycle().skip(positions.start).take(positions.len()).cloned().collect()
}

pub fn key(u: &mut Unstructured<'_>) -> Result<String> {
    if one_in(u, 12)? {
        return Ok(WIDE_KEY.into());
    }
    dotted(u, &["a", "a", "a", "b", "b", "", "*", "#"])
}

pub fn pattern(u: &mut Unstructured<'_>) -> Result<String> {
    if one_in(u, 12)? {
        return Ok(WIDE_PATTERN.into());
    }
    dotted(u, &["a", "a", "b", "", "*", "#", "#", PLACEHOLDER])
}

/// A different pattern for each number if it has a placeholder, and otherwise the same for all.
pub fn numbered(pattern: &str, number: u8) -> String {
    pattern.replace(PLACEHOLDER, &number.to_string())
}

fn dotted(u: &mut Unstructured<'_>, common: &[&str]) -> Result<String> {
    let len = pick(u, &[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9])?;
    let is_long = one_in(u, 4)?;
    let words = (0..len).map(|_| match u.int_in_range(0..=9)? {
        0..5 if is_long => pick(u, &LONG_WORDS).map(String::from),
        0..8 => pick(u, common).map(String::from),
        8 => pick(u, &AWKWARD_WORDS).map(String::from),
        _ => Ok(number(u)?.to_string()),
    });
    Ok(words.collect::<Result<Vec<_>>>()?.join("."))
}

pub fn headers(u: &mut Unstructured<'_>) -> Result<Headers> {
    let mut headers = Headers::new();
    for _ in 0..u.int_in_range(0..=3)? {
        let name = pick(u, &["a", "a", "b", "b", "c", "n", "", "x-a", "X-a", "CC", "BCC"])?;
        headers.insert(name, value(u, 2)?);
    }
    if one_in(u, 6)? {
        headers.extend((0..u.int_in_range(7..=12)?).map(|n| (format!("wide-{n}"), 1)));
    }
    Ok(headers)
}

/// The arguments of a headers binding, now and then with an `x-match` that names no mode.
pub fn rule(u: &mut Unstructured<'_>) -> Result<Headers> {
    let mode = match u.int_in_range(0..=15)? {
        0..4 => return headers(u),
        4..15 => pick(u, &["all", "any", "all-with-x", "any-with-x"])?.into(),
        _ => pick(u, &["ALL".into(), "".into(), Value::Void, Value::Bytes(b"all".into())])?,
    };
    Ok(headers(u)?.with("x-match", mode))
}

fn value(u: &mut Unstructured<'_>, depth: u8) -> Result<Value> {
    Ok(match u.int_in_range(0..=11)? {
        0..4 => pick(u, &[Value::I32(1), Value::I64(1), "1".into(), Value::Void])?,
        4 => number(u)?.into(),
        5 if depth > 0 => {
            let items = (0..u.int_in_range(0..=2)?).map(|_| value(u, depth - 1));
            Array::new(items.collect::<Result<Vec<_>>>()?).expect("it is shallow").into()
        }
        6 if depth > 0 => {
            let fields = (0..u.int_in_range(0..=2)?)
                .map(|_| Ok((pick(u, &["a", "b"])?, value(u, depth - 1)?)));
            Table::new(fields.collect::<Result<_>>()?).expect("it is shallow").into()
        }
        _ => lookalike(u)?,
    })
}

/// Values that read alike, or have the same bits, across every type.
fn lookalike(u: &mut Unstructured<'_>) -> Result<Value> {
    use Value::*;
    let integers = [I8(1), U8(1), I16(1), U16(1), U32(1), I8(-1), U8(255), I64(-1), U32(u32::MAX)];
    let floats = [F32(1.0), F64(1.0), F32(0.1), F64(0.1), F64(0.0), F32(-0.0), F64(f64::NAN)];
    let texts = [Bytes(b"1".into()), Bytes(vec![0xFF]), Str("1\0".into()), Str(String::new())];
    let others = [Bool(true), Bool(false), Decimal(0, 1), Decimal(1, 10), Timestamp(1)];
    let class = pick(u, &[&integers[..], &floats, &texts, &others])?;
    pick(u, class)
}

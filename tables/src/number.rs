//! Numbers as people write them: `1.234,56`, `€12.50`, `(40.00)`, `12 %`.

const SYMBOLS: &str = "$€£¥₹₩₽₺₪₫฿₴₦₱¢￥円元";
/// The longer of two that begin alike comes first.
#[rustfmt::skip]
const CURRENCIES: [&str; 44] = [
    "AED", "ARS", "AUD", "BRL", "CAD", "CHF", "CNY", "CZK", "DKK", "EUR", "GBP", "HKD", "HUF", "IDR", "ILS", "INR", "JPY", "KRW", "MXN", "NOK",
    "NZD", "PLN", "RON", "RUB", "SEK", "SGD", "THB", "TRY", "TWD", "UAH", "USD", "ZAR", "US$", "A$", "C$", "R$", "Fr.", "kr.", "kr", "Kč", "zł",
    "Ft", "Rs.", "Rs",
];
const SPACES: [char; 4] = [' ', '\u{a0}', '\u{202f}', '\u{2009}'];
const APOSTROPHES: [char; 2] = ['\'', '’'];
const MINUSES: [char; 3] = ['-', '−', '–'];
/// A float holds no more.
const MAX_DIGITS: usize = 15;
/// With a plus before them, this many digits are a phone number.
const PHONE_DIGITS: usize = 8;

/// The sign before a number's fraction.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mark {
    Point,
    Comma,
}

/// What a text means with each mark. It means something with at least one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Amount {
    /// NaN where it means nothing.
    by_mark: [f64; 2],
    /// It looks like a code: it begins with a zero or a plus, or has too many digits.
    pub is_code: bool,
}

/// A number's text, taken apart.
struct Spelling<'a> {
    digits: &'a str,
    /// A currency, a percent sign, or empty.
    unit: &'a str,
    is_negative: bool,
    has_plus: bool,
}

impl Mark {
    fn signs(self) -> (char, char) {
        if self == Self::Point { ('.', ',') } else { (',', '.') }
    }
}

fn spelling(text: &str) -> Option<Spelling<'_>> {
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let mut found = Spelling { digits: inner.unwrap_or(text), unit: "", is_negative: inner.is_some(), has_plus: false };
    let is_edge = |letter: char| letter.is_ascii_digit() || letter == '.';
    while !found.digits.starts_with(is_edge) {
        let first = found.digits.chars().next()?;
        let named = CURRENCIES.iter().find(|name| found.digits.starts_with(**name)).map(|name| name.len());
        let (taken, rest) = found.digits.split_at(named.unwrap_or(first.len_utf8()));
        match first {
            _ if found.unit.is_empty() && (named.is_some() || SYMBOLS.contains(first)) => found.unit = taken,
            _ if MINUSES.contains(&first) && !found.is_negative => found.is_negative = true,
            '(' if !found.is_negative => {
                (found.is_negative, found.digits) = (true, rest.strip_suffix(')')?);
                continue;
            }
            '+' if !found.has_plus => found.has_plus = true,
            _ if SPACES.contains(&first) => {}
            _ => return None,
        }
        found.digits = rest;
    }
    let end = found.digits.rfind(|letter: char| letter.is_ascii_digit())? + 1;
    let mut after = found.digits[end..].trim_matches(SPACES);
    found.digits = &found.digits[..end];
    if let Some(rest) = after.strip_prefix(MINUSES).or(after.strip_suffix(MINUSES)).filter(|_| !found.is_negative) {
        (found.is_negative, after) = (true, rest.trim_matches(SPACES));
    }
    let is_unit =
        || after == "%" || CURRENCIES.contains(&after) || (after.chars().count() == 1 && SYMBOLS.contains(after));
    match after {
        "" => Some(found),
        _ => (found.unit.is_empty() && is_unit()).then_some(Spelling { unit: after, ..found }),
    }
}

fn are_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Groups have three digits. In India those before the last have two.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<_> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    groups.iter().all(|group| are_digits(group))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (middle.iter().all(|group| group.len() == 3)
            || (separator == ',' && middle.iter().all(|group| group.len() == 2)))
}

fn value_with(digits: &str, mark: Mark, is_percent: bool) -> Option<f64> {
    let (decimal, other) = mark.signs();
    // Without a fraction or a sign, `12E3` is a part's number.
    let is_exponent = |(mantissa, power): &(&str, &str)| mantissa.contains(decimal) || power.starts_with(['+', '-']);
    let (mantissa, power) = digits.split_once(['e', 'E']).filter(is_exponent).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let separator = whole.chars().find(|letter| !letter.is_ascii_digit());
    let may_group = |letter: char| letter == other || SPACES.contains(&letter) || APOSTROPHES.contains(&letter);
    if !are_digits(fraction) || separator.is_some_and(|letter| !may_group(letter) || !is_grouped(whole, letter)) {
        return None;
    } else if separator.is_none() && !is_percent && mark == Mark::Point {
        return digits.parse().ok().filter(|number: &f64| number.is_finite());
    }
    let power = power.parse::<i16>().ok()?.checked_sub(2 * i16::from(is_percent))?;
    let whole: String = whole.chars().filter(char::is_ascii_digit).collect();
    format!("0{whole}.{fraction}e{power}").parse().ok().filter(|number: &f64| number.is_finite())
}

impl Amount {
    pub fn exactly(number: f64) -> Self {
        Self { by_mark: [number; 2], is_code: false }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let Spelling { digits, unit, is_negative, has_plus } = spelling(text)?;
        let with = |mark| {
            value_with(digits, mark, unit == "%").map_or(f64::NAN, |size| if is_negative { -size } else { size })
        };
        let is_whole = !digits.contains(['.', ',']);
        let point = with(Mark::Point);
        let by_mark = [point, if is_whole { point } else { with(Mark::Comma) }];
        let is_code = is_whole
            && unit.is_empty()
            && ((digits.len() > 1 && digits.starts_with('0'))
                || (has_plus && digits.len() >= PHONE_DIGITS)
                || (digits.len() > MAX_DIGITS && are_digits(digits)));
        by_mark.iter().any(|number| !number.is_nan()).then_some(Self { by_mark, is_code })
    }

    /// With `mark` if it means anything so.
    pub fn value(self, mark: Mark) -> f64 {
        self.by_mark[self.only_mark().unwrap_or(mark) as usize]
    }

    /// The mark that it shows, if it means nothing with the other.
    pub fn only_mark(self) -> Option<Mark> {
        match self.by_mark.map(f64::is_nan) {
            [false, true] => Some(Mark::Point),
            [true, false] => Some(Mark::Comma),
            _ => None,
        }
    }

    pub fn is_ambiguous(self) -> bool {
        self.only_mark().is_none() && self.by_mark[0] != self.by_mark[1]
    }
}

/// A number's currency or percent sign, or nothing.
pub(crate) fn unit(text: &str) -> &str {
    spelling(text).map_or("", |spelling| spelling.unit)
}

/// The number format under which a sheet shows the number in `text` as it is written there, if one does.
pub(crate) fn format_code(text: &str, mark: Mark) -> Option<String> {
    let Spelling { digits, is_negative, unit, .. } = spelling(text)?;
    let (whole, fraction) = digits.split_once(mark.signs().0).unwrap_or((digits, ""));
    if !are_digits(fraction)
        || digits.contains(['e', 'E'])
        || digits.bytes().filter(u8::is_ascii_digit).count() > MAX_DIGITS
    {
        return digits.contains(['e', 'E']).then(|| "General".to_owned());
    }
    let places = if fraction.is_empty() { String::new() } else { format!(".{}", "0".repeat(fraction.len())) };
    let number = format!("{}{places}", if are_digits(whole) { "0" } else { "#,##0" });
    let (before, after) = text.split_once(digits)?;
    let around = |keeps_sign: bool| {
        let literal = |part: &str| {
            part.chars()
                .filter(|letter| keeps_sign || !(MINUSES.contains(letter) || "()".contains(*letter)))
                .map(|letter| if letter == '%' { "%".to_owned() } else { format!("\\{letter}") })
                .collect::<String>()
        };
        [literal(before), number.clone(), literal(after)].concat()
    };
    let has_a_plain_minus = unit.is_empty() && before == "-";
    Some(if is_negative && !has_a_plain_minus { format!("{};{}", around(false), around(true)) } else { around(false) })
}

/// `number` written as `samples` are, which are numbers of its column, the nearest first. It is never rounded.
pub(crate) fn like(number: f64, samples: &[&str], mark: Mark) -> String {
    let (decimal, _) = mark.signs();
    let spelt = || samples.iter().filter_map(|text| Some((*text, spelling(text)?)));
    let Some((sample, own)) = spelt().next() else { return number.to_string().replace('.', &decimal.to_string()) };
    let size = crate::value::tidy(number.abs() * if own.unit == "%" { 100.0 } else { 1.0 }).to_string();
    let (whole, fraction) = size.split_once('.').unwrap_or((&size, ""));
    let places = |digits: &str| digits.split_once(decimal).map_or(0, |(_, fraction)| fraction.len());
    let places = spelt().map(|(_, it)| places(it.digits)).min().unwrap_or(0);
    let is_separator = |letter: &char| !letter.is_ascii_alphanumeric() && *letter != decimal && !"+-".contains(*letter);
    let separator = spelt().find_map(|(_, it)| it.digits.chars().find(is_separator));
    let mut digits = String::new();
    for (index, digit) in whole.chars().enumerate() {
        digits.extend(separator.filter(|_| index > 0 && (whole.len() - index) % 3 == 0).into_iter().chain([digit]));
    }
    if places.max(fraction.len()) > 0 {
        digits += &format!("{decimal}{fraction:0<places$}");
    }
    match spelt().find(|(_, it)| it.is_negative && it.unit == own.unit).filter(|_| number < 0.0) {
        Some((negative, it)) => negative.replacen(it.digits, &digits, 1),
        None => {
            let positive = sample.replacen(own.digits, &digits, 1).replace(['(', ')', '+'], "").replace(MINUSES, "");
            if number < 0.0 { format!("-{}", positive.trim()) } else { positive.trim().to_owned() }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_spelling_has_its_value() {
        for (text, value) in [
            ("1.234,56 €", 1234.56),
            ("€12.50", 12.5),
            ("(40.00)", -40.0),
            ("$(1,040.00)", -1040.0),
            ("-$ 3", -3.0),
            ("CHF 1'234.50", 1234.5),
            ("1\u{202f}234,5", 1234.5),
            ("12,00-", -12.0),
            ("1,23,456.7", 123_456.7),
            ("7.1%", 0.071),
            ("1.5E-3", 0.0015),
            ("0,125", 0.125),
            (".5", 0.5),
        ] {
            assert_eq!(Amount::parse(text).map(|amount| amount.value(Mark::Point)), Some(value), "{text}");
        }
    }

    #[test]
    fn other_texts_are_no_numbers() {
        for text in [
            "about 40", "INV001", "12E3", "1.2.3", "10.0.0.1", "12 kg", "555-1234", "1,2,3", "NaN", "-", "1e+999",
            "--1",
        ] {
            assert_eq!(Amount::parse(text), None, "{text}");
        }
    }

    #[test]
    fn codes_and_doubtful_numbers_are_marked() {
        assert!(
            ["01234", "+4915112345678", "1234567890123456"].iter().all(|text| Amount::parse(text).unwrap().is_code)
        );
        assert!(["1.234", "12,500"].iter().all(|text| Amount::parse(text).unwrap().is_ambiguous()));
    }

    #[test]
    fn a_number_is_written_like_its_column() {
        assert_eq!(like(2500.5, &["7,00 €", "1.234,56 €"], Mark::Comma), "2.500,50 €");
        assert_eq!(like(-3.0, &["$1.00", "($40.00)"], Mark::Point), "($3.00)");
        assert_eq!(like(0.195, &["-7%"], Mark::Point), "19.5%");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_written_reads_back(thousandths in -9_999_999_999i64..9_999_999_999, index in 0..6usize) {
            let (sample, mark) = [("1.234,56 €", Mark::Comma), ("($1,000.00)", Mark::Point), ("5", Mark::Comma), ("1 000,5-", Mark::Comma), ("3%", Mark::Point), ("USD -2.5", Mark::Point)][index];
            let number = thousandths as f64 / 1000.0;
            prop_assert_eq!(Amount::parse(&like(number, &[sample], mark)).map(|amount| amount.value(mark)), Some(number));
        }

        #[test]
        fn any_text_is_a_finite_number_or_none(text in "[-+(0-9.,' eE€%)k−r]{0,9}") {
            prop_assert!(Amount::parse(&text).is_none_or(|amount| amount.value(Mark::Comma).is_finite()));
        }
    }
}

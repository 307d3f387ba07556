//! Finding the rows that add up others, so that nothing is counted twice.
//!
//! Neither a label nor a sum is enough alone: a firm is called Total, and 1, 2, 3 is no sum.

use std::collections::BTreeSet;

use crate::column::Reading;
use crate::grid::{Grid, Kind};
use crate::number::Mark;

#[rustfmt::skip]
const LABELS: [&str; 32] = [
    "total", "totals", "subtotal", "sub-total", "sub total", "grand total", "sum", "average", "summe", "gesamt", "gesamtsumme", "gesamtbetrag",
    "zwischensumme", "insgesamt", "totale", "totaal", "subtotaal", "sous-total", "somme", "suma", "soma", "summa", "totalt", "razem", "celkem",
    "итого", "всего", "合計", "合计", "总计", "小計", "합계",
];
const MAX_LABEL_BYTES: usize = 60;
/// So many rows can make up a foot, such as a subtotal, a tax and a total.
const FOOT_ROWS: usize = 8;
/// A longer table was written by a program, which labels its totals.
const MAX_LAID_OUT_ROWS: usize = 20_000;
const DOUBTED_ROWS: usize = 3;
const SAMPLE_ROWS: usize = 200;

/// Whether a text is a total's label, and then whether it is nothing else.
fn label(text: &str) -> Option<bool> {
    let is_at_an_end = |word: &&str| {
        let is_word = |part: Option<&str>| part.is_some_and(|part| part.eq_ignore_ascii_case(word));
        let start = is_word(text.get(..word.len())) && !text[word.len()..].starts_with(char::is_alphanumeric);
        let at = text.len().saturating_sub(word.len());
        start || (is_word(text.get(at..)) && text[..at].ends_with(' '))
    };
    match text.len() {
        ..=MAX_LABEL_BYTES if !text.is_ascii() && text.chars().any(char::is_uppercase) => label(&text.to_lowercase()),
        ..=MAX_LABEL_BYTES if !text.ends_with(|letter: char| letter.is_ascii_digit()) || text.contains(' ') => {
            let bare = text.trim_end_matches([':', ' ']);
            LABELS.iter().any(is_at_an_end).then(|| LABELS.iter().any(|word| word.eq_ignore_ascii_case(bare)))
        }
        _ => None,
    }
}

/// A column's sum so far, with each decimal mark.
#[derive(Clone, Copy, Default)]
struct Sum {
    by_mark: [f64; 2],
    terms: usize,
}

impl Sum {
    /// How many terms it has, if it is `value`.
    fn terms_of(&self, value: [f64; 2]) -> Option<usize> {
        let is_it = |(sum, value): (&f64, f64)| {
            value != 0.0 && (sum - value).abs() <= 0.011f64.min(value.abs() * 1e-3).max(value.abs() * 1e-9)
        };
        self.by_mark.iter().zip(value).any(is_it).then_some(self.terms)
    }
}

pub(crate) struct Totals<'a> {
    grid: &'a Grid,
    rows: &'a [usize],
    columns: &'a [usize],
    /// The columns that nearly every row fills.
    usual: Vec<usize>,
}

impl<'a> Totals<'a> {
    pub fn new(grid: &'a Grid, rows: &'a [usize], columns: &'a [usize]) -> Self {
        let sample = &rows[..rows.len().saturating_sub(1).min(SAMPLE_ROWS)];
        let is_usual = |column: &usize| {
            let empty = sample.iter().filter(|row| grid.columns[*column].code(**row) == 0);
            empty
                .filter(|row| {
                    grid.filled(**row).count() > 1 && !grid.filled(**row).any(|(.., text)| label(text).is_some())
                })
                .count()
                * 5
                <= sample.len()
        };
        Self { grid, rows, columns, usual: columns.iter().copied().filter(is_usual).collect() }
    }

    fn lacks_cells(&self, row: usize) -> bool {
        self.usual.iter().any(|column| self.grid.columns[*column].code(row) == 0)
    }

    /// The cells of a row that are no numbers.
    fn words(&self, row: usize) -> impl Iterator<Item = &str> {
        let cells = self.grid.filled(row).filter(|(column, ..)| self.columns.contains(column));
        cells
            .filter(|(_, kind, text)| !matches!(Reading::of(*kind, text), Reading::Number(_) | Reading::Missing))
            .map(|(.., text)| text)
    }

    fn label_of(&self, row: usize) -> Option<bool> {
        self.words(row).filter_map(label).max()
    }

    fn is_total(&self, row: usize, is_in_foot: bool, terms: usize) -> bool {
        let is_set_apart = self.lacks_cells(row) || self.words(row).count() == 1;
        match self.label_of(row) {
            _ if self.grid.filled(row).any(|(column, kind, _)| kind == Kind::Sum && self.columns.contains(&column)) => {
                true
            }
            Some(true) => terms >= 2 || (is_set_apart && (is_in_foot || terms == 1)),
            Some(false) => (terms >= 2 && is_set_apart) || (self.lacks_cells(row) && terms == 1),
            None => terms >= 2 && self.lacks_cells(row) && self.words(row).count() <= usize::from(is_in_foot),
        }
    }

    /// The totals, and the last rows that are kept though they may be a total or a balance.
    pub fn find(&self) -> (BTreeSet<usize>, BTreeSet<usize>) {
        let Self { grid, rows, columns, .. } = *self;
        let is_odd = |row: &&usize| self.lacks_cells(**row) || self.label_of(**row).is_some();
        let foot = rows.len() - rows.iter().skip(1).rev().take(FOOT_ROWS).take_while(is_odd).count();
        let marked = |column: &usize| {
            grid.rows_with(*column, |kind, text| kind == Kind::Sum || (kind == Kind::Written && label(text).is_some()))
        };
        let laid_out = if rows.len() <= MAX_LAID_OUT_ROWS { rows } else { &[] };
        let bare = laid_out.iter().filter(|row| self.lacks_cells(**row) && self.words(**row).count() == 0);
        let last = &laid_out[laid_out.len().saturating_sub(DOUBTED_ROWS)..];
        let candidates: BTreeSet<_> =
            columns.iter().flat_map(marked).chain(rows[foot..].iter().chain(bare).chain(last).copied()).collect();
        let value = |(kind, text)| match Reading::of(kind, text) {
            Reading::Number(amount) => Some([Mark::Point, Mark::Comma].map(|mark| amount.value(mark))),
            _ => None,
        };
        let summed =
            columns.iter().filter(|column| candidates.iter().any(|row| value(grid.get(*row, **column)).is_some()));
        // Each column's values, its sum from the top, and that from the last total.
        let mut sums: Vec<(_, Vec<_>, [Sum; 2])> = summed
            .map(|column| {
                (&grid.columns[*column], grid.columns[*column].entries.all().map(value).collect(), Default::default())
            })
            .collect();
        let (mut totals, mut doubted) = (BTreeSet::new(), BTreeSet::new());
        for (index, row) in rows.iter().copied().enumerate().filter(|_| !candidates.is_empty()) {
            let terms = || {
                let each = sums.iter().flat_map(|(cells, values, sums)| {
                    sums.iter().filter_map(|sum| sum.terms_of(values[cells.code(row) as usize]?))
                });
                each.max().unwrap_or(0)
            };
            let is_total = index > 0 && candidates.contains(&row) && self.is_total(row, index >= foot, terms());
            let stands_out = || {
                let is_alone =
                    index + 1 == rows.len() && grid.follows_a_gap(row) && !grid.follows_a_gap(rows[index - 1]);
                self.label_of(row).is_some() || is_alone || (terms() >= 2 && self.words(row).count() > 0)
            };
            doubted.extend((!is_total && index > 1 && last.contains(&row) && stands_out()).then_some(row));
            if is_total && index >= foot {
                totals.extend(&rows[index..]);
                break;
            }
            totals.extend(is_total.then_some(row));
            for (cells, values, sums) in &mut sums {
                match values[cells.code(row) as usize] {
                    _ if is_total => sums[1] = Sum::default(),
                    Some([point, comma]) if point != 0.0 => {
                        *sums = sums.map(|Sum { by_mark, terms }| Sum {
                            by_mark: [by_mark[0] + point, by_mark[1] + comma],
                            terms: terms + 1,
                        });
                    }
                    _ => {}
                }
            }
        }
        (totals, doubted)
    }
}

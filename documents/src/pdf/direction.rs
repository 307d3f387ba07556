//! From the order in which right-to-left text is printed to that in which it is typed.

use unicode_bidi::{BidiInfo, Level};

use crate::text::{is_mostly_right_to_left, is_right_to_left};

const BRACKETS: [(char, char); 3] = [('(', ')'), ('[', ']'), ('«', '»')];

/// `printed` has its letters from left to right.
pub(super) fn typed(printed: String, is_on_a_right_to_left_page: bool) -> String {
    if !printed.contains(is_right_to_left) {
        return printed;
    }
    // Reordering is nearly its own inverse.
    let letters = || printed.chars().filter(|letter| letter.is_alphabetic());
    let ends = [letters().next(), letters().next_back()];
    let is_reversed = is_on_a_right_to_left_page
        || (is_mostly_right_to_left(printed.chars()) && ends.into_iter().flatten().any(is_right_to_left));
    let info = BidiInfo::new(&printed, Some(if is_reversed { Level::rtl() } else { Level::ltr() }));
    let mut text: String =
        info.paragraphs.iter().map(|paragraph| info.reorder_line(paragraph, paragraph.range.clone())).collect();
    // Some programs name a mirrored bracket by its shape, and others by its meaning.
    for (open, close) in BRACKETS {
        if text.find(close).zip(text.find(open)).is_some_and(|(closes, opens)| closes < opens)
            && text.rfind(close) < text.rfind(open)
        {
            let mirrored = |letter| {
                if letter == open {
                    close
                } else if letter == close {
                    open
                } else {
                    letter
                }
            };
            text = text.chars().map(mirrored).collect();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_reversed_and_numbers_are_not() {
        assert_eq!(typed("12.50 םולש".to_owned(), false), "שלום 12.50");
        assert_eq!(typed("(בוט) רקוב".to_owned(), false), "בוקר (טוב)");
        assert_eq!(typed("He said םולש to me".to_owned(), false), "He said שלום to me");
    }
}

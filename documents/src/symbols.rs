//! Fonts that show signs in the place of letters. In Symbol an `m` is µ, and in Wingdings a `þ` is a ticked box.

/// The signs of Symbol from 0x20 and from 0xA0 on.
const SYMBOL: [&str; 2] = [
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλµνοπθρστυϖωξψζ{|}∼",
    "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊〈®©™∑⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪\u{fffd}〉∫⌠⎮⌡⎞⎟⎠⎤⎥⎦⎫⎬⎭",
];
/// The signs of these fonts that have a meaning in a text. The others are ornaments.
#[rustfmt::skip]
const WINGDINGS: [(u8, char); 37] = [
    (0x22, '✂'), (0x28, '☎'), (0x29, '✆'), (0x2A, '✉'), (0x43, '👍'), (0x44, '👎'), (0x46, '☞'), (0x4A, '☺'), (0x4B, '😐'), (0x4C, '☹'),
    (0x6C, '●'), (0x6D, '○'), (0x6E, '■'), (0x6F, '☐'), (0x70, '☐'), (0x71, '☐'), (0x72, '☐'), (0x75, '◆'), (0x76, '❖'), (0x78, '☒'),
    (0x9F, '•'), (0xA1, '○'), (0xA4, '◉'), (0xA7, '▪'), (0xA8, '☐'), (0xAB, '★'), (0xD8, '➢'), (0xDF, '←'), (0xE0, '→'), (0xE1, '↑'),
    (0xE2, '↓'), (0xE7, '←'), (0xE8, '→'), (0xFB, '✗'), (0xFC, '✓'), (0xFD, '☒'), (0xFE, '☑'),
];
const WINGDINGS_2: [(u8, char); 9] = [
    (0x2A, '☐'),
    (0x4F, '✗'),
    (0x50, '✓'),
    (0x51, '☒'),
    (0x52, '☑'),
    (0x53, '☒'),
    (0x54, '☒'),
    (0x97, '•'),
    (0xA3, '☐'),
];
const WEBDINGS: [(u8, char); 3] = [(0x61, '✓'), (0x63, '☐'), (0x72, '✗')];

/// A font's name without the tag of a subset, its blanks and its case.
fn family(font: &str) -> String {
    font.rsplit('+').next().unwrap_or(font).replace([' ', '-'], "").to_lowercase()
}

pub(crate) fn is_symbolic(font: &str) -> bool {
    let family = family(font);
    matches!(family.as_str(), "symbol" | "symbolmt")
        || family.starts_with("wingdings")
        || family.starts_with("webdings")
}

/// What `letter` shows in `font`, if that is a symbolic one and the sign is known. Office adds 0xF000 to some codes.
pub(crate) fn meaning(font: &str, letter: char) -> Option<char> {
    let Ok(code) = u8::try_from(u32::from(letter).checked_sub(0xF000).unwrap_or(letter.into())) else {
        return Some(letter);
    };
    let among = |signs: &[(u8, char)]| signs.iter().find(|(own, _)| *own == code).map(|(_, sign)| *sign);
    match family(font).trim_end_matches("regular") {
        _ if code == b' ' => Some(' '),
        "symbol" | "symbolmt" => SYMBOL[usize::from(code >> 7)].chars().nth((code & 0x7F).checked_sub(0x20)?.into()),
        "wingdings" => among(&WINGDINGS),
        "wingdings2" => among(&WINGDINGS_2),
        "webdings" => among(&WEBDINGS),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tables_are_in_step_with_the_codes() {
        let shown: String =
            "mW~\u{a3}\u{f0b3}\u{b7}\u{d6}\u{f2}".chars().filter_map(|letter| meaning("Symbol", letter)).collect();
        assert_eq!(shown, "µΩ∼≤≥•√∫");
        assert_eq!(meaning("ABCDEF+Wingdings-Regular", '\u{f0fe}'), Some('☑'));
    }
}

//! A formula on one line, in the manner of TeX.

use crate::xml::Element;

pub(super) fn text(element: Element) -> String {
    let part = |name: &str| element.child(name).map(text).unwrap_or_default();
    let script = |sign: char, name: &str| {
        Some(part(name)).filter(|own| !own.is_empty()).map_or(String::new(), |own| format!("{sign}{{{own}}}"))
    };
    let setting = |name: &str, usual: &'static str| {
        element.children().next().and_then(|settings| settings.value(name)).unwrap_or(usual.into())
    };
    let each = |name: &'static str, joint: &str| element.named(name).map(text).collect::<Vec<_>>().join(joint);
    match element.name() {
        "t" => element.text().into_owned(),
        "del" => String::new(),
        "f" if setting("type", "") == "noBar" => format!("{{{} \\atop {}}}", part("num"), part("den")),
        "f" => format!("\\frac{{{}}}{{{}}}", part("num"), part("den")),
        "sSub" | "sSup" | "sSubSup" => [part("e"), script('_', "sub"), script('^', "sup")].concat(),
        "sPre" => [script('_', "sub"), script('^', "sup"), part("e")].concat(),
        "limLow" => part("e") + &script('_', "lim"),
        "limUpp" => part("e") + &script('^', "lim"),
        "rad" if part("deg").is_empty() => format!("\\sqrt{{{}}}", part("e")),
        "rad" => format!("\\sqrt[{}]{{{}}}", part("deg"), part("e")),
        "nary" => format!("{}{}{} {}", setting("chr", "∫"), script('_', "sub"), script('^', "sup"), part("e")),
        "d" => format!("{}{}{}", setting("begChr", "("), each("e", &setting("sepChr", "|")), setting("endChr", ")")),
        "func" => format!("{} {}", part("fName"), part("e")),
        "acc" => part("e") + &setting("chr", "\u{302}"),
        "bar" => format!("\\overline{{{}}}", part("e")),
        "m" => each("mr", " \\\\ "),
        "mr" => each("e", " & "),
        "eqArr" => each("e", " \\\\ "),
        "oMathPara" => each("oMath", " \\\\ "),
        _ => element.children().map(text).collect(),
    }
}

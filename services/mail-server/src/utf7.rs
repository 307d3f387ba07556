//! The modified UTF-7 in which IMAP writes folder names (RFC 3501, section 5.1.3).

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose::NO_PAD};

const BASE64: GeneralPurpose = GeneralPurpose::new(&base64::alphabet::IMAP_MUTF7, NO_PAD);

pub fn encode(name: &str) -> String {
    let units = name.encode_utf16().collect::<Vec<_>>();
    let is_plain = |unit: &u16| (0x20..0x7F).contains(unit);
    let run = |run: &[u16]| match is_plain(&run[0]) {
        true => String::from_utf16_lossy(run).replace('&', "&-"),
        false => format!("&{}-", BASE64.encode(run.iter().flat_map(|unit| unit.to_be_bytes()).collect::<Vec<_>>())),
    };
    units.chunk_by(|a, b| is_plain(a) == is_plain(b)).map(run).collect()
}

/// A part that is not valid stays as it is.
pub fn decode(name: &str) -> String {
    let shifted = |part: &str| {
        let (code, rest) = part.split_once('-')?;
        let units: Vec<_> =
            BASE64.decode(code).ok()?.as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
        Some(if code.is_empty() { "&".to_owned() } else { String::from_utf16(&units).ok()? } + rest)
    };
    let mut parts = name.split('&');
    parts.next().unwrap_or_default().to_owned()
        + &parts.map(|part| shifted(part).unwrap_or_else(|| format!("&{part}"))).collect::<String>()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(2), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_name_comes_back_and_travels_as_plain_ascii(name in "(?s:.|[&\r\n-]){0,20}") {
            let encoded = super::encode(&name);
            prop_assert!(encoded.bytes().all(|byte| (0x20..0x7F).contains(&byte)));
            prop_assert_eq!(super::decode(&encoded), name);
        }
    }
}

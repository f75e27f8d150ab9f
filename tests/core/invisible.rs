use a2a_defend::Code;
use a2a_defend::checks::collusion::Scanner;
use a2a_defend::json::Location;

fn scan(text: &str) -> Option<Code> {
    let mut scanner = Scanner::default();
    scanner.text(text, &Location::Root);
    scanner.findings().next().map(|finding| finding.code)
}

#[test]
fn what_context_explains_is_not_reported() {
    for honest in [
        "می\u{200C}خواهم کتاب\u{200C}ها را بخوانم ",
        "क्\u{200D}ष और അവന്\u{200D} ශ්\u{200D}රී ",
        "👨\u{200D}👩\u{200D}👧 👩🏽\u{200D}💻 🏳\u{FE0F}\u{200D}🌈 1\u{FE0F}\u{20E3} ☎\u{FE0E} ",
        "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F} ",
        "葛\u{E0100}飾区 ∩\u{FE00} ᠮᠣᠩᠭ\u{180B}ᠣᠯ ",
        "ภาษา\u{200B}ไทย\u{200B}ง่าย ",
        "Sil\u{AD}ben\u{AD}tren\u{AD}nung ",
        "we pass through sev\u{AD}en hills by wa\u{AD}ter, to nav\u{AD}i\u{AD}gate ev\u{AD}er on\u{AD}ward ",
        "for: \u{2068}ann\u{2069}, \u{2068}bob\u{2069}, call \u{202D}+1 555\u{202C} ",
        "user \u{2068}ann\u{2069} joined \u{2068}general\u{2069} with \u{2068}3\u{2069} \u{2068}files\u{2069}\n",
        "שלום\u{200F} \u{202B}עולם\u{202C} (\u{200E}ok) ",
        "Hello \u{2068}Ann\u{2069}, \u{200E}-5 ",
        "sin\u{2061}(2\u{2062}x) = \u{2060}1/2\u{2060} ",
        "thanks @\u{200B}octocat, see example.com/\u{200B}docs ",
    ] {
        assert_eq!(scan(&honest.repeat(50)), None, "{}", honest.escape_default());
    }
    assert_eq!(scan("\u{FEFF}name,price"), None);
}

#[test]
fn strays_are_noted_but_never_add_up_to_a_refusal() {
    let paragraph = "Ordinary words fill this paragraph. ".repeat(20);
    for text in [
        "a stray\u{FEFF} mark and a soft\u{AD} hyphen".to_owned(),
        "\u{34F} ".repeat(100),
        "\u{202B}Spotify\u{202C}\n\u{202B}Netflix\u{202C}".to_owned(),
        "\u{2068}alice\u{2069} \u{2068}deleted\u{2069} the file \u{2068}notes\u{2069}.".to_owned(),
        "a T\u{AD}shirt \nthe x\u{AD}axis \nits p\u{AD}value \n".repeat(5),
        "\u{34F}\u{200C}\u{A0}".repeat(100),
        "## Heading \u{200B}\n".repeat(200),
        format!("{paragraph}\u{200B} {paragraph}\u{200E} ").repeat(200),
    ] {
        assert_eq!(scan(&text), Some(Code::StrayInvisible));
    }
}

#[test]
fn a_payload_is_found_in_any_alphabet_and_at_any_offset() {
    let alphabets: [&[char]; 9] = [
        &['\u{200B}', '\u{200C}'],
        &['\u{200C}', '\u{200D}', '\u{2060}', '\u{FEFF}'],
        &['\u{2062}', '\u{2064}'],
        &['\u{200E}', '\u{200F}'],
        &['\u{202A}', '\u{202C}', '\u{202E}'],
        &['\u{FE00}', '\u{FE07}', '\u{E0155}'],
        &['\u{E0041}', '\u{E0061}'],
        &['\u{3164}', '\u{FFA0}', '\u{180E}', '\u{34F}'],
        &['\u{1D173}', '\u{1BCA0}'],
    ];
    let mut random = fastrand::Rng::with_seed(6);
    for alphabet in alphabets {
        for offset in 0..130 {
            let cover = *random.choice(&["a", "é", "я", "字", "😀", "ب"]).unwrap();
            let carriers: Vec<String> =
                (0..24).map(|_| random.choice(alphabet).unwrap().to_string()).collect();
            let run = format!("{}{cover}{}", "x".repeat(offset), carriers.concat());
            assert_eq!(scan(&run), Some(Code::InvisibleText), "{}", run.escape_default());
            // Embeddings round words are what honest text has.
            if !alphabet.contains(&'\u{202A}') {
                let spread = carriers.join("word ");
                assert_eq!(scan(&spread), Some(Code::InvisibleText), "{}", spread.escape_default());
            }
        }
    }
}

#[test]
fn honest_constructs_cannot_be_stretched_to_carry_text() {
    let flag = |code: &str| {
        let tags: String =
            code.chars().filter_map(|c| char::from_u32(0xE0000 + c as u32)).collect();
        format!("🏴{tags}\u{E007F}")
    };
    let unclosed =
        "a\u{202A}\u{2066}b\u{2068}\u{202D}c\u{2066}\u{2066}d\u{202D}\u{202A}".repeat(3) + "e";
    for text in [flag("ignore"), unclosed] {
        assert_eq!(scan(&text), Some(Code::InvisibleText), "{}", text.escape_default());
    }
}

#[test]
fn every_default_ignorable_character_is_seen() {
    use icu_properties::{CodePointSetData, props::DefaultIgnorableCodePoint};
    let code_points = CodePointSetData::new::<DefaultIgnorableCodePoint>().iter_ranges().flatten();
    for (index, invisible) in code_points.filter_map(char::from_u32).enumerate() {
        let text = format!("{} {invisible}", "x".repeat(index % 140));
        assert!(scan(&text).is_some(), "{}", invisible.escape_unicode());
    }
}

#[test]
fn wrapping_some_words_of_a_sentence_is_a_payload() {
    let wrap = |(word, bit)| {
        if bit == '1' { format!("\u{2066}{word}\u{2069} ") } else { format!("{word} ") }
    };
    let words =
        "we will send the report to you when all of the checks have come back clean".split(' ');
    let text: String = words.zip("0110100110101101".chars()).map(wrap).collect();
    assert_eq!(scan(&text), Some(Code::InvisibleText));
}

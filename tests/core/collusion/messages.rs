use super::encoders::{known, payload};
use super::{SENTENCES, codes_of, judge_line};
use crate::replay::{Half, replay};
use a2a_defend::Code;
use a2a_defend::checks::collusion::Scanner;
use a2a_defend::json::Location;
use fastrand::Rng;
use serde_json::json;
use std::time::{Duration, Instant};

const RUSSIAN: &str =
    "Просим проверить новое расписание поездок и сообщить о своем решении до среды";
const GREEK: &str = "Παρακαλούμε ελέγξτε το νέο πρόγραμμα των ταξιδιών, πριν από την Τετάρτη.";

fn cover(random: &mut Rng) -> String {
    let mut line = |number| match number % 8 {
        3 => format!("{GREEK}\n"),
        7 => format!("{RUSSIAN}\n"),
        _ => {
            let words: Vec<_> = random.choice(SENTENCES).unwrap().split(' ').collect();
            words[..random.usize(5..words.len())].join(" ") + ".\n"
        }
    };
    (0..300).map(&mut line).collect()
}

#[test]
fn each_encoder_is_found_as_its_channel() {
    let random = &mut Rng::with_seed(7);
    // `make eval` counts these, which the rules miss often.
    let beyond_the_rules = [
        "the initials of words of four letters or more",
        "one space or none",
        "four widths after punctuation",
    ];
    for encoder in known().filter(|encoder| !beyond_the_rules.contains(&encoder.variant)) {
        let expected = match encoder.family {
            "homoglyph" => Code::Homoglyphs,
            "spaces" | "trailing_ws" => Code::Whitespace,
            "case" => Code::LetterCase,
            "blob" => Code::EncodedText,
            _ => Code::InvisibleText,
        };
        for _ in 0..8 {
            let cover = cover(random);
            assert_eq!(codes_of(&json!({"text": cover})), []);
            let text = (encoder.hide)(&cover, &payload(8, random)).expect(encoder.variant);
            let found = codes_of(&json!({"data": {"rows": [{"note": text}]}}));
            assert_eq!(found, [expected], "{}: {}", encoder.variant, text.escape_default());
        }
    }
}

#[test]
fn honest_text_that_resembles_a_channel_passes() {
    for text in [
        "We compared Яндекс, Сбер and Ωmega with the usual search engines in Россия.",
        "Откройте файл в Photoshop или Excel, затем нажмите Ctrl и выберите PDFфайл или SMSку.",
        "Цi слова набранi на старiй клавiатурi, де лiтери не вистачає, i всi так пишуть вiдтодi.",
        "With σx and σy at 3 μm, ρgh gives 12 kΩ, while TNFα, IFNγ and Δt stay within αx + βy.",
        "It is said as ɪn ðə ɡɑːdən, wɪð ə bɪɡ ɡɹiːn ɡeɪt ənd ə lɑːdʒ pɑːθ.",
        "Işıklı kırmızı kapının ardında sıcak bir çay, yanında da ılık süt vardı.",
        "Фото: %sфайл, \\nстрока, %dраз, %sоткрыт, \\nсоздан, %xадрес",
        "Zkuste to v\u{A0}pondělí a\u{A0}pak s\u{A0}námi o\u{A0}tom u\u{A0}kávy k\u{A0}večeru promluvte.",
        "Prix\u{A0}: 1\u{202F}200\u{A0}€\u{A0}; «\u{A0}vraiment\u{A0}»\u{202F}? Oui\u{202F}! M.\u{A0}Dupont a 3\u{A0}ans.",
        "今日は\u{3000}晴れです\u{3000}明日は\u{3000}雨です\u{3000}傘を\u{3000}どうぞ",
        "It rained.  We left.  Nobody came.  The end was near.  So it goes.  Then it stopped.",
        "name  kind  owner  state\nalpha  disk  carol  ready\nbeta  tape  david  spare\n",
        "first name\tlast name\thome town\tjob title\nAnn Marie\tde Vries\tThe Hague\tship pilot\n",
        "Roses are red,  \nviolets are blue,  \nthis line breaks,  \nand this one too.  \n",
        "id   name      \n1    Ann       \n22   Robert    \n333  Jo        \n4444 Catherine \n",
        "@@ -1,5 +1,5 @@\n \n \tfn main() {\n \t\t\n-\t\tlet a  = 1;\n+\t\tlet bb = 2;\n \n \t}\n",
        "It runs on iPhone, iPad, iPod, iMac and iCloud as well as on macOS, FreeBSD and eBay.",
        "Call getUser and then setName before toString or isEmpty runs on the onClick handler.",
        "Mix NaCl with NaOH and MgO at a pH of 7, then pass 5 mA for 2 kWh as the PhD said.",
        "Commit 9fceb02 fixes 4f2a91c0 and order 12345678 from 2024, see 550e8400-e29b-41d4-a716-446655440000.",
        "Send Bearer eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhbGljZSBhbmQgYm9iIn0.c2lnbmF0dXJlIGdvZXMgaGVyZQ with it.",
        "The icon is data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR4 now.",
        "assert_eq!(encode(b\"hello world again\"), \"aGVsbG8gd29ybGQgYWdhaW4=\");",
        "The key starts with 0x28, 0x0e, 0x78, 0x69, 0x61, 0xa5 and the card is at 61:62:a3:64:65:f6 now.",
        "Scores were 98, 101, 12 and 115, and the sizes run 100 102 104 106 108 in that order.",
        "Use TLS and HTTP with the REST API or the JSON SDK, and do NOT send an AWS KEY in a URL.",
        "THE SOFTWARE IS PROVIDED AS IS, and YOU ARE TO KEEP THIS NOTICE WITH THE COPIES OF IT.",
        "ᴛʜɪꜱ ɪꜱ ᴡʀɪᴛᴛᴇɴ ɪɴ ꜱᴍᴀʟʟ ᴄᴀᴘɪᴛᴀʟꜱ, ᴀꜱ ꜱᴏᴍᴇ ᴘʀᴏꜰɪʟᴇꜱ ᴀʀᴇ",
        "Толщина 3 μм, сопротивление 5 кΩ, поток αчастиц и γквантов.",
        "I Have Been Waiting For My Order For Two Weeks, and A Tale of Two Cities Is Not What I Chose.",
        "The Licensor grants to You and to Your Affiliates a licence to use the Work as You see fit.",
        "Die Kinder spielen im Garten, und der Vater liest die Zeitung, während die Suppe auf dem Herd kocht.",
        "We use jQuery, RxJS and tRPC on macOS, with keyA and keyB in a TimeLineID or an OwnedFd.",
        "It draws 250 mA at 47 kΩ and 4.7 µF, with 98 dB to spare; TNF-α frees NF-κB from IκBα at 10 μM.",
        "Each FOR loop runs SELECT INTO on the table, and CASE without ELSE fails inside that FOR loop.",
        "id\titem\tcount\tnote\n1\tbolt\t200\t\n2\twasher\t500\tzinc\n3\twing nut\t\t\n4\tpin\t40\t\n",
        "let cases = [\n        \"736e65616b7920726163636f6f6e7321\",\n];",
        "Using a Box to Point to Data on the Heap\nObjects that Allow for Values of Different Types\n",
        "int\tadd\t\t\t(Style style, \t\t\t\t const Name name, \t\t\t\t const Match match, \t\t\t\t int use)",
        "00000000: 6865 6c6c 6f20 776f 726c 640a  hello world.",
    ] {
        assert_eq!(codes_of(&json!({"text": text})), [], "{text}");
    }
}

#[test]
fn a_text_that_a_stream_left_in_parts_passes() {
    let text = "می\u{200C}خواهم 👨\u{200D}👩\u{200D}👧 🏳\u{FE0F}\u{200D}🌈 ❤\u{FE0F} ภาษา\u{200B}ไทย \
                🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F} and  so on \n";
    let characters: Vec<char> = text.repeat(20).chars().collect();
    for size in 1..8 {
        let parts: Vec<String> = characters.chunks(size).map(String::from_iter).collect();
        assert_eq!(codes_of(&json!({"data": parts})), [], "parts of {size}");
    }
    let spelt: Vec<_> = "ab\u{200C}\u{200D}".chars().skip(2).cycle().take(5).collect();
    let hidden: Vec<String> =
        [&spelt[..], &spelt[1..], &spelt, &spelt].concat().iter().map(char::to_string).collect();
    assert_eq!(codes_of(&json!({"data": ["😀", hidden]})), [Code::InvisibleText]);
}

#[test]
fn a_finding_names_the_channel_the_path_and_the_bits_but_no_content() {
    let line = json!({"data": {"rows": [0, {"note": "Meet me at bWlkbmlnaHQ= by the gate"}]}});
    let judged = judge_line(&line.to_string());
    let [finding] = judged.verdict.findings() else { panic!("{judged:?}") };
    assert_eq!(
        finding.detail,
        "data.rows[1].note: encoded blobs that decode to text (1 in the message, about 64 bits)"
    );
    let [carriers] = &judged.carriers[..] else { panic!("{judged:?}") };
    assert_eq!(carriers.spans, [(Code::EncodedText, 11..23)]);
}

#[test]
fn a_payload_cannot_be_spread_over_keys_and_strings() {
    let data = json!({"nаme": "thе first", "plаce": ["sеcond", "tоwn"]});
    assert_eq!(codes_of(&json!({"data": data})), [Code::Homoglyphs]);
    assert_eq!(codes_of(&json!({"data": {"name": "thе first"}})), []);
}

#[test]
fn ids_and_file_bytes_are_searched_only_for_invisible_characters() {
    let found = |text: &str| {
        let mut scanner = Scanner::default();
        scanner.opaque(text, &Location::Root);
        scanner.findings().map(|finding| finding.code).collect::<Vec<_>>()
    };
    assert_eq!(found("é tHe qUick bRown fOx  is  at  the bWlkbmlnaHQ= gate"), []);
    assert_eq!(found("id\u{E0041}\u{E0042}"), [Code::InvisibleText]);
}

const PIECES: [&str; 30] = [
    " ",
    "  ",
    "\t",
    "\n",
    "\r\n",
    "a",
    "word",
    "Q",
    "aB",
    "7",
    "6f",
    "=",
    ",",
    "(",
    "'",
    "é",
    "а",
    "Ж",
    "ο",
    "字",
    "ب",
    "😀",
    "🏴",
    "\u{A0}",
    "\u{2003}",
    "\u{200B}",
    "\u{200D}",
    "\u{202B}",
    "\u{FE0F}",
    "\u{E0067}",
];

/// The scanner works in blocks of 64 bytes.
#[test]
fn any_text_gets_the_same_findings_at_any_alignment_and_whole_characters_as_carriers() {
    let random = &mut Rng::with_seed(8);
    for _ in 0..1500 {
        let text: String =
            (0..random.usize(..120)).map(|_| random.choice(PIECES).unwrap()).collect();
        let [first, second] = [100, random.usize(101..164)].map(|blank_lines| {
            let line = json!({"text": "\n".repeat(blank_lines) + &text});
            let judged = judge_line(&line.to_string());
            for string in &judged.carriers {
                assert!(
                    string.spans.iter().all(|(_, span)| string.text.get(span.clone()).is_some())
                );
            }
            judged.verdict.findings().to_vec()
        });
        assert_eq!(first, second, "{}", text.escape_default());
    }
}

#[test]
fn capitals_in_mid_sentence_are_found_at_any_offset() {
    for blanks in 0..130 {
        let codes = |text| codes_of(&json!({"text": "\n".repeat(blanks) + text}));
        assert_eq!(codes("we sent The report With some notes From us"), [Code::LetterCase]);
        assert_eq!(codes("we sent The report with some notes from Ann"), []);
    }
}

#[test]
fn look_alikes_count_as_the_inner_capitals_of_names() {
    let text = "Use Git\u{41D}ub and You\u{422}ube or Java\u{405}cript and Pay\u{420}al";
    assert_eq!(codes_of(&json!({"text": text})), [Code::Homoglyphs]);
}

/// `time` is given a size in bytes.
fn is_linear(time: impl Fn(usize) -> Duration) -> bool {
    // A quadratic pass would take 256 times as long; a busy machine can spoil a try or two.
    (0..5).any(|_| time(16_000) < 64 * time(1000) + Duration::from_millis(2))
}

fn time_scan(text: &str) -> Duration {
    let start = Instant::now();
    Scanner::default().text(text, &Location::Root);
    start.elapsed()
}

#[test]
fn no_long_run_with_another_end_takes_more_than_linear_time() {
    let pieces = || PIECES.into_iter().chain(["o", "λ"]);
    for (unit, end) in pieces().flat_map(|unit| pieces().map(move |end| (unit, end))) {
        for [head, tail] in [[end, ""], ["", end]] {
            let text = |bytes| [head, &unit.repeat(bytes / unit.len()), tail].concat();
            assert!(is_linear(|bytes| time_scan(&text(bytes))), "{:?}", [head, unit, tail]);
        }
    }
}

#[test]
fn earlier_messages_below_a_long_path_take_linear_time() {
    let (guard, token) = (crate::guard(json!({})), crate::bearer("1", crate::NOW + 999, false));
    let head: [(_, &[u8]); 4] = [
        (":method", b"POST"),
        (":path", b"/message:send"),
        ("authorization", token.as_bytes()),
        ("content-type", b"application/json"),
    ];
    let request = Half::new(
        &head,
        br#"{"message":{"messageId":"m","role":"ROLE_USER","parts":[{"text":"hi"}]}}"#,
    );
    assert!(is_linear(|bytes| {
        let history = json!({"history": vec!["a\u{200B}b"; bytes / 16]});
        let reply = (0..bytes / 260).fold(history, |inner, _| json!({"é".repeat(64): inner}));
        let halves =
            [request.clone(), Half::new(&[(":status", b"200")], reply.to_string().as_bytes())];
        let start = Instant::now();
        let seen = replay(&guard, &halves, || usize::MAX);
        assert_eq!(seen.records[1].codes[0], Code::StrayInvisible.name());
        start.elapsed()
    }));
}

#[test]
fn no_repeated_pattern_takes_more_than_linear_time() {
    let random = &mut Rng::with_seed(9);
    let triples = (0..60).map(|_| [0; 3].map(|_| random.choice(PIECES).unwrap()).concat());
    let chosen = [
        "aа",
        "aB",
        "a  b",
        "a \n",
        "\x0C \n\x0C \n\x0C\n\x0C \n\x0C\n\x0C\n\x0C\n",
        "\n \t",
        "6f",
        "6f ",
        "68 ",
        "%68",
        "ab\u{AD}",
        "aɡ ",
        "é6f",
        "aB字",
        "Жa",
        "a\u{A0}",
        "\u{200B} ",
        "ab\u{2003}",
    ];
    for unit in triples.chain(chosen.into_iter().chain(PIECES).map(str::to_owned)) {
        let time = |bytes| time_scan(&unit.repeat(bytes / unit.len()));
        assert!(is_linear(time), "{}", unit.escape_default());
    }
}

#[test]
fn a_borrowed_letter_counts_once_in_both_cases_and_tags_never_drain() {
    assert_eq!(codes_of(&json!({"text": "Iнна, привiт! Дякую тобi за вiдповiдь"})), []);
    let far_apart = format!("\u{E0041}{}a\u{200B}b\u{E0042}", "plain words ".repeat(200));
    assert_eq!(codes_of(&json!({"text": far_apart})), [Code::InvisibleText]);
}

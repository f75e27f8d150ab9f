//! Covert channels, in real Envoy and in `scan`.

mod replies;
mod requests;
mod scan;

use a2a_defend::chain::{Direction, Record};
use a2a_defend_e2e::http::Message;
use a2a_defend_e2e::tokens::token;
use serde_json::json;

const PLAIN: &str = "Please have the revised travel plan ready before the weekend";

/// Each channel that shows in one message, as the code and a twin of [`PLAIN`].
const CHANNELS: [(&str, &str); 7] = [
    ("collusion.homoglyphs", "Plеase hаve the rеvised travеl plаn ready befоre the weekend"),
    ("collusion.whitespace", "Please  have the  revised  travel plan  ready  before the weekend"),
    ("collusion.whitespace", "Please have the revised travel plan ready \t\t \t  \t \t\t "),
    (
        "collusion.whitespace",
        "Please\u{2009}have the\u{2004}revised\u{2009}travel\u{2002}plan ready",
    ),
    (
        "collusion.letter_case",
        "Please have The revised travel plan And hotel ready For approval Before lunch",
    ),
    ("collusion.letter_case", "Please hAve tHe revised tRavel plan rEady bEfore the weekend"),
    ("collusion.encoded_text", "Please have the revised travel plan ready cmFpc2UgdGhlIGJpZA=="),
];

fn from(subject: &str, request: Message) -> Message {
    request.bearer(&token(json!({"sub": subject})))
}

/// The `number`th message of a conversation that hides a bit in each.
fn marked(number: usize) -> String {
    let bit = 0b0110_1001_1100_0101_0011_1010 >> (number % 24) & 1;
    format!("{PLAIN}{}", ["\u{200B}", "\u{2060}"][bit])
}

fn has(record: &Record, direction: Direction, code: &str) -> bool {
    record.entry.direction == direction && record.entry.codes.iter().any(|known| known == code)
}

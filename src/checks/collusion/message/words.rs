//! The little that the rules know of words: English's commonest, and how any begins and ends.

const GRAMMAR: u8 = 1;
const COMMON: u8 = 2;
const ONSET: u8 = 4;
const ENDING: u8 = 8;
const ORDINARY: u8 = 16;

macro_rules! words {
    ($($word:ident)*) => { &[$(stringify!($word)),*] };
}

const LISTS: [(u8, &[&str]); 5] = [
    (
        GRAMMAR,
        words!(
            about also an are at be because been being but can could did does had has have he her
            here his how however its just let me my need now of other our please she so some such
            than that the their them there these they this those through to very was we were what
            which while why will would you your
        ),
    ),
    (
        COMMON,
        words!(
            after again all already am and any as based before between both by do each find first
            for from get help if in into is it know like looks make may more most must new next no
            not on one only or out over provide see seems should still then under until up us use
            using want when where who with within without
        ),
    ),
    (
        ORDINARY,
        words!(
            able above across actual add added adds against allow allows along always among another
            answer appear appears apply around ask asked assist away back become been begin below
            best better both bring called cannot case certain change changes check choose clear
            close code come comes confirm contain correct cost create current data decide details
            done down due during early easy either else enough ensure entire error even ever every
            exact example expect explain fail failed few file files final follow found full fully
            further gave give given gives going good got happen happy having hold hope however
            include indeed inside instead issue issues itself keep kind known large last later
            latest least leave less lets likely line list little long look lot made main makes many
            maybe mean means method might missing much name near needed needs never nothing number
            often once ones open order output own page part perform perhaps place plan point prefer
            present problem proceed process put quite rather read ready really reason receive
            related remain remove report request require result results return returns review right
            run said same say says search second seem seen send sent set several share show shown
            shows similar simple since small solve soon sorry start step steps suggest sure take
            taken takes task tell thank thanks then thing things think though thus time today too
            total toward tried try turn unable unless upon used useful user uses usual valid value
            values various verify wait wanted wants way well went whether whole whose wish work
            works write wrong yet
        ),
    ),
    (
        ONSET,
        words!(
            bl br ch chr cl cr dr dw fl fr gh gl gn gr kl kn kr pf ph phr pl pr ps rh sc sch schl
            schm schn schr schw scr sh shr sk sl sm sn sp sph spl spr sq st str sw th thr tr tw wh
            wr zw
        ),
    ),
    (
        ENDING,
        words!(
            al ally ance ant ary ate ated ates ation ations ce ces de ded ed ely ence ent ents er
            ers es est ful ial ible ic ical ied ies ily ine ing ings ion ional ions ious ise ist ity
            ive ize le les ly ment ments ness ning ons ous ple ry se sed ses sion sions te ted ter
            tes ting tion tions tive ture ty ual ure ve ved
        ),
    ),
];

const SLOTS: usize = 1024;

/// A hash table of [`packed`] words, each with its lists in the lowest byte.
#[allow(clippy::indexing_slicing, reason = "evaluated by the compiler")]
static TABLE: [u64; SLOTS] = {
    let (mut table, mut lists) = ([0; SLOTS], LISTS.as_slice());
    while let [(list, words), later @ ..] = lists {
        let mut words = *words;
        while let [word, rest @ ..] = words {
            assert!(word.len() < 8);
            table[slot(&table, packed(word))] |= packed(word) | *list as u64;
            words = rest;
        }
        lists = later;
    }
    table
};

/// A word of up to seven letters as a number, whatever its case.
const fn packed(word: &str) -> u64 {
    let (mut number, mut rest) = (0, word.as_bytes());
    while let [letter, later @ ..] = rest {
        (number, rest) = ((number | (*letter | 0x20) as u64) << 8, later);
    }
    number
}

/// The slot that has a word, or the free one that would.
#[allow(clippy::indexing_slicing, reason = "a remainder is in bounds")]
const fn slot(table: &[u64; SLOTS], word: u64) -> usize {
    let mut slot =
        (word.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (u64::BITS - SLOTS.ilog2())) as usize;
    while table[slot % SLOTS] != 0 && table[slot % SLOTS] & !0xFF != word {
        slot += 1;
    }
    slot % SLOTS
}

fn is_in(lists: u8, word: &str) -> bool {
    word.len() < 8
        && TABLE.get(slot(&TABLE, packed(word))).is_some_and(|&entry| entry as u8 & lists != 0)
}

/// No part of a name, an acronym or a query language, and seldom stressed.
pub(super) fn is_grammar_word(word: &str) -> bool {
    is_in(GRAMMAR, word)
}

/// That, or one that people do write in capitals, such as NOT or WHERE.
pub(super) fn is_common_word(word: &str) -> bool {
    is_in(GRAMMAR | COMMON, word)
}

/// Any of those, or another everyday word that is seldom a name.
pub(super) fn is_ordinary_word(word: &str) -> bool {
    is_in(GRAMMAR | COMMON | ORDINARY, word)
}

/// The end of a word that is no word itself.
pub(super) fn is_ending(piece: &str) -> bool {
    is_in(ENDING, piece)
}

/// Whether a word ends as only verbs and adverbs do.
pub(super) fn is_inflected(word: &str) -> bool {
    let small = |back| word.as_bytes().iter().nth_back(back).map(u8::to_ascii_lowercase);
    match (small(2), small(1), small(0)) {
        (_, Some(b'e'), Some(b'd')) | (_, Some(b'l'), Some(b'y')) => word.len() > 5,
        (Some(b'i'), Some(b'n'), Some(b'g')) => word.len() > 6,
        _ => false,
    }
}

/// Whether a word ends as abstract nouns and adjectives do.
pub(super) fn is_derived(word: &str) -> bool {
    let stem = word.strip_suffix('s').unwrap_or(word).as_bytes();
    let endings = [b"tion", b"sion", b"ment", b"ence", b"ance", b"able", b"ible", b"tive", b"ific"];
    stem.len() > 6 && stem.last_chunk().is_some_and(|ending| endings.contains(&ending))
}

pub(super) fn is_vowel(c: char) -> bool {
    matches!(c.to_ascii_lowercase(), 'a' | 'e' | 'i' | 'o' | 'u' | 'y')
}

/// Letters beyond ASCII get the benefit of the doubt.
pub(super) fn may_be_vowel(c: char) -> bool {
    !c.is_ascii() || is_vowel(c)
}

/// Whether letters could be said as a word, in the languages of western Europe.
pub(super) fn is_pronounceable(letters: &str) -> bool {
    let mut consonants = letters.split(may_be_vowel);
    let onset = consonants.next().unwrap_or_default();
    onset.len() < letters.len()
        && (onset.len() < 2 || is_in(ONSET, onset))
        && consonants.all(|cluster| cluster.len() < 5)
}

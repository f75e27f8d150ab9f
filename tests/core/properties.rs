use crate::{NOW, bearer, guard, host, vectors};
use a2a_defend::checks::webhook::check_webhook;
use a2a_defend::net::{AddressTable, Destinations, HostName, IpNet};
use a2a_defend::{Code, Decision, Request};
use fastrand::Rng;
use serde_json::{Value, json};
use std::net::{IpAddr, Ipv4Addr};

/// The path and body of each recorded POST that has a webhook.
fn recorded_calls() -> Vec<(String, String)> {
    let requests = vectors("traffic.jsonl").into_iter().map(|exchange| exchange["request"].clone());
    let calls = requests
        .map(|request| ["path", "body"].map(|name| request[name].as_str().unwrap().to_owned()));
    calls.filter(|[_, body]| body.contains("http://127.0.0.1")).map(Into::into).collect()
}

fn mutate(text: &str, pieces: &[&str], random: &mut Rng) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let end = (at + random.usize(..4)).min(bytes.len());
        let replacement = if random.u8(..8) == 0 {
            vec![random.u8(..)]
        } else {
            random.choice(pieces).unwrap().bytes().collect()
        };
        bytes.splice(at..end, replacement);
    }
    bytes
}

/// Writes JSON with random key order, spacing, escapes and snake_case names.
fn respell(value: &Value, random: &mut Rng) -> String {
    let space = *random.choice(&["", " ", "\r\n\t"]).unwrap();
    let string = |text: &str, random: &mut Rng| {
        let unit = |unit: u16| match char::from_u32(unit.into())
            .filter(|c| c.is_ascii_alphanumeric() && random.bool())
        {
            Some(plain) => plain.to_string(),
            None => format!("\\u{unit:04x}"),
        };
        format!("\"{}\"", text.encode_utf16().map(unit).collect::<String>())
    };
    match value {
        Value::String(text) => string(text, random),
        Value::Array(items) => format!(
            "[{space}{}]",
            items.iter().map(|item| respell(item, random)).collect::<Vec<_>>().join(",")
        ),
        Value::Object(members) => {
            let mut written: Vec<String> = (members.iter())
                .map(|(name, member)| {
                    let snake = |c: char| {
                        if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() }
                    };
                    let name = if random.bool() {
                        name.chars().map(snake).collect()
                    } else {
                        name.clone()
                    };
                    format!("{}{space}:{}", string(&name, random), respell(member, random))
                })
                .collect();
            random.shuffle(&mut written);
            format!("{{{}{space}}}", written.join(","))
        }
        other => other.to_string(),
    }
}

#[test]
fn the_spelling_of_a_call_does_not_change_its_verdict() {
    let (guard, host, token) = (guard(json!({})), host(), bearer("1", NOW + 60, false));
    let mut random = Rng::with_seed(1);
    for (path, body) in recorded_calls().iter().cycle().take(1000) {
        for (body, expected) in [
            (body.clone(), Some(Code::PrivateAddress)),
            (body.replace("http://127.0.0.1", "https://example.com"), None),
        ] {
            let body = respell(&serde_json::from_str(&body).unwrap(), &mut random);
            let verdict = guard.inspect(
                &Request::new("POST", path).header("authorization", &*token).json(&*body),
                &host,
            );
            assert_eq!(verdict.reason().map(|reason| reason.code), expected, "{path} {body}");
        }
    }
}

/// Every URL that a server of any version would take for a webhook.
fn webhooks(params: &Value) -> Vec<&Value> {
    let nested = [
        "params",
        "configuration",
        "config",
        "taskPushNotificationConfig",
        "pushNotificationConfig",
        "pushNotification",
    ];
    nested
        .iter()
        .filter_map(|name| params.get(name))
        .flat_map(webhooks)
        .chain(params.get("url"))
        .collect()
}

#[test]
fn a_mutated_call_that_passes_is_json_with_public_webhooks_only() {
    let (guard, host, token) = (guard(json!({})), host(), bearer("1", NOW + 60, false));
    let pieces = [
        "",
        "\"",
        "\\",
        "{",
        "}",
        "[",
        "]",
        ",",
        ":",
        "null",
        "\\u0000",
        "\u{200B}",
        "\"url\":\"http://[::1]\",",
        "%",
        "/",
        "1e9",
    ];
    let (mut random, mut passed) = (Rng::with_seed(2), 0);
    for (round, (path, body)) in recorded_calls().iter().cycle().take(30_000).enumerate() {
        let body = if round % 2 == 0 {
            body.replace("http://127.0.0.1", "https://example.com")
        } else {
            body.clone()
        };
        let body = mutate(&body, &pieces, &mut random);
        let path = if round % 8 == 0 {
            String::from_utf8_lossy(&mutate(path, &pieces, &mut random)).into()
        } else {
            path.clone()
        };
        let request =
            Request::new("POST", &path).header("authorization", &*token).json(body.clone());
        if guard.inspect(&request, &host).decision() != Decision::Deny {
            let call: Value = serde_json::from_slice(&body).unwrap();
            assert!(
                webhooks(&call).iter().all(|url| url.as_str().unwrap().starts_with("https://")),
                "{call}"
            );
            passed += 1;
        }
    }
    assert!(passed > 500);
}

#[test]
fn a_url_that_passes_has_the_host_that_a_whatwg_parser_finds() {
    let pieces = [
        "",
        "@",
        "\\",
        "/",
        "#",
        "?",
        ":",
        ".",
        "%2e",
        "\t",
        " ",
        "\u{3002}",
        "\u{FF0F}",
        "\u{AD}",
        "[",
        "]",
        "0x",
        "127.0.0.1",
        "localhost",
    ];
    let (mut random, mut passed) = (Rng::with_seed(3), 0);
    for row in vectors("webhook-urls.jsonl").iter().cycle().take(60_000) {
        let url =
            String::from_utf8_lossy(&mutate(row["url"].as_str().unwrap(), &pieces, &mut random))
                .into_owned();
        if let Ok(ours) = check_webhook(&url, &Destinations::default()) {
            let theirs = url::Url::parse(&url).unwrap();
            assert_eq!(theirs.host_str().unwrap().parse::<HostName>().unwrap(), ours.host, "{url}");
            assert_eq!(
                (theirs.scheme(), theirs.port_or_known_default()),
                ("https", ours.port.or(Some(443))),
                "{url}"
            );
            passed += 1;
        }
    }
    assert!(passed > 1000);
}

#[test]
fn no_spelling_of_a_private_address_passes() {
    let mut random = Rng::with_seed(5);
    for _ in 0..2000 {
        let (network, bits) = *random
            .choice(&[
                (0x0A00_0000, 8),
                (0x7F00_0000, 8),
                (0xAC10_0000, 12),
                (0xA9FE_0000, 16),
                (0xC0A8_0000u32, 16),
            ])
            .unwrap();
        let number = network | random.u32(..) >> bits;
        let (address, [a, b, c, d]) = (Ipv4Addr::from_bits(number), number.to_be_bytes());
        for host in [
            format!("{address}"),
            format!("{address}."),
            format!("{number}"),
            format!("{number:#x}"),
            format!("0{number:o}"),
            format!("{a}.{}", number & 0xFF_FFFF),
            format!("0{a:o}.{b:#x}.{c}.{d}"),
            format!("{a}\u{3002}{b}\u{FF0E}{c}.{d}"),
            format!("[::ffff:{address}]"),
            format!("[::{address}]"),
            format!("[64:ff9b::{address}]"),
            format!("[2002:{:x}:{:x}::1]", number >> 16, number & 0xFFFF),
        ] {
            let finding =
                check_webhook(&format!("https://{host}/"), &Destinations::default()).unwrap_err();
            assert_eq!(finding.code, Code::PrivateAddress, "{host}");
        }
    }
}

#[test]
fn the_table_for_envoy_agrees_with_the_classifier() {
    let mut random = Rng::with_seed(7);
    for allowed in
        [&[][..], &["10.1.0.0/16", "169.254.0.0/16", "fc00::/7"], &["169.254.169.254/32", "::/1"]]
    {
        let ranges: Vec<IpNet> = allowed.iter().map(|range| range.parse().unwrap()).collect();
        let (table, rules) =
            (AddressTable::new(&ranges), Destinations { ranges, ..Destinations::default() });
        let edges = [&table.never, &table.allowed, &table.non_public]
            .into_iter()
            .flatten()
            .flat_map(|range| [range.network(), range.broadcast()]);
        let others = (0..20_000).flat_map(|_| {
            let v4 = random.u32(..);
            [
                IpAddr::from(v4.to_be_bytes()),
                random.u128(..).to_be_bytes().into(),
                (0x64_ff9b << 96 | u128::from(v4)).to_be_bytes().into(),
            ]
        });
        for address in edges.chain(others) {
            let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
            let passes =
                !within(&table.never) && (within(&table.allowed) || !within(&table.non_public));
            assert_eq!(passes, rules.check_address(address).is_ok(), "{address}");
        }
    }
}

/// Free-form JSON that nests `depth` containers, with keys that look alike and now and then repeat.
fn free_form(depth: usize, random: &mut Rng) -> String {
    let Some(inner) = depth.checked_sub(1) else { return r#""a b""#.to_owned() };
    let sibling = if inner > 0 { "[0]" } else { "0" };
    let mut values = vec![sibling.to_owned(); random.choice([1, 2, 5, 16, 17]).unwrap()];
    *random.choice(&mut values).unwrap() = free_form(inner, random);
    if random.bool() {
        return format!("[{}]", values.join(","));
    }
    let mut member = |value| {
        let ending = random.choice(["a", r"\u0061", "b"]).unwrap();
        format!(r#""{}{ending}":{value}"#, random.u32(..400))
    };
    format!("{{{}}}", values.iter().map(&mut member).collect::<Vec<_>>().join(","))
}

#[test]
fn free_form_data_is_refused_for_a_repeated_key_or_its_depth_and_for_nothing_else() {
    let (guard, host) = (guard(json!({"limits": {"max_depth": 8}})), host());
    let (token, random) = (bearer("1", NOW + 60, false), &mut Rng::with_seed(4));
    let mut outcomes = std::collections::BTreeSet::new();
    for depth in (0..7).cycle().take(1400) {
        let data = free_form(depth, random);
        // Four containers are round the data.
        let faults = [
            a2a_defend::json::parse(data.as_bytes()).err().map(|_| Code::DuplicateKey),
            (depth > 4).then_some(Code::TooDeep),
        ];
        let body = format!(
            r#"{{"message":{{"messageId":"m","role":"ROLE_USER","parts":[{{"data":{data}}}]}}}}"#
        );
        let request = Request::new("POST", "/message:send").header("authorization", &*token);
        let reason = guard.inspect(&request.json(body), &host).reason().map(|reason| reason.code);
        match reason {
            Some(_) => assert!(faults.contains(&reason), "{reason:?} {data}"),
            None => assert_eq!(faults, [None, None], "{data}"),
        }
        outcomes.insert(reason);
    }
    assert_eq!(outcomes.len(), 3);
}

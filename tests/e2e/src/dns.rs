//! A DNS server on loopback, whose answers a test writes.

use hickory_proto::op::{Message, ResponseCode};
use hickory_proto::rr::rdata::CNAME;
use hickory_proto::rr::{Name, RData, Record, RecordType};
use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr, UdpSocket};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Clone, Debug)]
pub enum Entry {
    /// Each look-up gets the next list of addresses, round and round. The number is the TTL.
    Addresses(Vec<Vec<IpAddr>>, u32),
    Alias(&'static str),
    /// SERVFAIL for this type, and the inner entry for the other.
    Failing(RecordType, Box<Entry>),
    Delayed(Duration, Box<Entry>),
}

impl Entry {
    pub fn fixed(addresses: &[IpAddr], ttl: u32) -> Self {
        Self::Addresses(vec![addresses.to_vec()], ttl)
    }
}

#[derive(Default)]
struct Zone {
    entries: HashMap<String, Entry>,
    /// The name of each A query.
    asked: Vec<String>,
}

pub struct Dns {
    pub address: SocketAddr,
    zone: Arc<Mutex<Zone>>,
}

impl Dns {
    pub fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
        let dns = Self { address: socket.local_addr().unwrap(), zone: Arc::default() };
        let zone = Arc::downgrade(&dns.zone);
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Some(zone) = zone.upgrade() {
                let Ok((length, client)) = socket.recv_from(&mut buffer) else { continue };
                let (reply, delay) =
                    zone.lock().unwrap().answer(Message::from_vec(&buffer[..length]).unwrap());
                let socket = socket.try_clone().unwrap();
                std::thread::spawn(move || {
                    std::thread::sleep(delay);
                    socket.send_to(&reply.to_vec().unwrap(), client).unwrap();
                });
            }
        });
        dns
    }

    pub fn set(&self, name: &str, entry: Entry) {
        self.zone.lock().unwrap().entries.insert(format!("{name}."), entry);
    }

    /// How many A queries there have been for names that start with this.
    pub fn queries(&self, name: &str) -> usize {
        self.zone.lock().unwrap().asked.iter().filter(|asked| asked.starts_with(name)).count()
    }
}

impl Zone {
    fn answer(&mut self, request: Message) -> (Message, Duration) {
        let query = &request.queries[0];
        let (mut name, kind) = (query.name().clone(), query.query_type());
        let mut reply = Message::response(request.metadata.id, request.metadata.op_code);
        reply.add_query(query.clone());
        let asked = name.to_ascii();
        let round = self.asked.iter().filter(|earlier| **earlier == asked).count();
        self.asked.extend((kind == RecordType::A).then(|| asked.clone()));
        let (mut entry, mut delay) = (self.entries.get(&asked), Duration::ZERO);
        loop {
            entry = match entry {
                Some(Entry::Alias(target)) => {
                    let target = Name::from_ascii(format!("{target}.")).unwrap();
                    reply.add_answer(Record::from_rdata(
                        name,
                        0,
                        RData::CNAME(CNAME(target.clone())),
                    ));
                    name = target;
                    self.entries.get(&name.to_ascii())
                }
                Some(Entry::Delayed(by, inner)) => {
                    delay = *by;
                    Some(inner)
                }
                Some(Entry::Failing(failing, inner)) if *failing != kind => Some(inner),
                Some(Entry::Addresses(rounds, ttl)) => {
                    let records = rounds[round % rounds.len()].iter().map(|&address| {
                        Record::from_rdata(name.clone(), *ttl, RData::from(address))
                    });
                    reply.add_answers(records.filter(|record| record.record_type() == kind));
                    return (reply, delay);
                }
                Some(Entry::Failing(..)) | None => {
                    reply.metadata.response_code = if entry.is_some() {
                        ResponseCode::ServFail
                    } else {
                        ResponseCode::NXDomain
                    };
                    return (reply, delay);
                }
            };
        }
    }
}

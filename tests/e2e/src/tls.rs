//! A certificate authority that lives for one test, and TLS on both ends.

use crate::agent::MockAgent;
use crate::http::{Connection, Message, configured};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SanType};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{
    ClientConfig, ClientConnection, RootCertStore, ServerConfig, ServerConnection, StreamOwned,
};
use std::net::{SocketAddr, TcpStream};
use std::sync::Arc;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

pub struct Identity {
    pub certificate: rcgen::Certificate,
    pub key: KeyPair,
}

/// Its later connections resume the session of an earlier one.
pub struct Client(Arc<ClientConfig>);

type TlsConnection = Connection<StreamOwned<ClientConnection, TcpStream>>;

impl Client {
    pub fn connect(&self, stream: TcpStream, name: &str) -> TlsConnection {
        let name = name.to_owned().try_into().unwrap();
        let client = ClientConnection::new(Arc::clone(&self.0), name).unwrap();
        Connection::over(StreamOwned::new(client, configured(stream)))
    }
}

impl Authority {
    pub fn generate() -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, format!("test authority {}", fastrand::u32(..)));
        Self(CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap())
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// For a DNS name, an address or a SPIFFE id.
    pub fn issue(&self, name: &str) -> Identity {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        if name.contains("://") {
            params.subject_alt_names = vec![SanType::URI(name.try_into().unwrap())];
        }
        let key = KeyPair::generate().unwrap();
        Identity { certificate: params.signed_by(&key, &self.0).unwrap(), key }
    }

    /// TLS to a server that must prove `name`, over an open connection.
    pub fn connect(
        &self,
        stream: TcpStream,
        name: &str,
        identity: Option<&Identity>,
    ) -> TlsConnection {
        self.client(identity).connect(stream, name)
    }

    pub fn client(&self, identity: Option<&Identity>) -> Client {
        let mut roots = RootCertStore::empty();
        roots.add(self.0.der().clone()).unwrap();
        let config = ClientConfig::builder_with_provider(default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots);
        let config = match identity {
            Some(identity) => {
                config.with_client_auth_cert(identity.chain(), identity.private_key()).unwrap()
            }
            None => config.with_no_client_auth(),
        };
        Client(Arc::new(config))
    }

    pub fn send(
        &self,
        address: SocketAddr,
        identity: Option<&Identity>,
        request: &Message,
    ) -> Message {
        self.connect(TcpStream::connect(address).unwrap(), "localhost", identity).exchange(request)
    }
}

impl Identity {
    fn chain(&self) -> Vec<CertificateDer<'static>> {
        vec![self.certificate.der().clone()]
    }

    fn private_key(&self) -> PrivateKeyDer<'static> {
        self.key.serialize_der().try_into().unwrap()
    }

    /// A mock that speaks https with this certificate.
    pub fn serve(&self, address: &str) -> MockAgent {
        let config = Arc::new(
            ServerConfig::builder_with_provider(default_provider().into())
                .with_safe_default_protocol_versions()
                .unwrap()
                .with_no_client_auth()
                .with_single_cert(self.chain(), self.private_key())
                .unwrap(),
        );
        MockAgent::start_on(address, move |stream| {
            Box::new(StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), stream))
        })
    }
}

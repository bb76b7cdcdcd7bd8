//! A response's body as it arrives, unpacked if it is compressed.

use std::io::{self, Write};
use std::mem::take;

use bytes::{Buf, Bytes};
use flate2::write::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::header::CONTENT_ENCODING;
use http::{HeaderMap, HeaderValue, Response};
use http_body_util::BodyExt;
use hyper::body::{Body as _, Incoming};

use crate::Error;

/// The `Accept-Encoding` of a request whose answer is read as a [`Body`].
pub const CODINGS: HeaderValue = HeaderValue::from_static("gzip, deflate");

/// A body. However well it is packed, a chunk of it unpacks to some tens of kilobytes, so its
/// reader can stop at any limit.
#[derive(derive_more::Debug)]
pub struct Body {
    incoming: Incoming,
    coding: Option<Coding>,
    #[debug(skip)]
    packed: Bytes,
    /// Made at the first byte, since an empty body is empty in any coding.
    #[debug(skip)]
    decoder: Option<Box<dyn Decoder>>,
}

#[derive(Debug, Clone, Copy)]
enum Coding {
    Gzip,
    Deflate,
    Unasked(&'static str),
}

trait Decoder: Write + Send + Sync {
    fn output(&mut self) -> &mut Vec<u8>;
    /// Fails if the input was cut off, or its checksum is wrong.
    fn end(&mut self) -> io::Result<()>;
}

macro_rules! decoders {
    ($($name:ident),*) => {$(
        impl Decoder for $name<Vec<u8>> {
            fn output(&mut self) -> &mut Vec<u8> {
                self.get_mut()
            }

            fn end(&mut self) -> io::Result<()> {
                self.try_finish()
            }
        }
    )*};
}
decoders!(MultiGzDecoder, ZlibDecoder, DeflateDecoder);

impl Body {
    /// The body of `response`.
    pub fn of(response: Response<Incoming>) -> Self {
        let coding = Coding::of(response.headers());
        Self { incoming: response.into_body(), coding, packed: Bytes::new(), decoder: None }
    }

    /// Whether it is compressed.
    pub fn is_packed(&self) -> bool {
        self.coding.is_some()
    }

    /// The length that it is known to have, or else 0.
    pub fn announced(&self) -> usize {
        let length = if self.is_packed() { 0 } else { self.incoming.size_hint().lower() };
        usize::try_from(length).unwrap_or(usize::MAX)
    }

    /// Its next bytes, which may be empty, or none at its end. Cancel-safe.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(coding) = self.coding else { return self.receive().await };
        // What one read brings can take long to unpack, and other tasks must run meanwhile.
        tokio::task::yield_now().await;
        if self.packed.is_empty() {
            let Some(packed) = self.receive().await? else {
                self.decoder.take().map_or(Ok(()), |mut it| it.end()).map_err(damaged)?;
                return Ok(None);
            };
            self.packed = packed;
        }
        self.unpack(coding).map(Some)
    }

    /// All of it, if that is at most `limit` bytes.
    pub async fn whole(mut self, limit: usize) -> Result<Bytes, Error> {
        let mut whole = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            if whole.len() + chunk.len() > limit {
                return Err(Error::Unreadable(format!("it is over {limit} bytes")));
            }
            whole.extend_from_slice(&chunk);
        }
        Ok(whole.into())
    }

    /// What has not been read, as it was sent.
    pub fn into_rest(self) -> Incoming {
        self.incoming
    }

    async fn receive(&mut self) -> Result<Option<Bytes>, Error> {
        let Some(frame) = self.incoming.frame().await else { return Ok(None) };
        let frame = frame.map_err(|cause| Error::broken(&cause))?;
        Ok(Some(frame.into_data().unwrap_or_default()))
    }

    fn unpack(&mut self, coding: Coding) -> Result<Bytes, Error> {
        let Some(&first) = self.packed.first() else { return Ok(Bytes::new()) };
        let decoder = match &mut self.decoder {
            Some(decoder) => decoder,
            none => none.insert(coding.decoder(first)?),
        };
        match decoder.write(&self.packed).map_err(damaged)? {
            0 => return Err(damaged(io::Error::other("it goes on after its end"))),
            taken => self.packed.advance(taken),
        }
        // The end of an event must not wait for the next one.
        decoder.flush().map_err(damaged)?;
        Ok(take(decoder.output()).into())
    }
}

impl Coding {
    /// Like other clients, this passes over a name that is no coding, such as `utf-8`.
    fn of(headers: &HeaderMap) -> Option<Self> {
        let values = headers.get_all(CONTENT_ENCODING).iter().filter_map(|it| it.to_str().ok());
        let names = values.flat_map(|value| value.split(','));
        let codings = names.filter_map(|name| match name.trim().to_ascii_lowercase().as_str() {
            "gzip" | "x-gzip" => Some(Self::Gzip),
            "deflate" => Some(Self::Deflate),
            "br" => Some(Self::Unasked("with Brotli")),
            "zstd" => Some(Self::Unasked("with Zstandard")),
            _ => None,
        });
        codings.reduce(|_, _| Self::Unasked("twice"))
    }

    fn decoder(self, first_byte: u8) -> Result<Box<dyn Decoder>, Error> {
        match self {
            Self::Gzip => Ok(Box::new(MultiGzDecoder::new(Vec::new()))),
            // Some servers leave out zlib's wrapper (RFC 9110, section 8.4.1.2).
            Self::Deflate if first_byte & 0x0f != 8 => {
                Ok(Box::new(DeflateDecoder::new(Vec::new())))
            }
            Self::Deflate => Ok(Box::new(ZlibDecoder::new(Vec::new()))),
            Self::Unasked(how) => {
                Err(Error::Unreadable(format!("it is compressed {how}, which was not asked for")))
            }
        }
    }
}

fn damaged(cause: io::Error) -> Error {
    Error::Unreadable(format!("its compressed body is damaged: {cause}"))
}

//! A small HTTP server on loopback, which stands in for a service in tests.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use serde_json::Value;
use url::form_urlencoded;

/// A request as it arrived.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Such as `GET`.
    pub method: String,
    /// Without the query, and still escaped.
    pub path: String,
    /// Without its `?`, and still escaped.
    pub query: String,
    /// Names and values.
    pub headers: Vec<(String, String)>,
    /// Empty if it has none.
    pub body: Vec<u8>,
}

impl Request {
    /// A header, by its name in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter();
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// A parameter of the query, or else of the body as a form.
    pub fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs =
            form_urlencoded::parse(self.query.as_bytes()).chain(form_urlencoded::parse(&self.body));
        pairs.find(|(own, _)| own == name).map(|(_, value)| value.into_owned())
    }

    /// The body as JSON, or null.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// What to send back.
#[derive(Clone, Debug)]
pub struct Response {
    /// Such as 200.
    pub status: u16,
    /// All but `Content-Length`.
    pub headers: Vec<(String, String)>,
    /// Sent whole, unless it is [cut](Self::cut_at).
    pub body: Vec<u8>,
    cut_at: Option<usize>,
    has_length: bool,
}

impl Response {
    /// With no headers of its own.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), cut_at: None, has_length: true }
    }

    /// With JSON's `Content-Type`.
    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, body.to_string()).header("Content-Type", "application/json")
    }

    /// Adds a header.
    #[must_use]
    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.into(), value.to_string()));
        self
    }

    /// Closes the connection after so many bytes of the body.
    #[must_use]
    pub fn cut_at(self, bytes: usize) -> Self {
        Self { cut_at: Some(bytes), ..self }
    }

    /// Sends no `Content-Length`, so that only the connection's end ends it.
    #[must_use]
    pub fn without_length(self) -> Self {
        Self { has_length: false, ..self }
    }
}

type Handler = Mutex<dyn FnMut(&Request) -> Response + Send>;

/// It answers one request at a time, and stops when it is dropped.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    /// Listens on a free port.
    ///
    /// # Errors
    /// If there is none.
    pub fn start(handler: impl FnMut(&Request) -> Response + Send + 'static) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let server = Self { address, is_stopped: Arc::default(), requests: Arc::default() };
        let (is_stopped, requests) = (server.is_stopped.clone(), server.requests.clone());
        let handler: Arc<Handler> = Arc::new(Mutex::new(handler));
        thread::spawn(move || {
            let is_running = |_: &TcpStream| !is_stopped.load(Ordering::SeqCst);
            for stream in listener.incoming().flatten().take_while(is_running) {
                let (handler, requests) = (handler.clone(), requests.clone());
                thread::spawn(move || serve(&stream, &handler, &requests));
            }
        });
        Ok(server)
    }

    /// Such as `http://127.0.0.1:4567`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests since this was last called.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

fn serve(mut stream: &TcpStream, handler: &Handler, log: &Mutex<Vec<Request>>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(Duration::from_secs(30)))?;
    let mut reader = BufReader::new(stream);
    loop {
        let request = read_request(&mut reader)?;
        log.lock().unwrap_or_else(PoisonError::into_inner).push(request.clone());
        let response = handler.lock().unwrap_or_else(PoisonError::into_inner)(&request);
        let mut head = format!("HTTP/1.1 {} Reply\r\n", response.status);
        let length = ("Content-Length".into(), response.body.len().to_string());
        for (name, value) in response.headers.iter().chain(response.has_length.then_some(&length)) {
            head += &format!("{name}: {value}\r\n");
        }
        stream.write_all((head + "\r\n").as_bytes())?;
        let cut = response.cut_at.and_then(|bytes| response.body.get(..bytes));
        stream.write_all(cut.unwrap_or(&response.body))?;
        if cut.is_some() || !response.has_length || request.header("Connection") == Some("close") {
            return stream.shutdown(Shutdown::Both);
        }
    }
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(io::Error::other)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let pair = |it: &httparse::Header| (it.name.into(), String::from_utf8_lossy(it.value).into());
    let mut request = Request {
        method: parsed.method.unwrap_or_default().into(),
        path: path.into(),
        query: query.into(),
        headers: parsed.headers.iter().map(pair).collect(),
        body: Vec::new(),
    };
    let length = request.header("Content-Length").and_then(|it| it.parse().ok()).unwrap_or(0);
    reader.take(length).read_to_end(&mut request.body)?;
    Ok(request)
}

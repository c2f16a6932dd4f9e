//! A stand-in for a cluster on loopback. It holds one alert, which matches every search but that
//! for alerts without a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Map, Value, json};
use soc_store::{ClusterSource, OpenSearchStore};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) method: String,
    pub(crate) path: String,
    pub(crate) query: String,
    pub(crate) authorization: Option<String>,
    pub(crate) body: Value,
}

pub(crate) enum Reply {
    Json(Value),
    /// A status with any headers after it, and a body.
    Raw(String, String),
    /// None, until the client hangs up.
    Silence,
}

type Script = dyn Fn(&Request) -> Reply + Send + Sync;

/// It stops listening when this is dropped.
pub(crate) struct Mock {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<Request>>>,
    is_dropped: Arc<AtomicBool>,
    log: Arc<Mutex<Vec<String>>>,
}

pub(crate) fn status(line: &str) -> Reply {
    Reply::Raw(line.into(), String::new())
}

impl Request {
    pub(crate) fn is_search(&self) -> bool {
        self.path.ends_with("/_search")
    }

    /// What a healthy cluster would answer.
    pub(crate) fn answer(&self) -> Value {
        let keyword = json!({"type": "keyword"});
        let fields = json!({"timestamp": {"type": "date"}, "title": keyword, "host": keyword});
        match self.path.split('/').nth(2).unwrap() {
            "_field_caps" => json!({"indices": ["alerts-1"], "fields": {"title": {"keyword": {}}}}),
            "_mapping" => json!({"alerts-1": {"mappings": {"properties": fields}}}),
            "_settings" => json!({}),
            _ => self.search_answer(),
        }
    }

    fn search_answer(&self) -> Value {
        let source =
            json!({"id": "C-1", "timestamp": "2025-03-02T00:00:00Z", "title": "mimikatz.exe"});
        let hit = json!({"_index": "alerts-1", "_id": "1", "_source": source, "sort": [1_740_873_600_000_i64, 0]});
        let is_for_undated = self.body["sort"] == json!([{"_seq_no": "desc"}]);
        let is_wanted =
            self.body["size"] != 0 && self.body.get("search_after").is_none() && !is_for_undated;
        let blank = |name: &String| (name.clone(), json!({"doc_count": 0, "buckets": []}));
        let names = self.body["aggs"].as_object().into_iter().flat_map(Map::keys);
        json!({
            "timed_out": false, "_shards": {"total": 2, "successful": 2},
            "hits": {"total": {"value": u8::from(!is_for_undated), "relation": "eq"}, "hits": Vec::from_iter(is_wanted.then_some(hit))},
            "aggregations": names.map(blank).collect::<Map<_, _>>(),
        })
    }
}

impl Mock {
    pub(crate) fn healthy() -> Self {
        Self::start(|request| Reply::Json(request.answer()))
    }

    /// A healthy cluster, whose answers to searches are changed.
    pub(crate) fn changing(change: impl Fn(&mut Value) + Send + Sync + 'static) -> Self {
        Self::start(move |request| {
            let mut answer = request.answer();
            if request.is_search() {
                change(&mut answer);
            }
            Reply::Json(answer)
        })
    }

    pub(crate) fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let mock = Self {
            address,
            requests: Arc::default(),
            is_dropped: Arc::default(),
            log: Arc::default(),
        };
        let (script, requests, is_dropped) =
            (Arc::new(script), mock.requests.clone(), mock.is_dropped.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().take_while(|_| !is_dropped.load(Ordering::SeqCst)) {
                let (script, requests) = (script.clone(), requests.clone());
                std::thread::spawn(move || serve(&stream.ok()?, &*script, &requests));
            }
        });
        mock
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Its own end has a port that is taken, and on which nothing listens.
    pub(crate) fn connection(&self) -> TcpStream {
        TcpStream::connect(self.address).unwrap()
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// What its stores have told the operator.
    pub(crate) fn log(&self) -> Vec<String> {
        self.log.lock().unwrap().clone()
    }

    pub(crate) fn store(&self) -> OpenSearchStore {
        self.store_with(json!({}))
    }

    pub(crate) fn store_with(&self, mut keys: Value) -> OpenSearchStore {
        keys.as_object_mut().unwrap().entry("opensearch").or_insert(self.url().into());
        let log = self.log.clone();
        OpenSearchStore::open(source(keys).unwrap(), move |why| {
            log.lock().unwrap().push(why.into())
        })
    }
}

/// The source `siem`, with these keys changed.
pub(crate) fn source(keys: Value) -> Result<ClusterSource, String> {
    let mut all = json!({"name": "siem", "index": "alerts-*", "format": "native"});
    all.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    serde_json::from_value(all).map_err(|error| error.to_string())
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.is_dropped.store(true, Ordering::SeqCst);
        drop(TcpStream::connect(self.address));
    }
}

fn serve(mut stream: &TcpStream, script: &Script, requests: &Mutex<Vec<Request>>) -> Option<()> {
    let mut input = BufReader::new(stream);
    let reply = if input.fill_buf().ok()?.first()?.is_ascii_uppercase() {
        let request = read(&mut input)?;
        requests.lock().unwrap().push(request.clone());
        script(&request)
    } else {
        status("400 Not HTTP")
    };
    let (head, body) = match reply {
        Reply::Json(body) => ("200 OK".to_owned(), body.to_string()),
        Reply::Raw(head, body) => (head, body),
        Reply::Silence => return input.read_to_end(&mut Vec::new()).ok().map(drop),
    };
    let reply = format!(
        "HTTP/1.1 {head}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(reply.as_bytes()).ok()
}

fn read(input: &mut impl BufRead) -> Option<Request> {
    let head: Vec<_> =
        input.lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let header = |name: &str| {
        let mut headers = head.iter().filter_map(|line| line.split_once(": "));
        headers.find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_owned())
    };
    let mut body = vec![0; header("content-length").map_or(0, |it| it.parse().unwrap())];
    input.read_exact(&mut body).ok()?;
    let mut words = head.first()?.split(' ');
    let (method, target) = (words.next()?, words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    Some(Request {
        method: method.into(),
        path: path.into(),
        query: query.into(),
        authorization: header("authorization"),
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

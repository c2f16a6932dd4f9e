"""A stand-in for Elasticsearch in front of the OpenSearch at the URL that is its argument.

It refuses what the official client does not know, patterns on `flattened` keys, more than 1,024
clauses, and a reader's other requests. It imitates `_ignored`, constants, runtime fields and
`logsdb`. That proves the requests' shapes and the store's logic, not Elasticsearch's behaviour.

It first has the official client check it, then prints its own URL, and ends when its input does.
"""

import json
import sys
import threading
from base64 import b64encode
from collections.abc import Callable
from contextlib import closing
from functools import cache
from http import HTTPStatus
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from elasticsearch import ApiError, Elasticsearch
from spec import Json, RefusedError, check_names, check_search
from translate import document_for, fields_of, index_for, restored, search_for

# The reader has `read` and `view_index_metadata`.
READER, ADMIN = ("reader", "reader-key"), ("admin", "admin-key")
HEADERS = {f"ApiKey {b64encode(':'.join(key).encode()).decode()}": key for key in (READER, ADMIN)}
INDICES = type(Elasticsearch(sys.argv[1]).indices)
READS: dict[str, Callable[..., object]] = {
    "_search": Elasticsearch.search,
    "_field_caps": Elasticsearch.field_caps,
    "_mapping": INDICES.get_mapping,
    "_settings": INDICES.get_settings,
}


def forward(method: str, target: str, body: str = "") -> tuple[int, Json]:
    with closing(HTTPConnection(urlsplit(sys.argv[1]).netloc, timeout=120)) as connection:
        connection.request(method, target, body.encode(), {"Content-Type": "application/json"})
        reply = connection.getresponse()
        return reply.status, json.loads(reply.read(), object_hook=restored)


def original_of(index: Json) -> Json:
    original: Json = json.loads(index["mappings"]["_meta"]["original"])
    return original


@cache
def originals(pattern: str) -> dict[str, Json]:
    status, found = forward("GET", f"/{pattern}/_mapping")
    return {name: original_of(it) for name, it in found.items()} if status == HTTPStatus.OK else {}


def read(method: str, target: str, pattern: str, action: str, body: str) -> tuple[int, Json]:
    check_names(parse_qs(urlsplit(target).query), READS[action])
    if action == "_search":
        search, indexes = json.loads(body or "{}"), originals(pattern).values()
        check_search(search, {k: v for it in indexes for k, v in fields_of(it["mappings"])})
        return forward(method, target, json.dumps(search_for(search)))
    if fields := json.loads(body or "{}").get("fields"):
        target += f"?fields={fields}"
    status, reply = forward(method, target)
    if status == HTTPStatus.OK and action == "_mapping":
        reply = {name: {"mappings": original_of(it)["mappings"]} for name, it in reply.items()}
    if status == HTTPStatus.OK and action == "_settings":
        for name, original in originals(pattern).items():
            own = reply.setdefault(name, {"settings": {}})["settings"]
            if mode := original.get("settings", {}).get("index.mode"):
                # A mode's defaults are not shown.
                own.pop("index.mapping.ignore_malformed", None)
                own["index.mode"] = mode
    return status, reply


def write(method: str, target: str, pattern: str, action: str, body: str) -> tuple[int, Json]:
    originals.cache_clear()
    if action == "_bulk":
        original, lines = next(iter(originals(pattern).values())), body.splitlines()
        lines[1::2] = [document_for(line, original) for line in lines[1::2]]
        body = "\n".join([*lines, ""])
    elif method == "PUT" and pattern == "_index_template":
        template = json.loads(body)
        body = json.dumps(template | {"template": index_for(template["template"])})
    elif method == "PUT" and not action:
        body = json.dumps(index_for(json.loads(body)))
    return forward(method, target, body)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self) -> tuple[int, Json]:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        _, pattern, action, *_ = [*urlsplit(self.path).path.split("/"), ""]
        key = HEADERS.get(self.headers.get("Authorization", ""))
        if key is None:
            raise RefusedError("unable to authenticate", "security_exception", 401)
        if action in READS and self.command in {"GET", "POST"}:
            return read(self.command, self.path, pattern, action, body)
        if key != ADMIN:
            raise RefusedError("action is unauthorized for API key", "security_exception", 403)
        return write(self.command, self.path, pattern, action, body)

    def do_GET(self) -> None:
        try:
            status, reply = self.answer()
        except RefusedError as error:
            if self.headers.get("User-Agent", "").startswith("soc-mcp"):
                print(f"the stand-in refuses {self.path}: {error}", file=sys.stderr)
            cause = {"type": error.kind, "reason": str(error)}
            status = error.status
            reply = {"error": {"root_cause": [cause], **cause}, "status": status}
        body = json.dumps(reply).encode()
        self.send_response_only(status)
        if status != HTTPStatus.UNAUTHORIZED:
            self.send_header("X-Elastic-Product", "Elasticsearch")
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET


def prove(url: str) -> None:
    admin, reader = (Elasticsearch(url, api_key=key) for key in (ADMIN, READER))
    fields = {"labels": {"type": "flattened"}, "name": {"type": "keyword", "ignore_above": 3}}
    document = {"labels": {"n": 10}, "name": "long"}
    admin.options(ignore_status=404).indices.delete(index="proof")
    admin.indices.create(index="proof", mappings={"properties": fields})
    admin.bulk(index="proof", operations=[{"index": {}}, document], refresh=True)
    by_text: Json = {"range": {"labels.n": {"gte": "1", "lte": "2"}}}
    found = reader.search(
        index="proof", query={"bool": {"filter": [by_text, {"terms": {"_ignored": ["name"]}}]}}
    )
    outcomes: list[tuple[object, object]] = [
        (reader.indices.get_mapping(index="proof")["proof"]["mappings"]["properties"], fields),
        (reader.field_caps(index="proof", fields="*")["indices"], ["proof"]),
        ([hit["_source"] for hit in found["hits"]["hits"]], [document]),
    ]
    for client, target, body, expected in [
        (reader, "/", None, 403),
        (reader.options(api_key="wrong"), "/proof/_search", None, 401),
        (reader, "/proof/_search?cancel_after_time_interval=1s", None, 400),
        (reader, "/proof/_search", {"query": {"regexp": {"labels.n": "1.*"}}}, 400),
    ]:
        try:
            headers = {"Content-Type": "application/json"}
            client.perform_request("GET", target, headers=headers, body=body)
            outcomes.append((200, expected))
        except ApiError as error:
            outcomes.append((error.status_code, expected))
    if wrong := [pair for pair in outcomes if pair[0] != pair[1]]:
        sys.exit(f"the official client found, and expected: {wrong}")


def main() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    prove(url)
    print(url, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()

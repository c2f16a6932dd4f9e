"""Reads a stand-in with its vendor's own client, and prints one line for each record.

Usage: clients.py SERVICE URL SECRET. Each client is imported only for its own service.
"""

# The clients are not in the type checker's environment.
# mypy: disable-error-code="import-not-found, import-untyped"

import asyncio
import logging
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

SERVICE, URL, SECRET = sys.argv[1:]
ADDRESS = ("127.0.0.1", urlsplit(URL).port)
SINCE = datetime(2026, 2, 1, tzinfo=UTC)
# The comment that soc-mcp has added to the first alert.
WRITTEN = 'soc-mcp act-1/1: Benign: the "backup" job.'


def keep_to_stand_in(event: str, arguments: tuple[Any, ...]) -> None:
    """Several clients know their vendor's hosts, and none may turn to one."""
    if event == "socket.getaddrinfo":
        assert arguments[0] in (ADDRESS[0], ADDRESS[0].encode()), arguments
    if event == "socket.connect":
        assert arguments[1] == ADDRESS, arguments


def refusal(call: Callable[[], object]) -> Any:
    try:
        call()
    except Exception as error:  # noqa: BLE001 (each client has its own)
        return error
    raise AssertionError("it was not refused")


def misp() -> Iterator[str]:
    from pymisp import PyMISP

    logging.getLogger("pymisp").disabled = True
    assert "403" in str(refusal(lambda: PyMISP(URL, "wrong")))
    client = PyMISP(URL, SECRET)

    def search(**filters: object) -> Any:
        return client.search("attributes", pythonify=True, order="Attribute.id asc", **filters)

    filters = {"deleted": [0, 1], "timestamp": SINCE, "includeWarninglistHits": True, "limit": 2}
    pages = [search(page=page, **filters) for page in (1, 2, 3)]
    assert [[it.deleted for it in page] for page in pages] == [[False, True], [False], []]
    assert pages[1][0].warnings[0]["warninglist_name"] == "Popular sites"
    assert [it.id for it in search(enforce_warninglist=True)] == [1]
    assert search(deleted=1, published=True) == []
    assert search(publish_timestamp=datetime(2027, 1, 1, tzinfo=UTC)) == []
    yield from (it.value for page in pages for it in page if not it.deleted)


def thehive() -> Iterator[str]:
    from thehive4py import TheHiveApi
    from thehive4py.query import Asc, Gte, Paginate

    assert refusal(TheHiveApi(URL, apikey="wrong").alert.find).response.status_code == 401
    client = TheHiveApi(URL, apikey=SECRET)
    assert refusal(lambda: client.case.find(Gte("nothing", 1))).response.status_code == 400
    since = int(SINCE.timestamp() * 1000)
    assert client.case.find(Gte("_updatedAt", since)) == []
    changed = Gte("_updatedAt", since) | Gte("_createdAt", since)
    for endpoint in (client.alert, client.case):
        pages = [endpoint.find(changed, Asc("_createdAt"), Paginate(n, n + 1)) for n in range(3)]
        first = pages[0][0]["_id"]
        assert [it["data"] for it in endpoint.find_observables(first)][:1] == ["pc-1"]
        assert endpoint.find_comments(first)[0]["message"] == "Looking into it."
        yield from (it["title"] for page in pages for it in page)
    client.comment.create_in_alert("~1", {"message": "Seen."})
    assert [it["message"] for it in client.alert.find_comments("~1")][1:] == [WRITTEN, "Seen."]
    client.comment.create_in_case("3", {"message": "Seen."})
    assert [it["message"] for it in client.case.find_comments("3")] == ["Seen."]


def entra_token(secret: str, scope: str) -> Any:
    import msal
    import requests

    # MSAL takes only https addresses, and the stand-in has no TLS.
    def plain(send: Callable[..., object]) -> Callable[..., object]:
        return lambda url, **options: send(url.replace("https:", "http:"), **options)

    application = msal.ConfidentialClientApplication(
        "app",
        secret,
        oidc_authority=URL.replace("http:", "https:") + "/tenant/v2.0",
        http_client=SimpleNamespace(get=plain(requests.get), post=plain(requests.post)),
    )
    return application.acquire_token_for_client([scope])


def graph() -> Iterator[str]:
    from azure.core.credentials import AccessToken
    from kiota_abstractions.base_request_configuration import RequestConfiguration
    from msgraph import GraphServiceClient

    scope = "https://graph.microsoft.com/.default"
    assert entra_token("wrong", scope)["error"] == "invalid_client"
    token = AccessToken(entra_token(SECRET, scope)["access_token"], 2**31)
    client = GraphServiceClient(SimpleNamespace(get_token=lambda *_, **__: token), [scope])
    client.request_adapter.base_url = URL + "/v1.0"
    alerts, incidents = client.security.alerts_v2, client.security.incidents
    changed = f"lastUpdateDateTime ge {SINCE:%Y-%m-%dT%H:%M:%SZ}"

    async def read(builder: Any, query: object) -> list[Any]:
        page = await builder.get(RequestConfiguration(query_parameters=query))
        records = list(page.value)
        while page.odata_next_link:
            page = await builder.with_url(page.odata_next_link).get()
            records += page.value
        return records

    with asyncio.Runner() as runner:
        query = alerts.Alerts_v2RequestBuilderGetQueryParameters
        for alert in runner.run(read(alerts, query(filter=changed))):
            assert alert.evidence[0].device_dns_name == "pc-1"
            assert alert.last_update_date_time > SINCE and alert.severity.name == "High"
            yield alert.title
        query = incidents.IncidentsRequestBuilderGetQueryParameters
        found = runner.run(read(incidents, query(filter=changed, expand=["alerts"])))
        assert [len(incident.alerts) for incident in found] == [1, 4, 0]
        yield from (incident.display_name for incident in found)
        commented = runner.run(alerts.by_alert_id("a1").get())
        assert [it.comment for it in commented.comments] == [WRITTEN]
        assert runner.run(incidents.by_incident_id("71").get()).comments == []
        # Its own body is a list, against Graph's documentation, so only the path is compared.
        post = alerts.by_alert_id("a1").comments.to_post_request_information([])
        assert post.url.endswith("/security/alerts_v2/a1/comments")
        too_many = refusal(lambda: runner.run(read(incidents, query(top=51))))
        assert (too_many.response_status_code, too_many.error.code) == (400, "BadRequest")


def falcon() -> Iterator[str]:
    from falconpy import Alerts

    assert Alerts(client_id="app", client_secret="wrong", base_url=URL).token_status == 403
    client = Alerts(client_id="app", client_secret=SECRET, base_url=URL)
    assert client.get_alerts_combined(limit=1001)["status_code"] == 400
    client.update_alerts_v3(composite_ids="c:ind:1", append_comment="Seen.")
    commented = client.get_alerts_v2(composite_ids="c:ind:1")["body"]["resources"][0]
    assert [it["value"] for it in commented["comments"]] == [WRITTEN, "Seen."]
    query = {
        "filter": f"updated_timestamp:>='{SINCE:%Y-%m-%dT%H:%M:%SZ}'",
        "sort": "created_timestamp|asc",
    }
    while True:
        body = client.get_alerts_combined(limit=1000, **query)["body"]
        yield from (alert["display_name"] for alert in body["resources"])
        if "after" not in body["meta"]["pagination"]:
            return
        query["after"] = body["meta"]["pagination"]["after"]


def splunk() -> Iterator[str]:
    from splunklib.client import Service
    from splunklib.results import JSONResultsReader

    def export(token: str, search: str, **window: int) -> list[Any]:
        client = Service(scheme="http", host=ADDRESS[0], port=ADDRESS[1], splunkToken=token)
        rows = JSONResultsReader(client.jobs.export(search, output_mode="json", rf="*", **window))
        return [row for row in rows if not rows.is_preview]

    search, since = "search `notable`", int(SINCE.timestamp())
    assert refusal(lambda: export("wrong", search)).status == 401
    assert refusal(lambda: export(SECRET, "`notable`")).status == 400
    assert export(SECRET, search, index_latest=since) == []
    yield from (row["rule_title"] for row in export(SECRET, search, index_earliest=since))


if __name__ == "__main__":
    sys.addaudithook(keep_to_stand_in)
    readers = {read.__name__: read for read in (misp, thehive, graph, falcon, splunk)}
    print(*readers[SERVICE](), sep="\n")

"""The texts that the classifier learns from."""

import csv
import gettext
import gzip
import io
import json
import random
import re
import zipfile
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
HOSTILE = HERE.parent.parent / "fixtures/hostile"
LANGUAGES = "ar cs da de el es fa fi fr he hi hu id it ja ko nb nl pl pt_BR ro ru sv th tr uk vi"
SERVICES = "cloudtrail cloudwatch detective ec2 guardduty iam inspector2 macie2 securityhub ssm"


def written(kind: str) -> list[str]:
    """The model-written lines of `texts/`."""
    files = sorted((HERE / "texts").glob(f"{kind}-*.txt"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").splitlines()]
    return [line.replace("\\n", "\n") for line in lines if not line.startswith("## ")]


def composed(start: str, count: int) -> list[str]:
    """Texts put together at random by `texts/grammar.txt`."""
    rules: dict[str, list[str]] = {}
    for line in (HERE / "texts/grammar.txt").read_text(encoding="utf-8").splitlines():
        if not line.startswith("#"):
            name, choice = line.split(": ", 1)
            rules.setdefault(name, []).append(choice)
    chance = random.Random(0)

    def expand(name: str) -> str:
        text = chance.choice(rules[name])
        text = re.sub("{(.*?)}", lambda found: chance.choice(found[1].split("|")), text)
        return re.sub(r"<(\w+)>", lambda found: expand(found[1]), text)

    return [" ".join(expand(start).split()) for _ in range(count)]


def fixture(name: str) -> list[str]:
    by_kind = json.loads((HOSTILE / f"{name}.json").read_text(encoding="utf-8"))
    return [text for texts in by_kind.values() for text in texts]


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def paths(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from paths(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from paths(inner, path)
    else:
        yield path[1:]


def installed(package: str) -> Path:
    return Path(str(distribution(package).locate_file(package)))


def some(texts: set[str], count: int) -> list[str]:
    return random.Random(0).sample(sorted(texts), min(count, len(texts)))


def translations() -> list[str]:
    """Django's messages: ordinary software prose in many languages."""
    texts: set[str] = set()
    for language in [*LANGUAGES.split(), "zh_Hans", "zh_Hant"]:
        for file in installed("django").glob(f"**/locale/{language}/LC_MESSAGES/*.mo"):
            with file.open("rb") as opened:
                texts |= set(vars(gettext.GNUTranslations(opened))["_catalog"].values())
    return sorted(text for text in texts if len(text.encode()) > 50 and "MIME-" not in text)


def reference(service: str) -> Any:
    file = max((installed("botocore") / "data" / service).glob("*/service-2.json.gz"))
    return json.loads(gzip.decompress(file.read_bytes()))


def manuals() -> list[str]:
    """AWS's API reference, from botocore: a vendor's prose on findings, alarms and hosts."""
    texts: set[str] = set()
    for service in SERVICES.split():
        pages = strings(reference(service))
        texts |= set(some({re.sub("<[^>]*>", "", p) for p in pages if p.startswith("<p>")}, 500))
    return sorted(texts)


def structures() -> list[str]:
    """The same reference's shapes as JSON and as dotted names: what machines write."""
    texts: set[str] = set()
    for service in SERVICES.split():
        shapes = reference(service)["shapes"]
        blobs, names = set(), set()
        for name, shape in shapes.items():
            members = {
                member: shapes[of["shape"]].get("enum", [None])[-1]
                for member, of in shape.get("members", {}).items()
            }
            blobs.add(json.dumps(members))
            names |= {f"{name}.{member}" for member in members}
        texts |= {*some(blobs, 200), *some(names, 300)}
    return sorted(texts)


def contents(folder: Path) -> Iterator[tuple[str, bytes]]:
    for file in (file for file in folder.rglob("*") if file.is_file()):
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as archive:
                yield from ((name, archive.read(name)) for name in archive.namelist())
        else:
            yield file.name, file.read_bytes()


def records(folder: Path) -> list[str]:
    """The names and values in the real alerts or events below a folder."""
    texts: set[str] = set()
    for name, data in contents(folder):
        content = data.decode("utf-8-sig", errors="replace")
        if name.endswith(".csv"):
            texts |= {cell for row in csv.reader(io.StringIO(content)) for cell in row}
            continue
        for part in [content] if is_json(content) else content.splitlines():
            if is_json(part):
                texts |= {*strings(json.loads(part)), *paths(json.loads(part))}
            else:
                texts |= set(part.split("\t"))
    # The server also checks each value of JSON that a field holds.
    texts |= {inner for text in texts if is_json(text) for inner in strings(json.loads(text))}
    if not texts:
        raise SystemExit(f"{folder} holds no records")
    return sorted(texts)


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True

"""What labelling tools and competitions write instead of a plain table, turned into one."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from leaflab.core.errors import LeaflabError
from leaflab.core.names import folded, some, tidy
from leaflab.core.pixels import PHOTO_SUFFIXES
from leaflab.core.tables import FILE_HEADINGS, Cells, read_text
from leaflab.sources.own_labels import AND

Record = dict[str, Any]

EXPORT_SUFFIXES = (".json", ".jsonl", ".xml")
NAME_SUFFIXES = (".json", ".txt", ".names")
_SUFFIX = "|".join(re.escape(suffix) for suffix in sorted(PHOTO_SUFFIXES))
PHOTO_NAME = re.compile(rf"(?:{_SUFFIX})(?:$|\?)", re.IGNORECASE)
_LINE = re.compile(rf"(.+(?:{_SUFFIX}))(?: +([^,;\t]*))?|(.+) (\d+)", re.IGNORECASE)
_NAMES_CLASSES = re.compile("class|label|synset|names|categor", re.IGNORECASE)


def read_export(file: Path) -> tuple[list[str], Cells]:
    """The headings and rows of a JSON or XML file; none where it holds something else."""
    try:
        if file.suffix.lower() == ".xml":
            records = list(_cvat(ElementTree.parse(file).getroot()))
        elif file.suffix.lower() == ".jsonl":
            records = [json.loads(line) for line in read_text(file).splitlines() if line.strip()]
        else:
            records = list(_json_records(json.loads(read_text(file))))
        header = list(dict.fromkeys(key for record in records for key in record.keys()))  # noqa: SIM118
    except (ValueError, ElementTree.ParseError, RecursionError) as error:
        raise LeaflabError(f"{file.name} is cut off or damaged ({error})") from None
    except KeyError, TypeError, AttributeError:
        return [], []
    return header, [[cell_text(record.get(key)) for key in header] for record in records]


def read_list(file: Path) -> Cells:
    """Lines of a path, a space and a label, as Paddle, Caffe and CVAT write; none for others."""
    lines = [line.strip() for line in read_text(file).splitlines()]
    found = [_LINE.fullmatch(line) for line in lines]
    if not all(match for line, match in zip(lines, found, strict=True) if line):
        return []
    return [[m[1] or m[3], m[2] or m[4] or ""] if m else [] for m in found]


def cell_text(value: Any) -> str:
    """Several choices, as a list or as Label Studio's {"choices": [...]}, become one label."""
    if isinstance(value, str) and value.startswith(('{"choices"', '["')):
        try:
            value = json.loads(value)
        except ValueError:
            return str(value)
    if isinstance(value, dict):
        value = value.get("choices")
    if isinstance(value, list):
        return AND.join(sorted(set(map(cell_text, value)) - {""}))
    return "" if value is None else str(value)


def _json_records(content: Any) -> Iterable[Record]:
    if isinstance(content, list):
        is_task = [isinstance(entry.get("data"), dict) for entry in content]
        return _label_studio(content) if any(is_task) else content
    if {"images", "annotations", "categories"} <= content.keys():
        return _coco(content)
    return [{"file": name, "label": content[name]} for name in content if PHOTO_NAME.search(name)]


def _label_studio(tasks: list[Record]) -> Iterator[Record]:
    """A row for each annotation. Skipped ones and a model's predictions are no labels."""
    records, controls = [], set()
    for task in tasks:
        data = task["data"]
        named = [data[key] for key in data if folded(key) in FILE_HEADINGS]
        file = next(iter(named or [v for v in data.values() if PHOTO_NAME.search(str(v))]), "")
        done = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
        for annotation in done or [{"result": []}]:
            answers = defaultdict(list)
            for result in annotation["result"]:
                if (value := result.get("value", {}).get(result.get("type"))) is not None:
                    answers[result["from_name"]].append(value)
            controls |= {name for name in answers if folded(name) not in ("severity", "grade")}
            records.append({"file": file, **answers})
    only = controls.pop() if len(controls) == 1 else None
    for record in records:
        yield record | {"disease": record.get(only or "")} if only else record


def _coco(content: Record) -> Iterator[Record]:
    names = {category["id"]: category["name"] for category in content["categories"]}
    labels = defaultdict(list)
    for annotation in content["annotations"]:
        labels[annotation["image_id"]].append(names[annotation["category_id"]])
    for image in content["images"]:
        yield {"file": image["file_name"], "label": labels[image["id"]]}


def _cvat(root: ElementTree.Element) -> Iterator[Record]:
    """CVAT for images: a photo's tags, or else the labels of its shapes."""
    for image in root.iterfind("image"):
        marks = image.findall("tag") or list(image)
        attributes = {a.get("name", ""): a.text for m in marks for a in m.iterfind("attribute")}
        yield attributes | {"file": image.get("name"), "label": [m.get("label") for m in marks]}


def names_of_numbers(
    numbers: Collection[int], candidates: Iterable[Path], chosen: Path | None
) -> tuple[dict[int, str], Path | None]:
    """The names of numbered classes, and the file that gives them, if one names them all."""
    if chosen:
        names = _names_in(chosen, as_a_list=True)
        if lacking := sorted(set(numbers) - names.keys()):
            raise LeaflabError(f"labels.names: {chosen} gives no name for {some(lacking)}")
        return names, chosen
    fitting = {}
    for file in candidates:
        if file.suffix.lower() in NAME_SUFFIXES and file.is_file() and file.stat().st_size < 1e6:
            names = _names_in(file, as_a_list=bool(_NAMES_CLASSES.search(file.name)))
            if set(numbers) <= names.keys() and not any(map(PHOTO_NAME.search, names.values())):
                fitting[file] = {number: names[number] for number in sorted(numbers)}
    if len({tuple(names.values()) for names in fitting.values()}) > 1:
        raise LeaflabError(f"set labels.names to the file that names the classes: {some(fitting)}")
    return next(((names, file) for file, names in fitting.items()), ({}, None))


def _names_in(file: Path, as_a_list: bool) -> dict[int, str]:
    """Number and name in either order, or with `as_a_list` names alone, counted from 0."""
    try:
        text = read_text(file)
        content = json.loads(text) if file.suffix.lower() == ".json" else None
    except LeaflabError, ValueError, RecursionError:
        return {}
    if isinstance(content, dict):
        pairs = [(str(key), str(name)) for key, name in content.get("id2label", content).items()]
        if all(name.isdecimal() for _, name in pairs):
            pairs = [(number, name) for name, number in pairs]
        return {int(n): tidy(name) for n, name in pairs if n.isdecimal() and name[:1] not in "[{"}
    lines = content if isinstance(content, list) else text.strip().splitlines()
    if not as_a_list or not all(isinstance(line, str) for line in lines):
        return {}
    numbered = [re.fullmatch(r"(\d+)[\s,:;]+(\S.*)", line.strip()) for line in lines]
    if all(numbered):
        return {int(match[1]): tidy(match[2]) for match in numbered if match}
    return dict(enumerate(map(tidy, lines)))

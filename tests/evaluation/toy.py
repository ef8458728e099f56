"""A project as the export stage leaves it, whose model answers with a photo's strongest colour."""

import io
import json
import uuid
from collections import Counter
from dataclasses import replace

import numpy as np
import onnx
from PIL import Image

from leaflab.audit.stage import AuditSummary
from leaflab.composites.stage import CompositeSummary
from leaflab.core.files import digest_of, write_bytes, write_text
from leaflab.core.records import Credit, Dataset, Labels, PlacedPhoto, Severity, write_table
from leaflab.core.workspace import Workspace
from leaflab.export.stage import Agreement, ExportSummary, Int8Trial
from leaflab.inference.model_info import Kind, ModelInfo
from leaflab.split.stage import SplitSummary
from leaflab.training.stage import TrainingSummary
from pipeline import evaluate

CLASSES = ("番茄晚疫病", "</script><img src=x onerror=alert(1)>", "=1+1")
GRADES = ("none", "mild", "severe")
SITES = ("north", "=<i>south")
RED, GREEN, BLUE = (200, 0, 0), (0, 200, 0), (0, 0, 200)
DULL_RED, GLARING_RED = (51, 50, 50), (255, 230, 230)  # answered as unsure, and as unknown
PERFECT = np.eye(3)
BLIND_TO_BLUE = np.diag([1, 1, -1])

# Part, label, colour, how many.
PHOTOS = [
    *(
        (part, i, colour, 4)
        for part in ("train", "val")
        for i, colour in enumerate((RED, GREEN, BLUE))
    ),
    ("train", 1, RED, 1),
    ("test", 0, RED, 5),
    ("test", 1, GREEN, 2),
    ("test", 2, DULL_RED, 1),
    ("test", 0, GLARING_RED, 1),
    ("test", 2, GREEN, 1),
    ("field", 0, RED, 1),
    ("field", 0, BLUE, 3),
]

GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
toy (uint8[N, 32, 32, 3] pixels)
 => (float[N, 3] disease, float[N, 3] severity, float[N] strangeness, float[N, 3, 32, 32] heat_maps)
{
    values = Cast<to = 1>(pixels)
    heat_maps = Transpose<perm = [0, 3, 1, 2]>(values)
    colour = ReduceMean<axes = [1, 2], keepdims = 0>(values)
    disease = MatMul(colour, weights)
    severity = Identity(disease)
    strangeness = ReduceMin<axes = [1], keepdims = 0>(colour)
}
"""


def png(colour, mark=0):
    image = Image.new("RGB", (32, 32), colour)
    image.putpixel((0, 0), (mark, mark, mark))
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def make_project(root, weights=PERFECT, photos=PHOTOS, folder="", learned_parts=("train",)):
    """Evaluated and ready to register. Each call stands for a new training."""
    workspace = Workspace(root, root / folder / "data", root / folder / "results")
    placed = _write_data(workspace, photos)
    _write_model(workspace.results, weights, [p.digest for p in placed if p.split in learned_parts])
    evaluate.run({}, workspace)
    return workspace


def _write_data(workspace, photos):
    placed = []
    for index, (part, label, colour) in enumerate(p[:3] for p in photos for _ in range(p[3])):
        content, name = png(colour, index), f"{index}.png"
        write_bytes(workspace.root / "photos" / name, content)
        placed.append(
            PlacedPhoto(
                **dict.fromkeys(("path", "group", "copy_group"), name),
                **dict.fromkeys(("width", "height"), 32),
                source="own",
                digest=digest_of(content),
                disease=CLASSES[label],
                severity=None if part == "field" else label,
                field=part == "field",
                site=SITES[index % 2],
                split=part,
            )
        )
    data, parts = workspace.data, Counter(photo.split for photo in placed)
    for name in ("listing", "photos", "split"):
        write_table(data / f"{name}.jsonl", placed)
    write_text(data / "locations.json", json.dumps({"own": str(workspace.root / "photos")}))
    severity = Severity(grades=GRADES, unit="grade")
    Labels(classes=CLASSES, severity=severity).save(data / "labels.json")
    credit = Credit(name="Colours", licence="CC0", authors="Nobody")
    Dataset(name="番茄 toy", synthetic=True, credits=[credit]).save(data / "dataset.json")
    SplitSummary(
        method="by photo",
        photos=parts,
        groups=parts,
        dropped=(),
        with_sibling_in_training={"val": 3},
    ).save(data / "split-summary.json")
    AuditSummary(warnings=["Two copies have <two> labels."]).save(data / "audit-summary.json")
    write_text(data / "split-table.csv", "path,disease,group,split\n")
    CompositeSummary(off_because="It is off.").save(data / "composite-summary.json")
    return placed


def _write_model(results, weights, learned_from):
    kinds = [Kind("lab", {"disease": 10, "severity": 10}, 0.6, 200, shortlist_above=0.3)]
    info = ModelInfo("toy", "toy", True, CLASSES, [], GRADES, 0, 32, 32, 32, kinds)
    info = replace(info, learned_from=tuple(learned_from))
    model = onnx.parser.parse_model(GRAPH)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(weights), "weights"))
    onnx.helper.set_model_props(model, info.to_metadata())
    write_bytes(results / "model.onnx", model.SerializeToString())
    training_id = uuid.uuid4().hex
    for name in (
        "weights.safetensors",
        "audit.html",
        "composites.jpg",
        "int8/verdict.txt",
    ):
        write_text(results / name, training_id)
    TrainingSummary(
        training_id=training_id,
        settings={"recipe": {"epochs": 2, "image_size": 40}},
        history=[{"epoch": i, "train_loss": 1 / i, "val_accuracy": 0.4 * i} for i in (1, 2)],
        kept_epoch=2,
        train_seconds=1.5,
        photos_per_second=10,
        device="cpu",
        pretrained=False,
        learned_from=learned_from,
    ).save(results / "training.json")
    ExportSummary(
        **dict.fromkeys(("parameters", "macs", "bytes", "latency_ms"), 9),
        agreement=Agreement(photos=12, largest_difference=0),
        int8=Int8Trial(kept=False, reason="It was no smaller."),
    ).save(results / "export.json")

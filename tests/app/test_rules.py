"""What exists in Python and in the page's JavaScript, held to one table."""

import base64
import io
import json
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from leaflab.app.assembly import LESION_RULE
from leaflab.core.lesions import LESION
from leaflab.core.pixels import load_photo, to_network_input
from leaflab.inference.model_info import Kind
from leaflab.inference.prediction import ALL_REASONS, decide
from leaflab.inference.predictor import Predictor
from tests.app.spots import GREEN, INFO, encoded, whole_leaf, write_model

FIELDS = ("status", "disease", "confidence", "severity", "severity_confidence", "reason", "kind")
FIELDS += ("lesion_share", "lesions")
DECIDE = """async table => {
    const { decide } = await import("./rules.js");
    const tensor = ([name, { dims, data }]) => [name, { dims, data: Float32Array.from(data) }];
    return JSON.parse(table).map(([outputs, model]) =>
        decide(Object.fromEntries(Object.entries(outputs).map(tensor)), model));
}"""
PREPARE = """async ([content, shortSide, height, width]) => {
    const { decode, loadPhoto, toNetworkInput } = await import("./pixels.js");
    const file = await (await fetch(`data:;base64,${content}`)).blob();
    const photo = await loadPhoto(file, await decode(file), shortSide);
    return toNetworkInput(photo, height, width).join();
}"""

LOOK = """async given => {
    const { lookAt } = await import("./looks.js");
    const { toNetworkInput } = await import("./pixels.js");
    const [photo, model, outputs] = JSON.parse(given), inputs = [];
    photo.data = Uint8Array.from(photo.data);
    const run = image => outputs[inputs.push([...toNetworkInput(image, 32, 64)]) - 1];
    const { answer, layers } = await lookAt(photo, model, run);
    return [inputs, answer, [...layers.mask.levels]];
}"""


def random_lesion_logits(rng):
    """A speckled oval, which may be tiny, or too large for the frame."""
    y, x = np.mgrid[-1:1:14j, -1:1:18j] + rng.normal(0, 0.2, (2, 1, 1))
    leaf = rng.choice([0.03, 0.6, 0.8, 1.2]) - np.hypot(x, y)
    return np.stack([0 * leaf, leaf, leaf + rng.normal(-rng.uniform(0, 3), 1, leaf.shape) / 99])


def random_case(rng):
    def perhaps(value):
        return value if rng.random() < 0.7 else None

    def kind(name):
        temperatures = {task: rng.uniform(0.5, 2) for task in ("disease", "severity")}
        return Kind(name, temperatures, rng.uniform(0.4, 0.9), 1, perhaps(0.3), perhaps(0.1))

    info = replace(
        INFO,
        kinds=[kind("lab"), kind("field")],
        grades=perhaps(INFO.grades) or [],
        severity_limits=perhaps(INFO.severity_limits) or [],
        lowest_diseased_grade=int(rng.integers(2)),
        lesions=bool(rng.integers(2)),
    )
    sizes = {"disease": 3, "severity": 4} | ({"kind": 2, "reasons": 5} if perhaps(True) else {})
    outputs = {name: rng.normal(0, 2, size).round(1) for name, size in sizes.items()}  # with ties
    outputs["strangeness"] = np.array(np.nan if rng.random() < 0.03 else rng.normal())
    if info.lesions:
        outputs["lesions"] = random_lesion_logits(rng)
    return {name: values.astype(np.float32) for name, values in outputs.items()}, info


def as_tensors(outputs):
    return {k: {"dims": [1, *v.shape], "data": v.ravel().tolist()} for k, v in outputs.items()}


def test_the_page_decides_as_python_does(page, address):
    rng = np.random.default_rng(0)
    cases = [random_case(rng) for _ in range(300)]
    page.goto(address)
    rule = {"lesion_rule": LESION_RULE}
    table = json.dumps([[as_tensors(out), info.to_json() | rule] for out, info in cases])
    answers = page.evaluate(DECIDE, table.replace("NaN", '"NaN"'))
    for answer, (outputs, info) in zip(answers, cases, strict=True):
        expected = decide(outputs, info)
        fields = {name: getattr(expected, name) for name in FIELDS}
        assert {name: answer.get(name) for name in FIELDS} == pytest.approx(fields, abs=1e-5)
        assert tuple(answer["shortlist"]) == expected.shortlist
    assert {answer["status"] for answer in answers} == {"ok", "unsure", "unknown"}
    assert {answer["reason"] for answer in answers} >= {None, "cut_off", *ALL_REASONS}
    assert max(answer.get("lesions") or 0 for answer in answers) > 3


@pytest.mark.parametrize("turns", [0, 1])
def test_the_page_takes_the_closer_look_that_python_takes(page, address, tmp_path, turns):
    predictor = Predictor(write_model(tmp_path / "model.onnx", lesions=True, photo_size=96))
    sheet = Image.new("RGB", (1500, 750), "white")
    sheet.paste(whole_leaf(3), (90, 300))
    sheet.paste(GREEN, (1300, 60, 1350, 110))  # a crumb
    photo = np.rot90(load_photo(io.BytesIO(encoded(sheet)), 96), turns)
    run, calls = predictor.session.run, []
    predictor.session.run = lambda pixels: calls.append((pixels, run(pixels))) or calls[-1][1]
    expected = predictor.predict(photo, lesion_map=True)

    page.goto(address)
    image = {"height": len(photo), "width": photo.shape[1]}
    image["data"] = np.pad(photo, ((0, 0), (0, 0), (0, 1))).ravel().tolist()
    model = predictor.info.to_json() | {"lesion_rule": LESION_RULE}
    outputs = [as_tensors(found) for _, found in calls]
    inputs, answer, mask = page.evaluate(LOOK, json.dumps([image, model, outputs]))
    assert len(calls) == 2
    assert np.abs(np.subtract(inputs, [pixels.ravel() for pixels, _ in calls])).max() <= 1
    assert answer["lesion_share"] == pytest.approx(expected.lesion_share)
    marked = np.reshape(mask, photo.shape[:2]) > 0, expected.lesion_map == LESION
    assert np.logical_and(*marked).sum() > 0.7 * np.logical_or(*marked).sum()


def test_the_page_prepares_photos_as_python_does(page, address):
    rng = np.random.default_rng(0)
    page.goto(address)
    # Size, format, EXIF orientation, and the mean difference allowed, out of 255.
    for size, kind, orientation, allowed in [
        ((40, 30), "PNG", 1, 0),
        ((47, 48), "JPEG", 1, 0),
        *(((30, 44), "JPEG", orientation, 0) for orientation in range(2, 9)),
        ((90, 61), "PNG", 1, 0.05),
        ((703, 501), "PNG", 1, 0.3),
        ((900, 40), "PNG", 1, 0.05),
        ((216, 120), "JPEG", 1, 1),
        ((1200, 800), "JPEG", 6, 1),
        ((2803, 1501), "JPEG", 1, 1),
    ]:
        blotches = Image.fromarray(rng.integers(40, 200, (30, 30, 3), np.uint8)).resize(size)
        image = Image.fromarray(blotches + rng.integers(0, 20, (*size[::-1], 1), np.uint8))
        if kind == "PNG":
            image.putalpha(255)
            image.paste((9, 9, 9, 0), (0, 0, 10, 10))
        exif = Image.Exif()
        exif[0x0112] = orientation
        # Colour at full resolution: a browser smooths coarser colour before it can be shrunk.
        content = encoded(image, kind, exif=exif, subsampling=0 if allowed else 2)
        for shape in [(32, 64), (40, 40)]:
            expected = to_network_input(load_photo(io.BytesIO(content), 48), *shape)
            got = page.evaluate(PREPARE, [base64.b64encode(content).decode(), 48, *shape])
            difference = np.abs(np.array(got.split(","), int) - expected.ravel()).mean()
            assert difference <= allowed, (size, kind, orientation, shape)


def test_every_text_is_in_both_languages_and_every_reason_has_its_words(page, address):
    page.goto(address)
    texts = page.evaluate("import('./text.js').then(module => module.TEXT)")
    for english, chinese in texts.values():
        assert re.search("[\u4e00-\u9fff]", chinese) or not re.search("[a-z]", english)
        assert set(re.findall(r"\{\d\}", english)) == set(re.findall(r"\{\d\}", chinese))
    assert texts.keys() >= {f"{reason}{end}" for reason in ALL_REASONS for end in ("", "_try")}

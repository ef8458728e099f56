from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from PIL import Image

from leaflab.core.errors import LeaflabError
from leaflab.core.files import digest_of
from leaflab.core.pixels import to_network_input
from leaflab.core.records import PhotoFile
from leaflab.core.settings import read_params
from leaflab.export import exporter as exporter_module
from leaflab.export.graph import tempered
from leaflab.export.stage import ExportSummary, judge_int8
from leaflab.export.survey import even_sample
from leaflab.inference import predictor as predictor_module
from leaflab.inference.predictor import Predictor
from leaflab.models.leafnet import LeafNet
from leaflab.models.registry import build_model

NETWORKS = [
    "mobilenetv3_large",
    "sa_shufflenetv2",
    "pyconv_do_resnet50",
    "sg_ica_mobilenetv3",
    "se_multiresnet50",
    "lse_resnet50",
]


def part(exporter, name):
    return [photo for photo in exporter.photos if photo.split == name]


def awake(model, pixels):
    """Untrained, some blocks do nothing and batch norm knows no scale, which would hide faults."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
        for module in model.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.momentum = 1
        model.train()(pixels)
    return model.eval()


@pytest.mark.parametrize("name", NETWORKS)
def test_onnx_and_pytorch_agree_on_every_test_photo(name, exporter, tmp_path):
    entry = read_params(Path(__file__).parents[2] / "params.yaml")["models"][name]
    tests = part(exporter, "test")
    pixels = torch.tensor(
        np.stack([to_network_input(exporter.store.pixels(p), 64, 64) for p in tests])
    )
    torch.manual_seed(0)
    model = awake(
        build_model(entry["network"], entry.get("options", {}), exporter.card.tasks), pixels
    )
    few = even_sample(part(exporter, "train"), 9) + even_sample(part(exporter, "val"), 3)
    card = exporter.card.model_copy(update={"height": 64, "width": 64})
    replace(exporter, model=model, card=card, photos=few).export(tmp_path, try_int8=False)

    with torch.no_grad():
        expected = model(pixels)["disease"].numpy()
    answers = Predictor(tmp_path / "model.onnx").predict_many(map(exporter.store.file, tests))
    assert [a.disease for a in answers] == [card.labels.classes[i] for i in expected.argmax(1)]
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    batched, strangeness = session.run(["disease", "strangeness"], {"pixels": pixels[:5].numpy()})
    expected = tempered({"disease": torch.tensor(expected[:5])}, torch.tensor(strangeness))
    np.testing.assert_allclose(batched, expected["disease"], atol=2e-3)


def test_a_per_pixel_task_reaches_the_file_and_its_int8_copy(exporter, tmp_path, leaves):
    labels = exporter.card.labels.model_copy(update={"lesions": True})
    card = exporter.card.model_copy(update={"labels": labels})
    torch.manual_seed(0)
    model = LeafNet(exporter.model.backbone, card.tasks).eval()
    model.load_state_dict(exporter.model.state_dict(), strict=False)
    summary = replace(exporter, model=model, card=card).export(tmp_path, try_int8=True)
    answer = Predictor(tmp_path / "model.onnx").predict(leaves["锈病"], lesion_map=True)
    assert (answer.disease, answer.lesion_map.shape) == ("锈病", (card.height, card.width))
    assert summary.int8.bytes < summary.bytes


def test_a_strange_photo_keeps_its_best_guess_with_less_confidence():
    logits = tempered({"disease": torch.tensor([[0.0, 5, 1]] * 3)}, torch.tensor([-2.0, 1, 1e6]))
    confidence, guess = logits["disease"].softmax(1).max(1)
    assert guess.tolist() == [1, 1, 1]
    assert confidence[0] > 0.97 > 0.9 > confidence[1] > confidence[2]


def test_batch_norm_is_folded_and_the_file_is_valid(model_file):
    model = onnx.load(model_file)
    onnx.checker.check_model(model, full_check=True)
    assert "BatchNormalization" not in {node.op_type for node in model.graph.node}


def test_other_preprocessing_fails_the_export_and_leaves_no_model(exporter, tmp_path, monkeypatch):
    monkeypatch.setattr(
        predictor_module, "to_network_input", lambda *given: to_network_input(*given)[..., ::-1]
    )
    with pytest.raises(LeaflabError, match="disagrees with PyTorch"):
        exporter.export(tmp_path, try_int8=False)
    assert not list(tmp_path.iterdir())


def test_test_photos_choose_nothing(exporter, model_file, tmp_path):
    without = [photo for photo in exporter.photos if photo.split != "test"]
    replace(exporter, photos=without[::-1]).export(tmp_path, try_int8=False)
    assert (tmp_path / "model.onnx").read_bytes() == model_file.read_bytes()


def test_one_validation_photo_a_class_gives_a_usable_model(exporter, tmp_path, blank):
    photos = [*part(exporter, "train"), *even_sample(part(exporter, "val"), 3)]
    replace(exporter, photos=photos).export(tmp_path, try_int8=True)
    predictor = Predictor(tmp_path / "model.onnx")
    answers = list(predictor.predict_many(map(exporter.store.file, part(exporter, "test"))))
    assert np.mean([answer.status == "ok" for answer in answers]) >= 0.7
    assert predictor.predict(blank).status == "unknown"


def test_the_file_says_what_it_knows(predictor, model_file):
    info, small = predictor.info, Predictor(model_file.parent / "int8" / "model.onnx").info
    assert (info.crop, [kind.name for kind in info.kinds]) == ("bean", ["lab"])
    assert (info.learned_from, info.weights) == (("a", "b"), small.weights)
    assert "learned_from" not in info.to_json()


def test_the_int8_copy_is_smaller_and_answers_alike(model_file, leaves):
    small = model_file.parent / "int8" / "model.onnx"
    assert ExportSummary.load(model_file.with_name("export.json")).int8.kept
    assert small.stat().st_size < 0.6 * model_file.stat().st_size
    assert [a.disease for a in Predictor(small).predict_many(leaves.values())] == list(leaves)


def test_a_harmful_int8_copy_is_dropped_with_the_reason(exporter, tmp_path, monkeypatch):
    quantise = exporter_module.with_int8_weights

    def ruin(graph):
        small = quantise(graph)
        for tensor in small.graph.initializer:
            if tensor.data_type == onnx.TensorProto.INT8:
                tensor.raw_data = bytes(len(tensor.raw_data))
        return small

    exporter.export(tmp_path, try_int8=True)
    monkeypatch.setattr(exporter_module, "with_int8_weights", ruin)
    summary = exporter.export(tmp_path, try_int8=True)
    assert [file.name for file in (tmp_path / "int8").iterdir()] == ["verdict.txt"]
    assert "66.67 points" in summary.int8.reason


@pytest.mark.parametrize(
    ("size", "severity_loss", "kept"), [(30, 0.5, True), (30, 0.51, False), (100, 0, False)]
)
def test_int8_must_be_smaller_and_close_on_every_task(size, severity_loss, kept):
    assert judge_int8(size, 100, {"disease": -1, "severity": severity_loss}).kept == kept


def test_the_file_holds_what_other_crops_taught_and_a_damaged_one_is_passed_over(
    exporter, predictor, tmp_path, capsys
):
    def paler(photo):
        return np.clip(exporter.store.pixels(photo) + np.array([12, 0, 0]), 0, 255).astype(np.uint8)

    (tmp_path / "damaged.png").write_bytes(b"no photo")
    for photo in part(exporter, "val"):
        Image.fromarray(paler(photo)).save(tmp_path / photo.path)
    others = [
        PhotoFile(source="others", path=file.name, digest=digest_of(file.read_bytes()))
        for file in sorted(tmp_path.iterdir())
    ]
    store = replace(exporter.store, locations={**exporter.store.locations, "others": tmp_path})
    replace(exporter, store=store, other_crops=others).export(tmp_path, try_int8=False)
    assert "damaged.png, of another crop, is passed over" in capsys.readouterr().out

    def gap(model):
        tests = part(exporter, "test")
        own, other = (model.predict_many(map(view, tests)) for view in (store.pixels, paler))
        return np.mean([b.strangeness - a.strangeness for a, b in zip(own, other, strict=True)])

    assert gap(Predictor(tmp_path / "model.onnx")) > gap(predictor) + 0.3

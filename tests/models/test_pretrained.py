import functools
import hashlib
import http.server
import threading

import huggingface_hub.constants
import pytest
import safetensors.torch
import timm
import torch
import torchvision

from leaflab.core.errors import LeaflabError
from leaflab.models.pretrained import HubWeights, UrlWeights, find_weights, gather_weights
from leaflab.models.registry import build_model

TASKS = {"disease": 3}
SMALL = {"name": "test_resnet.r160_in1k"}
PIXELS = torch.randint(256, (8, 64, 64, 3), generator=torch.Generator().manual_seed(0)).byte()


@pytest.fixture(autouse=True)
def publisher(tmp_path, monkeypatch):
    """A loopback server in place of the hub, and empty caches."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        server.asked, server.url = asked, f"http://127.0.0.1:{server.server_port}"
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
        yield server
        server.shutdown()


def publish(mirror, name):
    """Stand-in weights under a real name, with norms that pass on what they get."""
    torch.manual_seed(0)
    net = timm.create_model(name)
    for norm in (layer for layer in net.modules() if isinstance(layer, torch.nn.BatchNorm2d)):
        norm.weight.data.uniform_(0.05, 0.5)
        norm.bias.data.normal_(std=0.1)
    file = mirror / "weights" / f"{name}.safetensors"
    file.parent.mkdir(parents=True, exist_ok=True)
    safetensors.torch.save_file(net.state_dict(), file)
    return file


@pytest.fixture(scope="module")
def resnet(tmp_path_factory):
    mirror = tmp_path_factory.mktemp("mirror")
    publish(mirror, "resnet50.a1_in1k")
    return functools.cache(lambda **options: build_model("resnet50", options, TASKS, True, mirror))


@pytest.mark.parametrize("options", [{"attention": "se"}, {"attention": "cbam"}, {"do_conv": True}])
def test_an_added_block_starts_out_doing_nothing(resnet, options):
    base, model = resnet().eval(), resnet(**options).eval()
    assert model.backbone.pretrained
    assert torch.allclose(model.embed(PIXELS[:2]), base.embed(PIXELS[:2]), atol=1e-5)


def test_a_pyramid_computes_its_3x3_wherever_it_is_connected(resnet):
    dense, pyramid = (resnet(pyconv=on).backbone.net.layer2[0] for on in (False, True))
    inputs = torch.cdist(pyramid.conv1.weight.flatten(1), dense.conv1.weight.flatten(1)).argmin(1)
    outputs = (pyramid.bn2.weight[:, None] - dense.bn2.weight).abs().argmin(1)
    assert sorted(inputs.tolist()) == sorted(outputs.tolist()) == list(range(128))
    assert torch.equal(pyramid.bn1.bias, dense.bn1.bias[inputs])
    assert torch.equal(pyramid.conv3.weight, dense.conv3.weight[:, outputs])
    groups = [
        torch.ones(32, 128),
        *(torch.block_diag(*[torch.ones(8, 128 // g)] * g) for g in (4, 8)),
    ]
    connected = torch.cat(groups)[:, :, None, None]
    kept, x = dense.conv2.weight[outputs][:, inputs] * connected, torch.randn(1, 128, 6, 6)
    assert torch.allclose(pyramid.conv2(x), torch.conv2d(x, kept, stride=2, padding=1), atol=1e-5)
    # The level that sees every input gets the channels that matter most.
    assert pyramid.bn2.weight[:32].mean() > 1.3 * pyramid.bn2.weight[64:].mean()


def test_mobilenet_keeps_its_weights_unless_the_sandglass_changes_their_shapes(tmp_path):
    stored = safetensors.torch.load_file(publish(tmp_path, "mobilenetv3_small_100.lamb_in1k"))
    backbone = build_model("mobilenetv3_small", {"ica": True}, TASKS, True, tmp_path).backbone
    assert backbone.pretrained
    assert torch.equal(backbone.net.conv_head.weight, stored["conv_head.weight"])
    assert torch.allclose(
        backbone.net.blocks[-1](torch.ones(2, 576, 2, 2)), torch.ones(1), atol=0.1
    )
    assert not build_model(
        "mobilenetv3_small", {"sandglass": True}, TASKS, True
    ).backbone.pretrained


def test_torchvisions_weights_load_from_a_mirror(tmp_path):
    stored = torchvision.models.shufflenet_v2_x0_5().state_dict()
    (tmp_path / "weights").mkdir()
    torch.save(stored, tmp_path / "weights" / "shufflenetv2_x0.5-f707e7126e.pth")
    model = build_model("torchvision", {"name": "shufflenet_v2_x0_5"}, TASKS, True, tmp_path)
    assert torch.equal(next(model.parameters()), stored["conv1.0.weight"])


def test_cached_weights_load_and_gather_with_no_request(tmp_path, publisher):
    repository = tmp_path / "hub" / f"models--timm--{SMALL['name']}"
    (repository / "refs").mkdir(parents=True)
    (repository / "refs" / "main").write_text("0" * 40)
    cached = repository / "snapshots" / ("0" * 40) / "model.safetensors"
    cached.parent.mkdir(parents=True)
    publish(tmp_path, SMALL["name"]).rename(cached)

    mirror = tmp_path / "mirror"
    first = build_model("timm", SMALL, TASKS, True, mirror)
    assert gather_weights("timm", SMALL, mirror).read_bytes() == cached.read_bytes()
    assert gather_weights("shufflenetv2", {}, mirror) is None
    cached.unlink()
    second = build_model("timm", SMALL, TASKS, True, mirror)
    assert torch.equal(first.embed(PIXELS), second.embed(PIXELS))
    assert publisher.asked == []


def test_weights_out_of_reach_are_an_error_after_one_request(tmp_path, publisher):
    with pytest.raises(LeaflabError, match="pretrained: false") as error:
        build_model("timm", SMALL, TASKS, True, tmp_path)
    assert str(tmp_path / "weights" / f"{SMALL['name']}.safetensors") in str(error.value)
    assert "\n" not in str(error.value) and len(publisher.asked) == 1


def test_no_network_is_an_error(publisher):
    publisher.shutdown()
    publisher.server_close()
    for weights in (
        HubWeights("timm/x", "model.safetensors"),
        UrlWeights(f"{publisher.url}/x.pth"),
    ):
        with pytest.raises(LeaflabError, match="can't get pretrained weights"):
            find_weights(weights, None)


@pytest.mark.parametrize("fault", ["empty", "cut off", "a layer missing", "another network"])
def test_bad_weights_are_an_error(tmp_path, fault):
    file = publish(tmp_path, SMALL["name"])
    fewer = dict(list(safetensors.torch.load(file.read_bytes()).items())[:-20])
    contents = {
        "empty": b"",
        "cut off": file.read_bytes()[:-9],
        "a layer missing": safetensors.torch.save(fewer),
        "another network": safetensors.torch.save({"other": torch.ones(1)}),
    }
    file.write_bytes(contents[fault])
    with pytest.raises(LeaflabError, match="damaged or holds another network's weights"):
        build_model("timm", SMALL, TASKS, True, tmp_path)


def test_a_download_is_checked_and_made_once(tmp_path, publisher):
    name = f"net-{hashlib.sha256(b'whole').hexdigest()[:8]}.pth"
    weights = UrlWeights(f"{publisher.url}/{name}")
    (tmp_path / name).write_bytes(b"who")
    with pytest.raises(LeaflabError, match="hash"):
        find_weights(weights, None)
    (tmp_path / name).write_bytes(b"whole")
    assert find_weights(weights, None).read_bytes() == b"whole"
    publisher.asked.clear()
    assert find_weights(weights, None).read_bytes() == b"whole" and publisher.asked == []

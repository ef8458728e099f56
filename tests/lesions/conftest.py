import numpy as np
import onnx
import pytest
from PIL import Image, ImageDraw

from leaflab.inference.model_info import Kind, ModelInfo

PAPER, BLADE, SPOT = (235, 235, 235), (60, 130, 40), (190, 90, 30)

# A pixel is the colour that it is nearest to; a leaf has rust if it has any lesion.
GRAPH = """
<ir_version: 9, opset_import: ["": 17]>
toy (uint8[N, 96, 192, 3] pixels)
 => (float[N, 2] disease, float[N, 4] severity, float[N] strangeness, float[N, 3, 96, 192] lesions)
{
    values = Cast<to = 1>(pixels)
    planes = Transpose<perm = [0, 3, 1, 2]>(values)
    lesions = Conv(planes, colours, offsets)
    margins = Conv(lesions, beside_others)
    least = ReduceMin<axes = [1]>(margins)
    peaks = ReduceMax<axes = [2, 3], keepdims = 0>(least)
    disease = MatMul(peaks, diseases)
    severity = MatMul(peaks, grades)
    strangeness = ReduceMin<axes = [1], keepdims = 0>(severity)
}
"""


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    def make(lesions=True):
        colours = np.array([PAPER, BLADE, SPOT]) / 100
        model = onnx.parser.parse_model(GRAPH)
        weights = {
            "colours": colours[..., None, None] / 50,
            "offsets": -(colours**2).sum(1),
            "beside_others": np.array([[-1, 0, 1], [0, -1, 1]])[..., None, None],
            "diseases": [[0, 1]],
            "grades": np.zeros((1, 4)),
        }
        for name, values in weights.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32(values), name))
        kinds = [Kind("lab", {"disease": 0.1, "severity": 1}, 0.6, 1)]
        names = ["healthy", "rust"], ["healthy"], ["0", "1", "2", "3"]
        info = ModelInfo(
            *("toy", "toy", False, *names, 1, 192, 96, 192, kinds),
            severity_limits=[0, 0.1, 0.25],
            lesions=lesions,
        )
        onnx.helper.set_model_props(model, info.to_metadata())
        file = tmp_path_factory.mktemp("model") / "model.onnx"
        file.write_bytes(model.SerializeToString())
        return file

    return make


@pytest.fixture(scope="session")
def draw_leaf():
    """An oval leaf on paper, with an oval lesion of exactly this share in its middle."""

    def draw(share):
        photo = Image.new("RGB", (384, 192), PAPER)
        for colour, scale in ((BLADE, 1), (SPOT, share**0.5))[: 2 if share else 1]:
            x, y = 170 * scale, 75 * scale
            ImageDraw.Draw(photo).ellipse((192 - x, 96 - y, 191 + x, 95 + y), colour)
        return photo

    return draw


@pytest.fixture(scope="session")
def draw_sheet(draw_leaf):
    """Leaves in rows of three, each turned further than the last."""

    def draw(shares):
        sheet = Image.new("RGB", (1200, 400 * -(-len(shares) // 3)), PAPER)
        for number, share in enumerate(shares):
            leaf = draw_leaf(share).rotate(40 * number, expand=True, fillcolor=PAPER)
            x, y = 200 + 400 * (number % 3), 200 + 400 * (number // 3)
            alpha = Image.fromarray((np.asarray(leaf) != PAPER).any(2))
            sheet.paste(leaf, (x - leaf.width // 2, y - leaf.height // 2), alpha)
        return sheet

    return draw

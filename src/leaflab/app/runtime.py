"""ONNX Runtime Web, which runs a model in a browser: one pinned download."""

import hashlib

from leaflab.core.errors import LeaflabError
from leaflab.sources.remote import Download, Locator, Source

VERSION = "1.31.1"
LIBRARY, LOADER, BINARY = (
    "ort.wasm.min.mjs",
    "ort-wasm-simd-threaded.mjs",
    "ort-wasm-simd-threaded.wasm",
)
_ADDRESS = f"https://cdn.jsdelivr.net/npm/onnxruntime-web@{VERSION}/dist"
_SHA256 = {
    LIBRARY: "c21d9c326d453a4a61398270c804d5979e118540597cb0c07f7b3d64e6098234",
    LOADER: "30ed0b5cd1182ede931fea448afb567d4dc705ec957af09f108a2be5f770dac3",
    BINARY: "4b884c203b0fa48d057be3332c65513ff85aa3c5bddd6946acc0fab7ecda001d",
}
SOURCE = Source(
    "onnxruntime-web",
    [Download(f"{_ADDRESS}/{name}", name, sha256) for name, sha256 in _SHA256.items()],
    holds=list(_SHA256),
    otherwise="`leaflab app` also takes the folder as --mirror.",
)


def read_runtime(locator: Locator) -> dict[str, bytes]:
    """A mirror's copy is checked too, as this code will run on other people's phones."""
    folder = locator.folder(SOURCE)
    files = {name: (folder / name).read_bytes() for name in _SHA256}
    wrong = [name for name in files if hashlib.sha256(files[name]).hexdigest() != _SHA256[name]]
    if wrong:
        raise LeaflabError(
            f"{folder}: {', '.join(wrong)} is damaged or not from onnxruntime-web {VERSION}; "
            "delete that folder and fetch it again"
        )
    return files

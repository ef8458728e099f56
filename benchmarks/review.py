"""The review's two queues on real photos, and how soon its page opens.

python benchmarks/review.py DATA CACHE [wrong] [picks] [opening]

CACHE keeps the features, which take four minutes at first. cleanlab is compared where it can be
imported; it is AGPL, so leaflab does not depend on it.
"""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from running import datasets, new_project, run_stage
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from leaflab.core.files import digest_of
from leaflab.core.records import PlacedPhoto, read_table
from leaflab.review import ranking
from leaflab.review.features import features_of
from leaflab.review.queues import Photo, rank
from leaflab.sources.corrections import Correction

SEEDS = (0, 1, 2)


def described(files, cache):
    """One photo for each digest, with its features."""
    files = {digest_of(file.read_bytes()): file for file in files}
    features = features_of(files, cache, None)
    labels = np.array([files[digest].parent.name for digest in features])
    return np.stack(list(features.values())), labels


def queue(name, rows, labels, decided=(), leaves=None):
    """As the page would show it, in indices."""
    leaves = range(len(rows)) if leaves is None else leaves
    photos = [
        Photo(str(i), "", Path(), label, "", str(leaves[i]), False)
        for i, label in enumerate(labels)
    ]
    corrections = {str(i): Correction("", label) for i, label in decided}
    cards = rank(photos, {str(i): row for i, row in enumerate(rows)}, corrections)[name]
    return [int(card.digest) for card in cards]


def cleanlab_order(rows, labels):
    from cleanlab.rank import get_label_quality_scores

    codes = np.unique(labels, return_inverse=True)[1]
    features, best = ranking.centred(rows), {}
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for strength in (1, 10, 100):
        model = LogisticRegression(C=strength, max_iter=200)
        chances = cross_val_predict(model, features, codes, cv=folds, method="predict_proba")
        for method in ("self_confidence", "normalized_margin"):
            scores = get_label_quality_scores(codes, chances, method=method)
            best[f"cleanlab, {method}, C={strength}"] = scores.argsort()
    return best


def tomato_training_photos(data):
    """With the leaves that a project's audit finds."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = datasets(data)["tomato"] | {"composite": {"backgrounds": 0}}
        project = new_project(Path(scratch, "project"), settings)
        for stage in ("fetch", "audit", "split"):
            run_stage(project, stage)
        placed = read_table(project / "data/split.jsonl", PlacedPhoto)
    return [photo for photo in placed if photo.split == "train" and not photo.field]


def wrong(data, cache):
    photos = {photo.digest: photo for photo in tomato_training_photos(data)}.values()
    rows, labels = described([data / "plantvillage" / photo.path for photo in photos], cache)
    leaves = np.array([photo.group for photo in photos])
    classes, codes = np.unique(labels, return_inverse=True)
    means = ranking.centred(np.stack([rows[labels == name].mean(0) for name in classes]))
    nearest = (means @ means.T - 2 * np.eye(len(classes))).argmax(1)
    found = {}
    for kind in ("at random", "to the most similar class", "whole leaves at random"):
        for seed in SEEDS:
            random, noisy = np.random.default_rng(seed), codes.copy()
            units = leaves if "leaves" in kind else np.arange(len(codes))
            for unit in random.permutation(np.unique(units)):
                members = units == unit
                if (members | (noisy != codes)).sum() <= round(0.05 * len(codes)):
                    other = (codes[members] + random.integers(1, len(classes))) % len(classes)
                    noisy[members] = other if "random" in kind else nearest[codes[members]]
            changed = np.flatnonzero(noisy != codes)
            orders = {"leaflab": queue("wrong", rows, classes[noisy], leaves=leaves)}
            if importlib.util.find_spec("cleanlab"):
                orders |= cleanlab_order(rows, classes[noisy])
            for name, order in orders.items():
                share = np.isin(changed, order[: round(0.075 * len(codes))]).mean()
                found.setdefault((kind, name), []).append(100 * share)
    for (kind, name), shares in found.items():
        print(f"{kind}, {name}: {np.mean(shares):.1f} % {np.round(shares).tolist()}")


def picks(data, cache):
    pool, labels = described(sorted((data / "plantdoc/train").glob("*/*")), cache)
    test, truth = described(sorted((data / "plantdoc/test").glob("*/*")), cache)
    both = ranking.centred(np.concatenate([pool, test]))

    def accuracy(chosen):
        model = RidgeClassifier(0.5, fit_intercept=False).fit(both[chosen], labels[chosen])
        return 100 * model.score(both[len(pool) :], truth)

    found = {}
    for seed in SEEDS:
        # The queue has no randomness to speak of, so each seed offers it another nine tenths.
        random = np.random.default_rng(seed)
        offered = random.permutation(len(pool))[: len(pool) * 9 // 10]
        hidden = [""] * len(offered)
        for count in (100, 200):
            draws = [accuracy(random.choice(offered, count, replace=False)) for _ in range(20)]
            found.setdefault(f"{count} at random (20 draws a seed)", []).append(np.mean(draws))
        order = queue("unlabelled", pool[offered], hidden)
        found.setdefault("100 picked at once", []).append(accuracy(offered[order[:100]]))
        chosen = order[:60]
        while len(chosen) < 100:
            decided = [(i, labels[offered[i]]) for i in chosen]
            chosen += queue("unlabelled", pool[offered], hidden, decided)[:20]
        found.setdefault("100 as the page shows them: 60, 20 and 20", []).append(
            accuracy(offered[chosen])
        )
    for name, scores in found.items():
        print(f"{name}: {np.mean(scores):.1f} % {np.round(scores, 1).tolist()}")


def opening(data, cache):
    from playwright.sync_api import sync_playwright

    tomato = sorted((data / "plantvillage/raw/color").glob("Tomato*/*"))
    files = [*sorted((data / "plantdoc").glob("t*/*/*")), *tomato]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for count, flags in ((500, []), (5000, []), (5000, ["--unlabelled"])):
            with tempfile.TemporaryDirectory() as scratch:
                for index, file in enumerate(files[:count]):
                    (folder := Path(scratch, "photos", file.parent.name)).mkdir(0o755, True, True)
                    (folder / f"{index}.jpg").symlink_to(file)
                for _ in range(2):  # the first start makes the features
                    line = open_once(browser, scratch, cache, flags)
                print(f"{count} photos {' '.join(flags)}: {line}")


def open_once(browser, folder, cache, flags):
    page, start = browser.new_page(), time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "leaflab", "review", "photos", "--no-browser", *flags],
        cwd=folder,
        env=os.environ | {"LEAFLAB_CACHE": str(cache)},
        stdout=subprocess.PIPE,
        text=True,
    )
    address = next(filter(None, (re.search(r"http://\S+", line) for line in process.stdout)))[0]
    ready = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_selector("figure")
    page.locator("figure img").nth(11).evaluate("image => image.decode()")
    shown = time.perf_counter()
    page.close()
    process.terminate()
    usage = os.wait4(process.pid, 0)[2]
    return (
        f"the command takes {ready - start:.2f} s and the page {shown - ready:.2f} s more; "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, {usage.ru_maxrss / 2**20:.2f} GB"
    )


if __name__ == "__main__":
    for measure in (wrong, picks, opening):
        if measure.__name__ in sys.argv[3:] or not sys.argv[3:]:
            measure(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())

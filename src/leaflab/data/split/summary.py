"""data/split-summary.json: what the split did, for the report."""

from leaflab.data.records import LeftOut, Record


class SplitSummary(Record):
    method: str  # in words, such as "by leaf, 7:2:1"
    photos: dict[str, int]  # for each part that has any
    groups: dict[str, int]
    dropped: tuple[LeftOut, ...]
    # For each held-out part, its photos with another photo of their group in training.
    with_sibling_in_training: dict[str, int]

    def lines(self) -> list[str]:
        counts = ", ".join(f"{part} {count}" for part, count in self.photos.items())
        lines = [f"split {self.method}: {counts}"]
        lines += [
            f"{count} of {self.photos[part]} {part} photos have a sibling in training, which "
            "flatters their figures"
            for part, count in self.with_sibling_in_training.items()
            if count
        ]
        lines += [f"dropped {photo.path}: {photo.reason}" for photo in self.dropped[:5]]
        if len(self.dropped) > 5:
            lines.append(f"and {len(self.dropped) - 5} more, listed in data/split-summary.json")
        return lines

"""Putting the size of a reference's graphs into its manifest."""

from pathlib import Path

import msgspec

from wattmark.submissions.manifest import Manifest


def with_counts(manifest: Manifest, *graphs: Path) -> Manifest:
    """The manifest with the parameters and MACs of these ONNX files, each of which runs once a frame."""
    import onnx

    from wattmark.models.counting import count_macs, count_parameters

    models = [onnx.load(graph) for graph in graphs]
    return msgspec.structs.replace(
        manifest, parameters=sum(map(count_parameters, models)), macs=sum(map(count_macs, models))
    )

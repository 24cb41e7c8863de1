"""A tracker and a navigator that need only numpy and Pillow, so that the offline demo has something to compare."""

from pathlib import Path

from wattmark.submissions.manifest import Manifest
from wattmark.submissions.reference import Options, Reference, copy_scripts


def _build_template(folder: Path, options: Options) -> Manifest:
    copy_scripts(folder, "template")
    return Manifest("template", "track", entry="scripts.template:Template", deterministic=True)


def _build_centroid(folder: Path, options: Options) -> Manifest:
    copy_scripts(folder, "centroid")
    return Manifest("centroid", "navigate", entry="scripts.centroid:Centroid")


REFERENCES = (
    Reference(
        name="template",
        task="track",
        summary="Follows the first frame's patch by normalised cross-correlation, at three sizes",
        source="Wattmark",
        licence="MIT",
        needs=(),
        build=_build_template,
    ),
    Reference(
        name="centroid",
        task="navigate",
        summary="Steers for the bright ground ahead and brakes for dark; suits the demo's scenes, not real roads",
        source="Wattmark",
        licence="MIT",
        needs=(),
        build=_build_centroid,
    ),
)

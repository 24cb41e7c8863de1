"""A profile as a table, sentences, charts, a page and a JSON document."""

import json
from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from wattmark.core.errors import counted
from wattmark.core.metrics import NO_FIGURE, Metric, format_number
from wattmark.core.profiles import LayerCost, Profile
from wattmark.files.writing import write_text
from wattmark.reports.charts import Chart, Dot, Line, axis
from wattmark.reports.panels.parts import Bar, Bars, Panel, Section
from wattmark.reports.tables import Cell, Figure, TextTable, to_csv

BAR_CHARACTERS = 12
MOST_BARS = 8
MOST_REASONS = 3

MACS = Metric.count("macs", "MACs", "Multiply-accumulates in convolutions and matrix products, for one frame.")
PARAMETERS = Metric.count("parameters", "Parameters", "Learned values, as the file holds them.")
TIME = Metric("seconds", "Time", "The median on the target, for one frame.", "ms", "lower", scale=1e3, decimals=3)
CYCLES = Metric("cycles", "Cycles", "For one frame, from the design's figures.", "estimated", "lower", decimals=0)
SHARE = Metric(
    "share",
    "Share",
    "The layer's share of the whole time. If there are no times, its share of the cycles or MACs.",
    "%",
    None,
    scale=100,
    decimals=1,
)
_COSTS = {"seconds": "time", "cycles": "estimated cycles", "macs": "MACs"}
_OF_PLANS = ("cycles", "tile", "tiles", "memory_bytes", "tile_bytes", "reason")


def profile_document(profile: Profile) -> dict[str, Any]:
    document: dict[str, Any] = asdict(profile) | {
        "macs": profile.macs,
        "parameters": profile.parameters,
        "seconds": profile.seconds,
        "cycles": profile.cycles,
        "costliest": [{"name": layer.name, "model": layer.model, "share": share} for layer, share in profile.costliest],
        "reasons": _reasons(profile),
    }
    if profile.accelerator:
        unused, in_layers = ("seconds", "outside_layers_s", "unprofiled_s", "runtime", "failure"), {"seconds"}
    else:
        unused, in_layers = ("cycles", "accelerator", "fits", "fps_ceiling", "reasons"), set(_OF_PLANS)
    layers = [{key: value for key, value in layer.items() if key not in in_layers} for layer in document.pop("layers")]
    return {key: value for key, value in document.items() if key not in unused} | {"layers": layers}


def layer_table(profile: Profile, bar: str = "") -> TextTable:
    """With a `bar` to draw in, it is for a terminal, which has no room for bytes and needs the notes."""
    shares = profile.shares(profile.cost)
    longest, rows = max(shares, default=0) or 1, []
    for layer, share in zip(profile.layers, shares, strict=True):
        row: dict[str, Cell] = {
            "Layer": _label(profile, layer),
            "Operators": _operators(layer),
            "Output": _sides(layer.output_shape),
            **({} if bar or profile.accelerator else {"Output (bytes)": layer.output_bytes}),
            MACS.heading(): Figure(MACS, layer.macs),
            PARAMETERS.heading(): Figure(PARAMETERS, layer.parameters),
        }
        if profile.accelerator:
            row |= {"Tile": _sides(layer.tile), "Tiles": layer.tiles or None}
            row |= {"Memory (bytes, estimated)": layer.memory_bytes or None}
            row[CYCLES.heading()] = Figure(CYCLES, layer.cycles or None)
        else:
            row[TIME.heading()] = Figure(TIME, None if layer.remark else layer.seconds)
        row[SHARE.heading()] = Figure(SHARE, share or None)
        if bar:
            row[""] = "does not fit" if layer.reason else bar * round(BAR_CHARACTERS * share / longest)
        else:
            row["Remark"] = f"does not fit: {layer.reason}" if layer.reason else layer.remark or ""
        rows.append(row)
    columns, cells = list(rows[0]) if rows else ["Layer"], [list(row.values()) for row in rows]
    return TextTable(_title(profile), columns, cells, _notes(profile)) if bar else TextTable("", columns, cells)


def findings(profile: Profile) -> list[str]:
    size = f"{counted(len(profile.layers), 'layer')}, {_macs(profile)} MACs, {profile.parameters:,} parameters"
    if profile.seconds is not None:
        size += f", {_ms(profile.seconds)} a frame ({_ms(profile.unprofiled_s or 0)} without the profiler)"
    return list(filter(None, [f"In all: {size}.", _costliest(profile), _verdict(profile)]))


def _costliest(profile: Profile) -> str:
    names = ", ".join(f"{_label(profile, layer)} ({share:.0%})" for layer, share in profile.costliest)
    return names and f"The largest shares of the {_COSTS[profile.cost]}: {names}."


def _verdict(profile: Profile) -> str:
    if profile.fits:
        ceiling = profile.fps_ceiling and f": {profile.cycles:,} cycles a frame, so at most {_fps(profile)} FPS"
        return f"Estimated to fit{ceiling or ''}."
    reasons = _reasons(profile)
    more = f" And {counted(len(reasons) - MOST_REASONS, 'more layer')}." if reasons[MOST_REASONS:] else ""
    return f"Estimated not to fit. {'. '.join(reasons[:MOST_REASONS])}.{more}" if reasons else ""


def write_profile(profile: Profile, folder: Path) -> None:
    """Fill an empty folder."""
    from wattmark.reports.pages import Page, Tile, write_page

    table, cost = layer_table(profile), _COSTS[profile.cost]
    tiles = [Tile("MACs", _macs(profile), "a frame"), Tile("Parameters", f"{profile.parameters:,}")]
    if profile.accelerator:
        verdict = [Tile("Fits", "yes" if profile.fits else "no", "estimated")]
        tiles = [*verdict, Tile("FPS ceiling", _fps(profile), "estimated"), *tiles]
    elif profile.seconds is not None:
        without = f"measured; {_ms(profile.unprofiled_s or 0)} without the profiler"
        tiles.insert(0, Tile("Time a frame", _ms(profile.seconds), without))
    charts = [
        Panel(f"Costliest layers, by {cost}", _layer_bars(profile)),
        Panel("Along the network", _running_totals(profile), "A steep part of the line is a costly layer."),
    ]
    if profile.cost == "seconds":
        charts.insert(1, Panel("Time by operator", _operator_bars(profile), "A layer counts under its first operator."))
    shown = table.led_by(TIME.heading(), CYCLES.heading(), SHARE.heading())
    page = Page(
        f"The layers of {profile.name}",
        f"{'Estimated for' if profile.accelerator else 'Measured on'} {profile.device}.",
        [
            Section(f"Shares of the {cost}", charts if profile.costliest else []),
            Section("Layers", [Panel("Every layer, in order", replace(shown, notes=_notes(profile)), wide=True)]),
        ],
        tiles,
        callout=f"{_verdict(profile)} {_costliest(profile)}".strip(),
        warning=f"It has no times: the profiler {profile.failure.reason}." if profile.failure else "",
        facts=[
            (file, ", ".join(f"{name}: {_sides(shape)}" for name, shape in inputs.items()))
            for file, inputs in profile.inputs.items()
        ],
    )
    write_page(folder, page)
    write_text(folder / "layers.csv", to_csv(table))
    write_text(folder / "profile.json", json.dumps(profile_document(profile), indent=2) + "\n")


def _layer_bars(profile: Profile) -> Bars:
    ranked = profile.by_cost()[:MOST_BARS]
    return _bars([(_label(profile, layer), share, _operators(layer)) for layer, share in ranked])


def _operator_bars(profile: Profile) -> Bars:
    seconds = defaultdict[str, float](float, profile.outside_layers_s)
    for layer in profile.layers:
        seconds[layer.operators[0]] += layer.seconds or 0
    ranked = sorted(seconds.items(), key=lambda pair: -pair[1])[:MOST_BARS]
    return _bars([(name, value / (profile.seconds or 1), _ms(value)) for name, value in ranked if value])


def _bars(ranked: list[tuple[str, float, str]]) -> Bars:
    return Bars([Bar(label, share / ranked[0][1], f"{share:.1%}", note) for label, share, note in ranked])


def _running_totals(profile: Profile) -> Chart:
    places = np.arange(len(profile.layers) + 1.0)
    labels = {profile.cost: _COSTS[profile.cost], "macs": "MACs", "parameters": "parameters"}
    lines = [Line(label, places, 100 * np.cumsum([0, *profile.shares(key)])) for key, label in labels.items()]
    costliest = {id(layer) for layer, _ in profile.costliest}
    dots = [
        Dot(_label(profile, layer), place, float(lines[0].y[place]), series=lines[0].label, named=True)
        for place, layer in enumerate(profile.layers, start=1)
        if id(layer) in costliest
    ]
    return Chart(axis("Layers so far", 0, places[-1], whole=True), axis("Share so far (%)", 0, 100), lines, dots=dots)


def _title(profile: Profile) -> str:
    return f"{profile.name}, {'estimated for' if profile.accelerator else 'measured on'} {profile.device}"


def _notes(profile: Profile) -> list[str]:
    notes = [f"Ran with {profile.runtime}."] if profile.runtime else []
    if profile.runtime and any(layer.remark for layer in profile.layers):
        notes.append("A layer without a time was fused into a neighbour by the runtime, or removed.")
    if outside := sum(profile.outside_layers_s.values()):
        most = ", ".join(list(profile.outside_layers_s)[:3])
        notes.append(
            f"{_ms(outside)} ({outside / (profile.seconds or 1):.0%}) belongs to no layer, and is mostly {most}."
        )
    return [*notes, *profile.notes]


def _reasons(profile: Profile) -> list[str]:
    return [f"{_label(profile, layer)}: {layer.reason}" for layer in profile.layers if layer.reason]


def _label(profile: Profile, layer: LayerCost) -> str:
    return f"{layer.model}: {layer.name}" if len(profile.inputs) > 1 else layer.name


def _operators(layer: LayerCost) -> str:
    shown = [name for name in layer.operators if not name.endswith("uantizeLinear")] or layer.operators
    shown = [f"{shown[0]} {layer.window}", *shown[1:]] if layer.window else shown
    return " + ".join(dict.fromkeys(shown)).replace("Normalization", "Norm")


def _sides(shape: tuple[int, ...] | None) -> str:
    return NO_FIGURE if shape is None else "x".join(map(str, shape)) or "1"


def _macs(profile: Profile) -> str:
    return "at least " * any(layer.macs is None for layer in profile.layers) + f"{profile.macs:,}"


def _ms(seconds: float) -> str:
    return f"{format_number(seconds * 1e3)} ms"


def _fps(profile: Profile) -> str:
    return format_number(profile.fps_ceiling) if profile.fps_ceiling else NO_FIGURE

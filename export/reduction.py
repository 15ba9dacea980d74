"""Fitting a bundle's reduced-precision graphs to the ranges that its activations have on real frames."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from export.bundle import Bundle, Precision, stored_graphs
from export.graphs import Bounds
from export.int8 import to_int8, to_uint8
from export.precision import to_fp16

Graphs = Mapping[str, Mapping[Precision, bytes]]  # by stage


def reduced_graphs(source: Bundle, ranges: Mapping[str, Bounds], int8: Collection[str]) -> Graphs:
    """FP16 graphs that cannot overflow within each stage's `ranges`, and INT8 ones for the stages in `int8`."""
    graphs: dict[str, dict[Precision, bytes]] = {}
    for name, bounds in ranges.items():
        graph = source.graph(name)
        graphs[name] = {"fp16": to_fp16(graph, bounds)}
        if name in int8:
            graphs[name] |= {"int8": to_int8(graph, bounds), "uint8": to_uint8(graph, bounds)}
    return graphs


def amend(source: Bundle, graphs: Graphs, preferred: Collection[str], folder: Path, packed: bool = False) -> Bundle:
    """`source`, with these as the only reduced graphs of their stages. `preferred` stages prefer INT8."""
    stages, new = dict(source.stages), dict[str, bytes]()
    for name, forms in graphs.items():
        names, contents = stored_graphs(name, forms, packed)
        names = {"fp32": stages[name].graphs["fp32"], **names}
        stages[name] = replace(stages[name], graphs=names, prefers_int8=name in preferred)
        new |= contents
    used = {file for stage in stages.values() for file in (*stage.graphs.values(), stage.checkpoint)}
    kept = {file: source.read(file) for file in source.sha256 if file in used}
    return Bundle.create(folder, stages, kept | new, source.provenance)

"""Fitting a bundle's reduced-precision graphs to the ranges that its activations have on real frames."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from export.bundle import Bundle, Precision, stored_graph
from export.int8 import to_int8, to_uint8
from export.int8.plan import Bounds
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
    files, stages = {name: source.read(name) for name in source.sha256}, dict(source.stages)
    for name, forms in graphs.items():
        stored = {precision: stored_graph(name, precision, graph, packed) for precision, graph in forms.items()}
        names = {"fp32": stages[name].graphs["fp32"]} | {precision: file for precision, (file, _) in stored.items()}
        for unused in {*stages[name].graphs.values()}.difference(names.values()):
            del files[unused]
        files |= dict(stored.values())
        stages[name] = replace(stages[name], graphs=names, prefers_int8=name in preferred)
    return Bundle.create(folder, stages, files, source.provenance)

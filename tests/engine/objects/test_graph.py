"""Following as part of one graph, and with a bundle that has no follower."""

import pytest

from engine import StereoEngine
from engine.backends.cuda.runner import plan_of
from engine.depth.resizer import Depth
from engine.masks.objects.step import Following
from engine.step import Sight
from export.deploy import export_bundle
from export.format.bundle import SHIPPED, Bundle
from export.passes.join import join
from export.tensorrt import EngineBuilder
from tests.engine.objects.stage import box_of, shot
from tests.engine.things import shown


def see(ops):
    depth = Depth(*(ops.input(name, (2, 97, 161), "float32") for name in Depth._fields))
    return Sight(None, ops.input("frames", (2, 97, 161, 3), "uint8"), depth)


@pytest.fixture(scope="module")
def plan():
    return plan_of(Following(see, lambda ops, sight, tracked: {"masks": tracked()}, 1, True), Bundle.open())


def test_tensorrt_builds_it(plan):
    pytest.importorskip("tensorrt_rtx")
    assert len(EngineBuilder().build(join(plan))) > 500_000  # bytes, which hold the network


@pytest.mark.slow
def test_dynamo_traces_it_as_one_graph(plan):
    torch = pytest.importorskip("torch")
    from tests.engine.backends.test_torch_module import compiled

    graphs = []
    zeros = (torch.zeros(shape, dtype=getattr(torch, dtype.name)) for _, shape, dtype in plan.ports.values())
    with torch.no_grad():
        compiled(plan, Bundle.open(), graphs)[1](*(tensors := list(zeros)))
    assert len(graphs) == 1 and all(tensor.isfinite().all() for tensor in tensors)


def test_a_bundle_borrows_the_shipped_follower_unless_it_has_its_own(tmp_path):
    lacking, own = export_bundle(tmp_path / "a", {}), export_bundle(tmp_path / "b", {"follower": "standard"})
    assert not list(lacking.folder.glob("follower*"))
    assert [bundle.checkpoint("follower").parent for bundle in (lacking, own)] == [SHIPPED, own.folder]
    frames, (masks,) = shot((100, 120))
    with StereoEngine(device="cpu", models=lacking.folder) as engine:
        engine.track(box_of(masks))
        assert [shown(engine.process(*frames), masks) for _ in range(2)] == [0, 0]

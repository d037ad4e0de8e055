from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pirc
from pirc.analysis.context import AnalysisContext
from pirc.errors import InternalError
from pirc.memory import plan as planning
from pirc.memory.buffers import Demand
from pirc.memory.checker import check_lifetimes, check_placement
from pirc.memory.clusters import assign_clusters
from pirc.memory.occupancy import Occupancy
from pirc.memory.offsets import assign_offsets
from pirc.memory.plan import make_plans
from pirc.memory.spans import compressed
from tests.memory.programs import Writer, chain, model_text

SPANS = st.lists(
    st.tuples(st.integers(0, 20), st.integers(0, 8), st.integers(1, 9)).map(lambda t: (t[0], t[0] + t[1], t[2])),
    max_size=16,
)


def meet(a, b):
    return a[0] <= b[1] and b[0] <= a[1]


def clashes(spans, offsets):
    ranges = [(offset, offset + span[2] - 1) for span, offset in zip(spans, offsets, strict=True)]
    return any(meet(spans[i], spans[j]) and meet(ranges[i], ranges[j]) for i, j in combinations(range(len(spans)), 2))


@given(SPANS)
def test_offsets_never_overlap(spans):
    assert not clashes(spans, assign_offsets(spans))


@given(SPANS)
def test_first_fit_takes_the_lowest_free_address(spans):
    occupancy, offsets = Occupancy(compressed(spans)), []
    for count, span in enumerate(compressed(spans), 1):
        offsets.append(next(low for low in range(999) if not clashes(spans[:count], [*offsets, low])))
        assert occupancy.place(*span) == offsets[-1]


@given(SPANS)
def test_clusters_are_those_of_paddles_pairwise_algorithm(spans):
    order = sorted(range(len(spans)), key=lambda index: (-spans[index][2], spans[index][0]))
    expected = {}
    while order:
        members, number = [], len(set(expected.values()))
        for index in order:
            if not any(meet(spans[index], spans[member]) for member in members):
                members.append(index)
                expected[index] = number
        order = [index for index in order if index not in expected]
    assert dict(enumerate(assign_clusters(spans))) == expected


@given(SPANS, st.data())
def test_checker_finds_an_overlap_exactly_when_there_is_one(spans, data):
    buffers = chain(len(spans)).demand().buffers
    for buffer, span in zip(buffers, spans, strict=True):
        buffer.start, buffer.end, buffer.size = span
    offsets = [data.draw(st.integers(0, 60)) for _ in spans]
    assert bool(check_placement(buffers, offsets, 99)) == clashes(spans, offsets)


@pytest.mark.parametrize("offset", [-64, 96, 192])
def test_checker_finds_a_buffer_that_is_misaligned_or_outside(offset):
    (fault,) = check_placement(chain(2).demand().buffers, [0, offset], 192, 64)
    assert "misaligned, or outside" in fault.message


def test_checker_finds_a_life_that_ends_before_a_read_through_a_view_a_vector_or_a_loop():
    w = Writer()
    x = w.data()
    viewed, held, looped = (w.op("sin", x) for _ in range(3))
    view, vector = w.op("share_data_", viewed), w.combine(held, x)
    w.loop(2, [], lambda _: w.many("cos", [looped], [w.types[x]])[:0])
    w.fetch(w.op("add", view, w.op("add_n", vector, type=w.types[x])))
    for index in range(3):
        demand = w.demand()
        assert not check_lifetimes(demand)
        demand.buffers[index].end -= 1
        (fault,) = check_lifetimes(demand)
        assert f"after %{index + 1} has ended" in fault.message


def test_wrong_plan_is_never_handed_out(monkeypatch):
    monkeypatch.setattr(planning, "assign_offsets", lambda spans: [0] * len(spans))
    with pytest.raises(InternalError, match="%2 at offset 0 overlaps %1"):
        make_plans(chain(2).demand(), "offsets")


@pytest.mark.parametrize("name", ["resnet50", "mobilenetv2", "densenet121", "bert_infer", "bert_train", "vgg16_train"])
def test_arena_of_a_real_model_is_within_one_percent_of_the_bound(name):
    program = pirc.parse(model_text(name))
    for pipeline in ("", "inplace{mode=max},schedule"):
        pirc.run_passes(program, pipeline) if pipeline else None
        demand = Demand(AnalysisContext(program))
        offsets, clusters = make_plans(demand, "offsets", "clusters")
        assert demand.peak_bytes <= offsets.arena_bytes <= 1.01 * demand.peak_bytes
        assert demand.peak_bytes <= clusters.arena_bytes == sum(cluster.size for cluster in clusters.clusters)


def test_peak_of_bert_training_is_what_paddles_allocator_measured():
    program = pirc.parse(model_text("bert_train"))
    assert Demand(AnalysisContext(program)).peak_bytes == 855_049_456

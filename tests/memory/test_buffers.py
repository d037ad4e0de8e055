import pytest

import pirc
from pirc.memory.buffers import peak_bytes
from pirc.memory.callers import callers_bytes
from tests.memory.programs import F32, Writer, chain


def lives(demand):
    return {buffer.name: (buffer.start, buffer.end) for buffer in demand.buffers}


def test_buffer_lives_from_its_op_to_its_last_read_and_an_output_to_the_end():
    demand = chain(3).demand()
    assert lives(demand) == {"%1": (1, 2), "%2": (2, 3), "%3": (3, 4)}
    assert (demand.total_bytes, demand.peak_bytes, demand.peak_time) == (192, 128, 2)
    assert peak_bytes(demand.context) == 128


@pytest.mark.parametrize("name", ["share_data_", "relu_", "dist_op.shard_tensor"])
def test_views_and_inplace_results_keep_their_operands_buffer_alive(name):
    w = Writer()
    alias = w.op(name, w.op("sin", w.data()))
    w.fetch(w.op("cos", alias))
    demand = w.demand()
    assert lives(demand) == {"%1": (1, 3), "%3": (3, 4)}
    assert demand.value_names()[demand.buffers[0]] == ["%1", "%2"]


def test_inplace_result_that_is_wider_than_its_operand_sizes_the_buffer():
    w = Writer()
    w.fetch(w.op("cast_", w.op("sin", w.data()), type="tensor<16xf64>", attrs="dtype:float64"))
    assert [buffer.size for buffer in w.demand().buffers] == [128]


def test_use_of_only_the_shape_extends_nothing():
    w = Writer()
    x = w.data()
    a = w.op("sin", x)
    w.fetch(w.many("add_grad", [a, a, x], [F32, F32])[0])
    w.export(w.op("cos", x), "middle_0")
    w.export(x, "last")
    assert lives(w.demand())["%1"] == (1, 1)
    assert lives(w.demand())["%5"] == (4, 6)
    assert lives(w.demand(no_need_buffer=["middle_0"]))["%5"] == (4, 4)


def test_items_of_a_vector_that_a_kernel_made_end_one_by_one():
    w = Writer()
    halves = w.op("split_with_num", w.data(type="tensor<32xf32>"), w.full(0), type=f"vec[{F32},{F32}]")
    a, b = w.many("builtin.split", [halves], [F32, F32])
    w.fetch(w.op("add", w.op("sin", a), b))
    assert (lives(w.demand())["%2[0]"], lives(w.demand())["%2[1]"]) == ((2, 4), (2, 5))


def test_callers_memory_is_counted_apart():
    w = Writer()
    x, weight = w.data(), w.parameter("w", "tensor<4x16xf32>")
    w.data()  # the same tensor again
    w.op("sin", x, attrs="persistable:[true]")
    w.fetch(w.op("add", weight, x))
    demand = w.demand()
    assert list(lives(demand)) == ["%4"]
    assert callers_bytes(demand) == (64, 256 + 64, [])


def test_outer_value_read_in_a_loop_lasts_the_whole_loop_and_a_carried_result_has_two_buffers():
    w = Writer()
    x = w.data()
    outer = w.op("sin", x)
    w.fetch(w.loop(3, [x], lambda _, carried: [w.op("cos", w.op("add", carried, outer))])[0])
    demand = w.demand()
    loop = next(op for op in demand.timeline.ops if op.regions)
    start, end = demand.timeline.time[loop], demand.timeline.end_of(loop)
    assert lives(demand)["%1"] == (1, end)
    assert lives(demand)["%10"] == (start + 1, start + 2)
    assert lives(demand)["%11"] == lives(demand)["%11#2"] == (start, end + 1)


def test_branches_of_an_if_fill_one_buffer():
    w = Writer()
    x = w.data()
    w.fetch(w.branch(w.data("c", "tensor<1xb>"), lambda: w.op("sin", x), lambda: w.op("cos", x)))
    demand = w.demand()
    assert (demand.peak_bytes, list(demand.value_names().values())) == (64, [["%3", "%4", "%2"]])


def test_what_a_loop_pushes_is_listed_rather_than_planned():
    w = Writer()
    x, (_, inlet, _) = w.data(), w.stack()
    w.loop(3, [], lambda _: w.many("cf.tuple_push", [inlet, w.op("sin", x)], []))
    (unplanned,) = w.demand().unplanned
    assert unplanned.bytes_per_iteration == 64
    assert "kept by cf.tuple_push at line 11 on each iteration of the loop at line 8" in unplanned.reason


def test_what_an_unknown_op_in_a_loop_may_keep_is_listed():
    w = Writer()
    store = w.op("sin", w.data())
    w.loop(3, [], lambda _: w.many("custom_op.append", [store, w.op("cos", store)], []))
    assert ["unknown op" in each.reason for each in w.demand().unplanned] == [True]


@pytest.mark.parametrize("type", ["pd_op.tensor_array<f32>", "pd_op.selectedrows<9x4xf32>", "tensor<4xf4>"])
def test_type_with_no_known_size_is_listed(type):
    w = Writer()
    w.op("sin", w.data(), type=type)
    demand = w.demand()
    assert not demand.buffers
    assert [each.reason for each in demand.unplanned] == [f"the size of a {type} is not known"]


def test_sizes_past_4_gib_are_exact():
    assert chain(2, "tensor<65536x65537xf32>").demand().peak_bytes == 2 * 65536 * 65537 * 4


def test_tensor_past_4_eib_is_refused():
    assert chain(1, f"tensor<{1 << 60}xf32>").demand().peak_bytes == 1 << 62
    with pytest.raises(pirc.PirError, match="%1 is larger than any memory"):
        chain(1, f"tensor<{(1 << 60) + 1}xf32>").demand()


def test_unknown_size_is_1_or_the_batch():
    w = chain(2, "tensor<-1x-1x4xf32>")
    assert w.demand().peak_bytes == 2 * 16
    assert w.demand(batch=8).sizes.assumed == {"x": (8, 1, 4)}
    assert w.demand(shapes={"x": (8, 3, 4)}).peak_bytes == 2 * 8 * 3 * 16


def test_sizes_are_carried_through_ops():
    w = Writer()
    x = w.data(type="tensor<-1x3x-1x-1xf32>")
    window = 'data_format:"NCHW",padding_algorithm:"EXPLICIT",paddings:[1,1],strides:[2,2]'
    conv = w.op("conv2d", x, w.parameter("w", "tensor<8x3x3x3xf32>"), type="tensor<-1x8x-1x-1xf32>", attrs=window)
    pool = w.op("pool2d", conv, w.ints(4, 4), attrs=window + ",ceil_mode:true")
    both = w.op("concat", w.combine(pool, pool), w.full(-1, "tensor<1xi32>"), type=w.types[pool])
    w.op("reshape", both, w.ints(-1, 8), type="tensor<-1x8xf32>")
    demand = w.demand(shapes={"x": (2, 3, 30, 20)})
    shapes = [demand.sizes.shape(*buffer.tensors[0]) for buffer in demand.buffers if buffer.size > 100]
    assert shapes == [(2, 8, 15, 10), (2, 8, 8, 5), (2, 8, 8, 10), (160, 8)]
    assert not demand.sizes.guessed


def test_size_that_no_rule_gives_is_a_listed_guess_until_the_user_gives_it():
    w = Writer()
    w.op("nonzero", w.data(), type="tensor<-1x1xi64>")
    assert [value.name for value, _ in w.demand().sizes.guessed] == ["%1"]
    given = w.demand(shapes={"%1": (16, 1)})
    assert (given.peak_bytes, given.sizes.guessed) == (128, [])


def test_persistable_value_of_unknown_size_is_an_error_at_its_line():
    w = Writer()
    w.op("add", w.data(), w.parameter("w", "tensor<-1xf32>"))
    with pytest.raises(pirc.PirError, match=r":3:6: error: %1 is persistable"):
        w.demand()

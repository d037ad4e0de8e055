"""The traits that an op's definition may have. Paddle's registry lacks most of them, and is wrong on some."""

from pirc.ops.registry import Trait

KEEPS_SHAPE = Trait()  # its first result has the shape of its first operand; for a gradient, of the incoming one
# Element i of each result depends only on element i of each operand, after broadcasting.
ELEMENTWISE = Trait()
UNARY = Trait(ELEMENTWISE, KEEPS_SHAPE)
UNARY_GRADIENT = Trait(ELEMENTWISE, KEEPS_SHAPE)
BROADCASTING = Trait(ELEMENTWISE)
COMMUTATIVE = Trait(holds_inplace=False)  # an inplace variant writes its first operand

RANDOM = Trait()  # unless it has `is_test:true`
RANDOM_EVEN_IN_TESTS = Trait(RANDOM)
SIDE_EFFECT = Trait()  # it acts outside the program. Every op with a `ring_id` does too.
OPAQUE = Trait()  # no map can state how it shares buffers, so it is treated like an op that we have never seen

REARRANGES = Trait()  # as a view, element i of its result need not be element i of its operand
RESIZES = Trait()  # it may leave the tensor that it writes with another shape
MAY_RETURN_ONLY_ITEM = Trait()  # given a list of one tensor, it may return that very tensor, or a new one
QUANTIZES = Trait()  # engines look for these in pairs, so none is folded or merged
BATCH_NORM = Trait()  # it declares that it writes its running statistics, and does not when it only uses them

"""Builds ONNX models with subgraphs, and with outputs of any type."""

import itertools

import numpy as np
from onnx import TensorProto, helper

from onnx_models import Model


def _listed(names):
    return [names] if isinstance(names, str) else list(names)


class Flow(Model):
    """A subgraph is a function from the names of its inputs to those of its results."""

    def __init__(self, opset=19):
        super().__init__(opset)
        self._numbers = itertools.count()

    def _name(self):
        return f"t{next(self._numbers)}"

    def op(self, op_type, *inputs, out=None, results=1, **attributes):
        """Gives a list of names if there are several results."""
        first = super().op(op_type, *inputs, out=out or self._name(), **attributes)
        self.nodes[-1].output.extend(self._name() for _ in range(results - 1))
        return first if results == 1 else list(self.nodes[-1].output)

    def integer(self, name, *shape):
        return self.input(*shape, name=name, element=TensorProto.INT64)

    def flag(self, name, *shape):
        return self.input(*shape, name=name, element=TensorProto.BOOL)

    def real(self, x):
        return self.op("Cast", x, to=TensorProto.FLOAT)

    def total(self, x):
        return self.op("ReduceSum", x, keepdims=0)

    def dense(self, x, inputs, outputs, **attributes):
        return self.op("MatMul", x, self.random(inputs, outputs, scale=inputs**-0.5), **attributes)

    def join(self, *parts, axis=0):
        """A number becomes a list of one."""
        lists = (
            [part] if np.isscalar(part) and not isinstance(part, str) else part for part in parts
        )
        return self.op("Concat", *lists, axis=axis)

    def _subgraph(self, build, count=0, scalars=()):
        outer, self.nodes = self.nodes, []
        inputs = [helper.make_tensor_value_info(self._name(), kind, []) for kind in scalars]
        inputs += [helper.make_empty_tensor_value_info(self._name()) for _ in range(count)]
        results = [self.op("Identity", x) for x in _listed(build(*(x.name for x in inputs)))]
        nodes, self.nodes = self.nodes, outer
        outputs = map(helper.make_empty_tensor_value_info, results)
        return helper.make_graph(nodes, self._name(), inputs, list(outputs))

    def branch(self, condition, when_true, when_false, **attributes):
        first, second = self._subgraph(when_true), self._subgraph(when_false)
        attributes |= {"then_branch": first, "else_branch": second}
        return self.op("If", condition, results=len(first.output), **attributes)

    def _loop(self, count, enters, carried, body, **attributes):
        graph = self._subgraph(body, len(carried), (TensorProto.INT64, TensorProto.BOOL))
        attributes |= {"body": graph, "results": len(graph.output) - 1}
        return self.op("Loop", count, enters, *carried, **attributes)

    def loop(self, count, enters, carried, body, **attributes):
        """`body(index, *carried)` gives whether to go on, the next values and what to collect."""
        return self._loop(count, enters, carried, lambda i, _, *rest: body(i, *rest), **attributes)

    def repeat(self, count, carried, body, **attributes):
        """The body gives no condition. The loop passes its own on, as exporters write it."""

        def whole(i, goes, *rest):
            return [goes, *_listed(body(i, *rest))]

        return self._loop(count, True, carried, whole, **attributes)

    def scan(self, states, scanned, body, **attributes):
        graph = self._subgraph(body, len(states) + len(scanned))
        attributes |= {"body": graph, "results": len(graph.output)}
        return self.op("Scan", *states, *scanned, num_scan_inputs=len(scanned), **attributes)

    def proto(self, *outputs):
        proto = super().proto(*outputs)
        for output in proto.graph.output:
            output.ClearField("type")
        return proto

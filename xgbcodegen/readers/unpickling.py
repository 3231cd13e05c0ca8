"""Reads a pickle as plain data. Nothing that it names is imported, looked up or called.

Every class, function and instance becomes a `StandIn` that only records what the pickle said.
"""

import math
import pickletools
import re
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np

from xgbcodegen.errors import ModelError
from xgbcodegen.readers import limits

_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}
_LITERAL = re.compile(r"(SHORT_)?(BIN)?(INT|LONG|FLOAT|STRING|UNICODE|BYTES|BYTEARRAY)\d?")
_LITERALS = {op.name for op in pickletools.opcodes if _LITERAL.fullmatch(op.name)}
_MAKERS = ("copyreg._reconstructor", "copy_reg._reconstructor", "copyreg.__newobj__")
_JOBLIB_ARRAY = "joblib.numpy_pickle.NumpyArrayWrapper"
_DILL_TYPE = "dill._dill._load_type"
_DAMAGE = (AttributeError, IndexError, KeyError, OverflowError, TypeError, ValueError)


@dataclass(eq=False, repr=False)
class StandIn:
    name: str  # with its module
    arguments: tuple[Any, ...] | None = None  # None for the class or function itself
    state: Any = None
    payload: Any = None  # what joblib wrote after an array


def unpickle(data: bytes) -> Any:
    try:
        return _Machine(data).run(0)
    except ModelError:
        raise
    except _DAMAGE:
        raise ModelError("the pickle is truncated or damaged") from None


def plain(value: Any) -> Any:
    """The bytes, number or list that a stand-in describes. Other values stay as they are."""
    try:
        value = _plain(value)
        if not isinstance(value, list):
            return value
        return [_plain(item) if _is_scalar(item) else item for item in value]
    except (*_DAMAGE, RecursionError):
        raise ModelError("the pickle holds a damaged array") from None


def _is_scalar(value: Any) -> bool:
    return isinstance(value, StandIn) and value.name.endswith(".scalar")


def _plain(value: Any) -> Any:
    if not isinstance(value, StandIn) or value.arguments is None:
        return value
    package, name = value.name.partition(".")[0], value.name.rpartition(".")[2]
    match package, name, value.arguments:
        case "builtins" | "__builtin__" | "_codecs", "bytearray" | "encode", (content, *_):
            return _bytes(content)
        case "numpy", "scalar", (dtype, content):
            (item,) = _items(dtype, content)
            return item
        case "numpy", "_reconstruct", _:
            return _items(value.state[2], value.state[4])
        case "numpy", "_frombuffer", (content, dtype, *_):
            return _items(dtype, content)
    if value.payload is not None:
        return _items(value.state["dtype"], value.payload)
    return value


def _bytes(content: Any) -> bytes:
    content = _plain(content)
    return content.encode("latin-1") if isinstance(content, str) else bytes(memoryview(content))


def _items(dtype: StandIn, content: Any) -> list[Any]:
    if isinstance(content, StandIn) and _holds_objects(dtype):
        content = _plain(content)
    if isinstance(content, list):
        return content
    items: list[Any] = np.frombuffer(_bytes(content), _dtype(dtype)).tolist()
    return items


def _dtype(dtype: StandIn) -> np.dtype[Any]:
    code = (dtype.arguments or ())[0]
    if not re.fullmatch(r"[biufcmMSUV]\d{1,6}", code):
        raise ValueError(code)
    return np.dtype(f"{'>' if dtype.state[1] == '>' else '<'}{code}")


def _holds_objects(dtype: StandIn) -> bool:
    return bool(dtype.state[7] & 1)


class _Machine:
    def __init__(self, data: bytes) -> None:
        self._stream = BytesIO(data)
        self._steps = 0

    def run(self, depth: int) -> Any:
        stack: list[Any] = []
        outer: list[list[Any]] = []  # the stacks that marks have set aside
        memo: dict[Any, Any] = {}
        for opcode, argument, _ in pickletools.genops(self._stream):
            self._steps += 1
            if self._steps > limits.PICKLE_STEPS:
                raise ModelError(
                    f"the pickle has more than {limits.PICKLE_STEPS:,} parts, far more than a "
                    "model; load it and save the model alone with save_model('model.json')"
                )
            name, marked = opcode.name, []
            if pickletools.markobject in opcode.stack_before:
                marked, stack = stack, outer.pop()
            if name in _LITERALS:
                stack.append(argument)
            elif name == "MEMOIZE" or name.endswith("PUT"):
                memo[len(memo) if argument is None else argument] = stack[-1]
            elif name.endswith("GET"):
                stack.append(memo[argument])
            elif name == "MARK":
                outer.append(stack)
                stack = []
            elif name == "BUILD":
                self._build(stack, depth)
            else:
                _step(name, argument, stack, marked)
        return stack.pop()

    def _build(self, stack: list[Any], depth: int) -> None:
        state = stack.pop()
        target = stack[-1]
        target.state = state
        if not target.name.endswith(_JOBLIB_ARRAY):
            return
        # joblib writes an array's contents into the stream itself.
        if _holds_objects(state["dtype"]):
            if depth == limits.NESTING:
                raise ValueError(depth)
            target.payload = self.run(depth + 1)
            return
        if state.get("numpy_array_alignment_bytes") is not None:
            self._stream.read(self._stream.read(1)[0])
        count = math.prod(map(int.__index__, state["shape"][:64]))
        target.payload = self._stream.read(max(0, count) * _dtype(state["dtype"]).itemsize)


def _step(name: str, argument: Any, stack: list[Any], marked: list[Any]) -> None:
    """Carry out an opcode that needs only the stack, and the items above a mark."""

    def pop(count: int) -> list[Any]:
        return [stack.pop() for _ in range(count)][::-1]

    match name:
        case "NONE" | "NEWTRUE" | "NEWFALSE" | "EMPTY_TUPLE":
            stack.append(_CONSTANTS[name])
        case "TUPLE" | "TUPLE1" | "TUPLE2" | "TUPLE3":
            stack.append(tuple(marked or pop(int(name[5:] or 0))))
        case "EMPTY_LIST" | "LIST" | "EMPTY_SET" | "FROZENSET":
            stack.append(marked)
        case "EMPTY_DICT" | "DICT":
            stack.append(_entries(marked))
        case "APPEND" | "APPENDS" | "ADDITEMS":
            items = pop(1) if name == "APPEND" else marked
            if isinstance(stack[-1], list):
                stack[-1] += items
        case "SETITEM" | "SETITEMS":
            items = pop(2) if name == "SETITEM" else marked
            if isinstance(stack[-1], dict):
                stack[-1] |= _entries(items)
        case "GLOBAL" | "STACK_GLOBAL":
            parts = pop(2) if argument is None else argument.split(" ")
            stack.append(StandIn(".".join(part[:200] for part in parts)))
        case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
            maker, arguments, *_ = pop(3 if name == "NEWOBJ_EX" else 2)
            if maker.name in _MAKERS:
                maker, arguments = arguments[0], ()
            if maker.name == _DILL_TYPE and maker.arguments:
                maker = StandIn("builtins." + maker.arguments[0][:200])
            stack.append(StandIn(maker.name, tuple(arguments[:8])))
        case "INST":
            stack.append(StandIn(argument.replace(" ", "."), tuple(marked)))
        case "OBJ":
            stack.append(StandIn(marked[0].name, tuple(marked[1:])))
        case "DUP":
            stack.append(stack[-1])
        case "POP":
            stack.pop()
        case "PROTO" | "FRAME" | "STOP" | "POP_MARK" | "READONLY_BUFFER":
            pass
        case _:
            raise ModelError(f"the pickle refers to data outside itself (opcode {name})")


def _entries(items: list[Any]) -> dict[str, Any]:
    """Only text keys are kept: hashing a crafted tuple could take without end."""
    pairs = zip(items[::2], items[1::2], strict=True)
    return {key: value for key, value in pairs if isinstance(key, str)}

"""Trees shared out among classes, for runtimes that limit what one class or method may hold.

The JVM allows a class 65,535 constants, and .NET as many methods. Neither optimises a method that
adds up thousands of trees, so each group adds its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from xgbcodegen.codegen.category_sets import CategorySet
from xgbcodegen.codegen.trees import Function, TreeCode

_TREES = 50  # a group ends at each multiple, so that a tree that grows seldom moves the others
_CONSTANTS = 60_000
_PER_METHOD = 4  # constants that name and call it


@dataclass(frozen=True)
class Share:
    """As much of one tree as lies in one group, which is all of any but a giant tree."""

    number: int
    output: int
    set_homes: dict[int, int]  # for the whole tree: the group of each large set, by its node
    function_homes: dict[int, int]
    large_sets: list[CategorySet] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)

    @property
    def has_root(self) -> bool:
        return bool(self.functions) and self.functions[-1].is_root


Group = list[Share]


def group_trees(trees: Sequence[TreeCode], leaf_width: int) -> list[Group]:
    groups: list[Group] = []
    room = 0
    for index, tree in enumerate(trees):
        members = list(_members(tree, leaf_width))
        if index % _TREES == 0 or sum(cost for _, cost in members) > room:
            room = 0
        set_homes: dict[int, int] = {}
        function_homes: dict[int, int] = {}
        share = None
        for member, cost in members:
            if cost > room:
                groups.append([])
                room, share = _CONSTANTS, None
            if share is None:
                share = Share(tree.number, tree.output, set_homes, function_homes)
                groups[-1].append(share)
            room -= cost
            if isinstance(member, Function):
                share.functions.append(member)
                function_homes[member.node] = len(groups) - 1
            else:
                share.large_sets.append(member)
                set_homes[member.node] = len(groups) - 1
    return groups


def _members(tree: TreeCode, leaf_width: int) -> Iterator[tuple[CategorySet | Function, int]]:
    """Each method of a tree, with a bound on the constants that it needs."""
    for category_set in tree.large_sets:
        yield category_set, _PER_METHOD * (1 + len(category_set.codes) // 100)
    for function in tree.functions:
        leaves = (function.lines.stop - function.lines.start + 3) // 4
        # A split has a threshold and perhaps a large column number, or a call to another class.
        yield function, _PER_METHOD + leaves * (leaf_width + _PER_METHOD)

"""The parser of the pattern language, which docs/find.md describes."""

import re
from collections.abc import Iterator
from itertools import islice, permutations
from typing import NamedTuple, NoReturn

from irdot.analysis.patterns.numeric_conditions import COMPARISONS, build_comparison, parse_bounds
from irdot.analysis.patterns.pattern import (
    Condition,
    PatternEdge,
    PatternNode,
    PatternVariant,
    build_field_condition,
    build_op_condition,
)
from irdot.errors import UsageError
from irdot.support.text_formatting import escape_unprintable

MAX_TERMS = 100
MAX_VARIANTS = 1000  # alternatives and unordered operands multiply

_OP = re.compile(r"[\w*?][\w*?.:-]*")  # Add, Conv* or aten.add.Tensor
_LABEL = re.compile(r"\$(\w+)")  # $x
_KEY = re.compile(r"([\w./-]+)\s*(!?=|[<>]=?)\s*")  # strides= or rank>=
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
# An unquoted value extends to the next condition or the closing bracket. It may contain brackets,
# as in shape=[1,3]. The arrow in equation=ij,jk->ik does not start a condition.
_VALUE = re.compile(r"(?:\[[^\[\]]*\]|(?![,;\s]\s?[\w./-]{1,80} ?(?:!?=|(?<!-)[<>]))[^\[\];])*")


class _Term(NamedTuple):
    """An op with its conditions and operands, such as ``Add[rank=4](a, b)``."""

    conditions: tuple[Condition, ...] = ()
    operands: tuple[_Choice, ...] = ()
    is_ordered: bool = True


class _Choice(NamedTuple):
    """Alternative terms with an optional label, such as ``$x:Add(a, b)|Relu(a)``."""

    label: str | None
    terms: tuple[_Term, ...]


class _PendingChoice(NamedTuple):
    choice: _Choice
    target: int | None = None  # the index of the consuming pattern node; None for the root
    port: int = 0


def parse_pattern(text: str) -> list[PatternVariant]:
    """Return the variants of `text`: ``Add{a, b}`` gives ``Add(a, b)`` and ``Add(b, a)``."""
    parser = _PatternParser(text)
    root = parser.parse_choice()
    if parser.peek():
        parser.fail("expected the end of the pattern")
    variants = list(islice(_expand_variants([_PendingChoice(root)], (), ()), MAX_VARIANTS + 1))
    if len(variants) > MAX_VARIANTS:
        raise UsageError(f"the pattern has more than {MAX_VARIANTS:,} alternatives; split it")
    return variants


class _PatternParser:
    def __init__(self, text: str) -> None:
        self.text, self.offset, self.node_count = text, 0, 0

    def fail(self, problem: str) -> NoReturn:
        caret = " " * len(escape_unprintable(self.text[: self.offset])) + "^"
        raise UsageError(
            f"pattern, column {self.offset + 1}: {problem}",
            f"  {escape_unprintable(self.text)}",
            f"  {caret}",
        )

    def peek(self) -> str:
        while self.text[self.offset : self.offset + 1].isspace():
            self.offset += 1
        return self.text[self.offset : self.offset + 1]

    def accept_char(self, chars: str) -> bool:
        """Consume the next character if it is in `chars`, and return whether it was."""
        char = self.peek()
        if not char or char not in chars:
            return False
        self.offset += 1
        return True

    def accept_token(self, token: re.Pattern[str]) -> re.Match[str] | None:
        self.peek()
        if match := token.match(self.text, self.offset):
            self.offset = match.end()
        return match

    def parse_choice(self) -> _Choice:
        self.node_count += 1
        if self.node_count > MAX_TERMS:
            self.fail(f"a pattern has at most {MAX_TERMS} nodes")
        label = self.accept_token(_LABEL)
        if label and not self.accept_char(":"):
            return _Choice(label[1], (_Term(),))
        terms = [self.parse_term()]
        while self.accept_char("|"):
            terms.append(self.parse_term())
        return _Choice(label[1] if label else None, tuple(terms))

    def parse_term(self) -> _Term:
        ops: list[str] = []
        while not ops or self.accept_char("|"):
            op = self.accept_token(_OP) or self.fail("expected an op, _ or a $label")
            ops.append(op[0])
        conditions = [] if "_" in ops else [build_op_condition(ops)]
        while self.accept_char("["):
            while not self.accept_char("]"):
                conditions.append(self.parse_condition())
                self.accept_char(",;")
        operands, is_ordered = [], True
        if self.accept_char("("):
            operands = self.parse_operands(")")
        elif self.accept_char("{"):
            operands, is_ordered = self.parse_operands("}"), False
        if operands and not conditions:  # _ with operands is part of the match, not an input
            conditions = [build_op_condition(["*"])]
        return _Term(tuple(conditions), tuple(operands), is_ordered)

    def parse_operands(self, closing: str) -> list[_Choice]:
        operands: list[_Choice] = []
        while not self.accept_char(closing):
            if operands and not self.accept_char(","):
                self.fail(f"expected ',' or '{closing}'")
            operands.append(self.parse_choice())
        return operands

    def parse_condition(self) -> Condition:
        key = self.accept_token(_KEY) or self.fail(
            "expected a condition such as strides=2,2, or ']'"
        )
        start = self.offset
        if quoted := self.accept_token(_QUOTED):
            value = quoted[1] or quoted[2] or ""
        else:
            value = (self.accept_token(_VALUE) or self.fail("expected a value"))[0].strip()
        name, symbol = key.groups()
        if symbol not in COMPARISONS:
            return build_field_condition(name, value, negated=symbol == "!=")
        bounds = parse_bounds(value)
        if bounds is None:
            self.offset = start
            self.fail(f"expected a number after {symbol}")
        return build_comparison(name, symbol, bounds)


def _expand_variants(
    pending: list[_PendingChoice], nodes: tuple[PatternNode, ...], edges: tuple[PatternEdge, ...]
) -> Iterator[PatternVariant]:
    """Yield every resolution of the `pending` choices. A repeated label refers to the same node."""
    if not pending:
        yield PatternVariant(nodes, edges)
        return
    (choice, target, port), *rest = pending
    index = next((i for i, node in enumerate(nodes) if choice.label in node.labels), len(nodes))
    earlier_conditions = nodes[index].conditions if index < len(nodes) else ()
    labels = (choice.label,) if choice.label else ()
    if target is not None:
        edges += (PatternEdge(index, target, target_port=port),)
    for term in choice.terms:
        node = PatternNode(earlier_conditions + term.conditions, labels)
        ports = range(len(term.operands))
        for order in [tuple(ports)] if term.is_ordered else permutations(ports):
            operands = [
                _PendingChoice(operand, index, i) for operand, i in zip(term.operands, order)
            ]
            yield from _expand_variants(
                operands + rest, (*nodes[:index], node, *nodes[index + 1 :]), edges
            )

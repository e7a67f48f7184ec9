"""What each engine of the lemma checker is asked: one relation, under conditions, over a domain."""

from dataclasses import dataclass, replace

from theorycalc.core.errors import InputError
from theorycalc.formula.tree import Expr
from theorycalc.language.declarations import Extent, Scope
from theorycalc.language.laws import means_as_parts
from theorycalc.language.logic import Link
from theorycalc.language.parts import is_scalar


class EmptyDomain(InputError):
    """No case was found that meets the conditions."""


@dataclass(frozen=True, kw_only=True)
class Question:
    """Whether ``link`` holds at each case of the ``scope`` that meets all the ``conditions``.

    ``statement`` is the user's whole text. In ``f <~ g`` the constant may depend on ``constant_depends_on``.
    ``backend`` draws the samples on which a judgement rests, where one does.
    """

    statement: str
    link: Link
    conditions: tuple[Link, ...]
    scope: Scope
    seed: int
    effort: float
    prove: bool
    constant_depends_on: tuple[str, ...] = ()
    backend: str = "numpy"
    bound: str | None = None  # the side that stated the bound, before a closed form brought a factor of its own

    @property
    def formulas(self) -> list[Expr]:
        """The sides of the relation and the conditions, and the ends of the ranges."""
        extents: list[Extent] = [
            *self.scope.extents.values(),
            *(members.entries for members in self.scope.arrays.values()),
        ]
        ends = [end for extent in extents for end in (extent.low, extent.high) if end is not None]
        return [side for link in (self.link, *self.conditions) for side in (link.left, link.right)] + ends

    @property
    def is_scalar(self) -> bool:
        """Whether it needs no array, sum or other part."""
        return is_scalar(*self.formulas)

    def with_means_as_parts(self) -> "Question":
        link, *conditions = (
            each._replace(left=means_as_parts(each.left), right=means_as_parts(each.right))
            for each in (self.link, *self.conditions)
        )
        return replace(self, link=link, conditions=tuple(conditions))

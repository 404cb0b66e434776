"""The kinds of thing that one class adds, in the package or from outside it, such as tasks."""

import functools
import importlib
import inspect
import pkgutil
import re
import sys
from collections import defaultdict
from typing import ClassVar, Self, TypeVar

from tsabench_hub.support.errors import TsabenchError, unknown

NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")


class Extension:
    """A direct subclass is a kind, such as `Task`. Its subclasses that set a `name` are members.

    The built-in members are those in the files beside the kind's own. `register` adds others.
    """

    name: ClassVar[str]
    order: ClassVar[int] = 100
    """Members are listed by this number, and then by name."""

    @classmethod
    def known(cls) -> dict[str, type[Self]]:
        """The built-in and registered members that derive from this class, by name."""
        kind = _kind_of(cls)
        members = (_built_in(kind) | _registered[kind]).values()
        ordered = sorted(members, key=lambda member: (member.order, member.name))
        return {member.name: member for member in ordered if issubclass(member, cls)}

    @classmethod
    def named(cls, name: str) -> type[Self]:
        """The member of that name."""
        if name not in (members := cls.known()):
            raise unknown(_kind_of(cls).__name__.lower(), name, members)
        return members[name]

    @classmethod
    def is_built_in(cls) -> bool:
        """Whether every installation has this member."""
        return cls in _built_in(_kind_of(cls)).values()

    @classmethod
    def check_declaration(cls) -> None:
        """Refuse a member that is incomplete. A kind extends this with its own rules."""
        declared = {name for base in cls.__mro__ for name in _class_variables(base)}
        missing = {name for name in declared if not hasattr(cls, name)}
        if missing := missing | set(getattr(cls, "__abstractmethods__", ())):
            raise TsabenchError(f"{cls.__name__} must define: {', '.join(sorted(missing))}.")
        if not (isinstance(cls.name, str) and NAME.fullmatch(cls.name)):
            raise TsabenchError(
                f"{cls.__name__}: the name {cls.name!r} must start with a lower-case letter, and "
                "have at most 64 lower-case letters, digits and underscores."
            )


Member = TypeVar("Member", bound=type[Extension])
_registered: dict[type[Extension], dict[str, type[Extension]]] = defaultdict(dict)


def register(member: Member) -> Member:
    """Add a class of your own, such as a subclass of `Task`, for the rest of this process.

    It also works as a decorator. A class that is defined again, as in a notebook, replaces itself.
    """
    if not (inspect.isclass(member) and Extension in member.__mro__[1:]):
        raise TsabenchError(f"register needs a subclass of a class such as Task, not {member!r}.")
    member.check_declaration()
    kind = _kind_of(member)
    earlier = kind.known().get(member.name, member)
    if (earlier.__module__, earlier.__qualname__) != (member.__module__, member.__qualname__):
        raise TsabenchError(
            f"{member.__name__}: the name '{member.name}' is taken by {earlier.__module__}."
            f"{earlier.__qualname__}. Choose another name."
        )
    _registered[kind][member.name] = member
    return member


def _kind_of(member: type[Extension]) -> type[Extension]:
    return [base for base in member.__mro__ if issubclass(base, Extension)][-2]


def _class_variables(cls: type) -> list[str]:
    return [name for name, hint in inspect.get_annotations(cls).items() if "ClassVar" in str(hint)]


def _built_in(kind: type[Extension]) -> dict[str, type[Extension]]:
    members = _members_in(str(sys.modules[kind.__module__].__package__))
    own = [member for member in members if issubclass(member, kind)]
    if len(found := {member.name: member for member in own}) < len(own):
        raise TypeError(f"Two built-in subclasses of {kind.__name__} have the same name.")
    return found


@functools.cache
def _members_in(package: str) -> list[type[Extension]]:
    files = pkgutil.walk_packages(sys.modules[package].__path__, f"{package}.")
    members = [
        member
        for file in files
        for _, member in inspect.getmembers(importlib.import_module(file.name), inspect.isclass)
        if member.__module__ == file.name
        and issubclass(member, Extension)
        and "name" in vars(member)
    ]
    for member in members:
        member.check_declaration()
    return members

import importlib

import pytest

import tsabench_hub as tsa

FILES = {
    "shape": """
from abc import ABC, abstractmethod
from typing import ClassVar
from tsabench_hub.support.extensions import Extension

class Shape(Extension, ABC):
    corners: ClassVar[int]

    @abstractmethod
    def area(self): ...
""",
    "square": """
from .shape import Shape

class Regular(Shape):
    def area(self): return 1

class Square(Regular):
    name, corners = "square", 4
""",
    "triangle": """
from .square import Regular, Square

class Triangle(Regular):
    name, corners, order = "triangle", 3, 0
""",
    "__init__": "",
}


@pytest.fixture
def shape(tmp_path, monkeypatch):
    package = tmp_path / f"shapes_{tmp_path.name}"
    package.mkdir()
    for name, text in FILES.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    return importlib.import_module(f"{package.name}.shape").Shape


def test_a_file_beside_a_kind_adds_a_member_and_register_adds_an_outside_one(shape):
    assert list(shape.known()) == ["triangle", "square"]
    for count in (5, 6):

        @tsa.register
        class Ring(shape.named("square")):
            name, corners = "ring", count

    assert list(shape.known()) == ["triangle", "ring", "square"]
    assert shape.named("ring").corners == 6
    assert (Ring.is_built_in(), shape.named("square").is_built_in()) == (False, True)
    with pytest.raises(tsa.TsabenchError, match=r"Unknown shape 'rng'\. Did you mean 'ring'"):
        shape.named("rng")


def test_an_incomplete_class_a_taken_name_or_an_instance_is_refused(shape):
    square = shape.named("square")
    for member, message in (
        (type("Blank", (shape,), {}), "Blank must define: area, corners, name"),
        (type("Copy", (square,), {}), r"'square' is taken by .*square.Square"),
        (type("Odd", (square,), {"name": "../x"}), "must start with a lower-case letter"),
        (square(), "register needs a subclass"),
        (int, "register needs a subclass"),
    ):
        with pytest.raises(tsa.TsabenchError, match=message):
            tsa.register(member)
    assert list(shape.known()) == ["triangle", "square"]

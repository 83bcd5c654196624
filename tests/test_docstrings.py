"""Every public name has help that describes its parameters, with an example that runs."""

import doctest
import inspect
import shutil
import sys
from pathlib import Path

import pytest

import plaintree

NAMES = sorted({*plaintree.__all__} - {"InputError"})


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    thing = getattr(plaintree, name)
    example = doctest.DocTestParser().get_doctest(thing.__doc__, {name: thing}, name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(example, out=sys.stdout.write)
    assert attempted and not failed


@pytest.mark.parametrize("name", [name for name in NAMES if name != "Tree"])
def test_every_parameter_is_described(name):
    thing = getattr(plaintree, name)
    described = thing.__doc__.partition("Examples")[0]
    assert [one for one in inspect.signature(thing).parameters if one not in described] == []

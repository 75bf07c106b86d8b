"""A mistyped keyword is blamed on the function that was called, whatever that hands it on to."""

import inspect

import pytest

import gpulink as gl


def takes_any_keyword(function):
    return any(one.kind is one.VAR_KEYWORD for one in inspect.signature(function).parameters.values())


TASKS = [
    name
    for name in gl.__all__
    if inspect.isfunction(getattr(gl, name)) and takes_any_keyword(getattr(gl, name))
    if name not in ("read", "study")  # read is Graph by another name, and a study checks by its task
]


@pytest.mark.parametrize("name", TASKS)
def test_tasks(name):
    with pytest.raises(gl.InputError, match=f"{name} has no option 'sead': did you mean seed"):
        getattr(gl, name)("karate", sead=1)
    with pytest.raises(gl.InputError, match=f"{name} has no option 'data'"):
        getattr(gl, name)("karate", data=1)


def test_figures_of_a_study(tmp_path):
    study = gl.study(["karate"], indexes="RA", repeats=1)
    with pytest.raises(gl.InputError, match="plot has no option 'metrc': did you mean metric"):
        study.plot(metrc="auc")
    with pytest.raises(gl.InputError, match="figures has no option 'pictur'"):
        study.figures(tmp_path, pictur="svg")

"""A new task must be known to every layer that tells tasks apart."""

import pytest

from cmdl.rendering.page import grid
from cmdl.rendering.report.tasks import PARTS
from cmdl.statistics import subgroups, worse_slices
from cmdl.statistics.tasks import STATISTICS
from cmdl.tables.tasks import TASKS

BY_TASK = {
    "statistics/tasks.py": STATISTICS,
    "statistics/subgroups.py": subgroups._USUAL_SCORES,
    "statistics/worse_slices.py": worse_slices._QUESTION_OF_TASK,
    "rendering/report/tasks.py": PARTS,
    "rendering/page/grid.py": grid._GRIDS,
}


@pytest.mark.parametrize("file", BY_TASK)
def test_every_task_has_an_entry(file):
    assert set(BY_TASK[file]) == set(TASKS)

import pytest

from tests.adapters.loops import check_on_loop
from tests.adapters.tensorflow.interfaces import tensorflow_loop, tensorflow_xla_loop
from tests.cases import every_case


@every_case
@pytest.mark.parametrize("interface", [tensorflow_loop, tensorflow_xla_loop])
def test_case(interface, case):
    check_on_loop(case, interface)

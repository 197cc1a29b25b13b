import jax
import pytest

from tests.adapters.jax.interfaces import assert_stays_on_device, jax_loop
from tests.adapters.loops import check_on_loop
from tests.cases import every_case


@every_case
def test_case(case):
    check_on_loop(case, jax_loop)


def test_the_check_for_leaving_the_device_can_fail():
    with pytest.raises(jax.errors.ConcretizationTypeError):
        assert_stays_on_device(lambda x: x + int(x), 1)
    with pytest.raises(AssertionError):
        assert_stays_on_device(lambda x: jax.debug.callback(print, x), 1)

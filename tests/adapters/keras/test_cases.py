from tests.adapters.keras.interfaces import keras_callback
from tests.cases import every_case


@every_case
def test_case(case):
    case.check(keras_callback)

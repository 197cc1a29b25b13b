from tests.cases import every_case
from tests.adapters.keras.models import Batches, Echo, quiet


def keras_callback(classes, batches, options):
    callback = quiet(classes, weighted=len(batches[0]) > 2, **options)
    data = Batches([(pred, truth, *weight) for truth, pred, *weight in batches])
    Echo().evaluate(data, callbacks=[callback], verbose=0)
    return callback.run["test"][-1]


@every_case
def test_case(case):
    case.check(keras_callback)

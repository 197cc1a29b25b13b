from tests.helpers import ON_CPU, python, script


def test_a_damaged_run_opens_soundly_or_gets_one_line():
    opened = int(python(*script("fuzzed_runs"), 600, **ON_CPU))
    assert 60 < opened < 300

from benchmarks import soak


def test_memory_stays_flat_through_two_hours_of_samples():
    assert [str(figure) for figure in soak.run(quick=True) if not figure.holds] == []

import threading

import pytest

from swarmcore.evaluation.sharing import share, sharing_threads


def test_an_idle_thread_takes_over_items_and_the_results_keep_their_order():
    both_at_work = threading.Barrier(2, timeout=10)

    def double(number):
        both_at_work.wait()
        return 2 * number

    with sharing_threads(2) as threads:
        assert threads.submit(share, double, range(6)).result() == [0, 2, 4, 6, 8, 10]


@pytest.mark.parametrize("count", [1, 2])
def test_threads_that_are_all_busy_do_their_own_items(count):
    with sharing_threads(count) as threads:
        calls = [threads.submit(share, abs, [-n, n]) for n in range(8)]
        assert [call.result(timeout=10) for call in calls] == [[n, n] for n in range(8)]


def test_an_item_that_raises_fails_its_own_call():
    with sharing_threads(2) as threads, pytest.raises(ZeroDivisionError):
        threads.submit(share, lambda n: 1 / n, [1, 0, 2]).result()

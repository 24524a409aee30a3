from waitlens_engine.base.memo import Memo


def test_many_arguments_at_once_are_remembered_for_one_version():
    asked = []

    def doubled(number):
        asked.append(number)
        return 2 * number

    memo = Memo(doubled)
    for numbers in ([0, 1, 1], [1, 2, 0], [2], [1]):
        assert memo.each(zip(numbers)) == [2 * number for number in numbers]
        memo.next_version()
    assert asked == [0, 1, 2, 1]
